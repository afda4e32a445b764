"""Source tokens to sub-tokens, with the link between the two kept."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Encoding, Regex, Tokenizer, normalizers
from tokenizers.processors import TemplateProcessing

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.features import ragged
from clonegraph.features.architecture import is_plain_modernbert, takes_graph
from clonegraph.features.terms import unused_tokens
from clonegraph.source.layout import MOST_INDENTS, NEW_LINE, gap_text
from clonegraph.source.parsed_columns import GAPS

FORMAT_VERSION = 2
WORDS_AT_ONCE = 256
TOKENIZER_FILE, LAYOUT_FILE = "tokenizer.json", "tokenizer_layout.json"
AUTO_TOKENIZER_FILE = "tokenizer_config.json"
_WORD_BREAK = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z0-9])_(?=[A-Za-z0-9])"
_SEPARATOR = r"(^| )[()\[\]{},.:;=](?= |$)"
_GAP_TEXTS = [gap_text(gap) for gap in range(NEW_LINE + MOST_INDENTS + 1)]


@dataclass(frozen=True)
class SubTokens:
    """The sub-tokens of many snippets, end to end."""

    ids: np.ndarray  # [sub-tokens]
    owner: np.ndarray  # [sub-tokens], the source token in which each begins
    first: np.ndarray  # [source tokens], each one's range of sub-tokens
    end: np.ndarray
    bounds: np.ndarray  # [snippets + 1]
    offsets: tuple[np.ndarray, np.ndarray] | None  # [sub-tokens] each: where they start and end in the source, in bytes


class CodeTokenizer:
    """A `tokenizers` tokenizer, and how source tokens are fed to it.

    GraphCodeBERT tokenises each source token by itself. A tokenizer whose tokens span several (`joined`) reads them
    as one text: with `separator` between them or, if `indented`, in the standard layout of source/layout.py.
    """

    def __init__(
        self,
        backend: Tokenizer,
        *,
        joined: bool = False,
        separator: str = " ",
        indented: bool = False,
        skips_unused: bool = False,
        prefix: list[int] | None = None,
        suffix: list[int] | None = None,
    ) -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # "</s>" in a program is text
        self.backend, self.joined, self.separator, self.indented = backend, joined, separator, indented
        self.skips_unused = skips_unused
        self.prefix = [self._required("<s>", "[CLS]")] if prefix is None else prefix
        self.suffix = [self._required("</s>", "[SEP]")] if suffix is None else suffix
        self.unknown_id = self.find("<unk>", "[UNK]") or 0  # stands in a node's slot, where no model reads it
        self.mask_id = self.find("<mask>", "[MASK]")

    def find(self, *spellings: str) -> int | None:
        return next((found for each in spellings if (found := self.backend.token_to_id(each)) is not None), None)

    def _required(self, *spellings: str) -> int:
        if (found := self.find(*spellings)) is None:
            raise InputError(f"the tokenizer has no {' or '.join(spellings)} token")
        return found

    @property
    def _layout(self) -> dict[str, Any]:
        names = ("joined", "separator", "indented", "skips_unused", "prefix", "suffix")
        return {"format_version": FORMAT_VERSION, **{name: getattr(self, name) for name in names}}

    def make_compact(self) -> None:
        """Read names as words, and skip what says little: brackets, separators and unused code."""
        if not self.skips_unused and (self.indented or not self.joined):  # a fitted one may span several tokens
            steps = [normalizers.Replace(Regex(_WORD_BREAK), " "), normalizers.Replace(Regex(_SEPARATOR), "")]
            self.backend.normalizer = normalizers.Sequence([*steps, *filter(None, [self.backend.normalizer])])
            self.joined, self.indented, self.skips_unused = False, False, True

    @property
    def key(self) -> str:
        return storage.digest(self.backend.to_str(), self._layout)

    def save(self, folder: Path) -> None:
        """In a form from which transformers.AutoTokenizer gives the same ids."""
        backend = Tokenizer.from_str(self.backend.to_str())
        # Named by number, since the template's syntax cannot spell every token.
        special = [
            {"id": f"t{n}", "ids": [n], "tokens": [backend.id_to_token(n)]} for n in {*self.prefix, *self.suffix}
        ]
        template = [*(f"t{n}" for n in self.prefix), "$A", *(f"t{n}" for n in self.suffix)]
        backend.post_processor = TemplateProcessing(single=template, special_tokens=special)
        settings = {"tokenizer_class": "PreTrainedTokenizerFast", "split_special_tokens": True}
        if (padding := self.find("<pad>", "[PAD]", "<|endoftext|>", "</s>")) is not None:
            settings["pad_token"] = backend.id_to_token(padding)
        storage.write_text(folder / TOKENIZER_FILE, backend.to_str())
        storage.write_json(folder / AUTO_TOKENIZER_FILE, settings)
        storage.write_json(folder / LAYOUT_FILE, self._layout)

    @classmethod
    def load(cls, folder: Path) -> "CodeTokenizer":
        """From a run, an export, or a pretrained checkpoint."""
        if (folder / LAYOUT_FILE).exists():
            layout = storage.read_json(folder / LAYOUT_FILE)
            if (version := layout.pop("format_version", None)) != 1:  # which lacks only settings that have defaults
                storage.check_format(folder / LAYOUT_FILE, version, FORMAT_VERSION)
            return cls(_read_backend(folder), **layout)
        is_ours = takes_graph(folder) or is_plain_modernbert(folder)  # importing transformers takes seconds
        backend = _read_backend(folder) if is_ours and (folder / TOKENIZER_FILE).exists() else _auto_backend(folder)
        if not takes_graph(folder):
            backend.no_padding()
            probe = backend.encode("a")
            start, end = probe.sequence_ids.index(0), len(probe) - probe.sequence_ids[::-1].index(0)
            return cls(backend, joined=True, indented=True, prefix=probe.ids[:start], suffix=probe.ids[end:])
        tokenizer = cls(backend)
        if (mode := tokenizer.find("<encoder-only>")) is not None:  # UniXcoder is told how to read its input
            tokenizer.prefix += [mode, *tokenizer.suffix]
        return tokenizer

    def split(self, parsed: pa.Table, offsets: bool = False) -> SubTokens:
        tokens = pc.list_flatten(parsed["tokens"]).combine_chunks()
        counts = ragged.lengths(parsed["tokens"])
        spans: np.ndarray | None
        if self.joined:
            ids, owner, last_owner, spans = self._split_joined(parsed, tokens, counts)
            every = np.arange(len(tokens))
            first, end = np.searchsorted(last_owner, every), np.searchsorted(owner, every, side="right")
            per_token = np.bincount(owner, minlength=len(tokens))
        else:
            skipped = unused_tokens(parsed) if self.skips_unused else np.empty(0, int)
            ids, per_token, spans = self._split_each(tokens, counts, skipped, offsets)
            owner = last_owner = ragged.owners(per_token)
            end = np.cumsum(per_token)
            first = end - per_token
        in_source = None
        if offsets and spans is not None:
            starts, ends = ragged.flat(parsed["starts"]), ragged.flat(parsed["ends"])
            in_source = starts[owner] + spans[:, 0], starts[last_owner] + spans[:, 1]
            # Where characters are not bytes, a sub-token is given its whole source token's span.
            wide = np.flatnonzero(ends - starts != pc.utf8_length(tokens).to_numpy())
            pieces = ragged.ranges(first[wide], end[wide] - first[wide])
            in_source[0][pieces], in_source[1][pieces] = starts[owner[pieces]], ends[last_owner[pieces]]
        return SubTokens(ids, owner, first, end, ragged.offsets(per_token)[ragged.offsets(counts)], in_source)

    def _split_each(
        self, tokens: pa.Array, counts: np.ndarray, skipped: np.ndarray, with_spans: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Tokenise each distinct source token once: after a separator, or bare where it opens a snippet."""
        encoded = tokens.dictionary_encode()
        words, entry = encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)
        read = np.delete(np.arange(len(entry)), skipped)
        openers = read[np.diff(ragged.owners(counts)[read], prepend=-1) > 0]
        bare, bare_entry = np.unique(entry[openers], return_inverse=True)
        entry[openers] = len(words) + bare_entry
        encodings, word = self._encode_words([self.separator + each for each in words] + [words[i] for i in bare])
        sizes = np.bincount(word, minlength=len(words) + len(bare))
        per_token = sizes[entry]
        per_token[skipped] = 0
        pieces = ragged.ranges(ragged.offsets(sizes)[entry], per_token)
        spans = np.maximum(_spans(encodings) - (word < len(words))[:, None], 0)[pieces] if with_spans else None
        return _ids(encodings)[pieces], per_token, spans

    def _encode_words(self, words: list[str]) -> tuple[list[Encoding], np.ndarray]:
        """Each word by itself, but many to an `Encoding`, which is costly to make; and each sub-token's word."""
        starts = np.arange(0, len(words), WORDS_AT_ONCE)
        groups = [words[start : start + WORDS_AT_ONCE] for start in starts]
        encodings = self.backend.encode_batch(groups, is_pretokenized=True, add_special_tokens=False)
        word = np.fromiter(chain.from_iterable(each.word_ids for each in encodings), np.int64)
        return encodings, word + np.repeat(starts, list(map(len, encodings)))

    def texts(self, parsed: pa.Table) -> list[str]:
        """Each snippet as this tokenizer reads it."""
        tokens = pc.list_flatten(parsed["tokens"]).combine_chunks()
        if self.skips_unused:
            is_used = np.ones(len(tokens), bool)
            is_used[unused_tokens(parsed)] = False
            places, counts = ragged.keep(np.arange(len(tokens)), ragged.lengths(parsed["tokens"]), is_used)
            parsed = pa.table({"tokens": ragged.nest(tokens.take(places), counts)})
        if not self.indented:
            return joined_texts(parsed, self.separator)
        pieces = pc.binary_join_element_wise(pa.array(_GAP_TEXTS).take(ragged.flat(parsed[GAPS])), tokens, "")
        return list(pc.binary_join(ragged.nest(pieces, ragged.lengths(parsed["tokens"])), "").to_pylist())

    def _split_joined(self, parsed: pa.Table, tokens: pa.Array, counts: np.ndarray) -> tuple[np.ndarray, ...]:
        encodings = self.backend.encode_batch(self.texts(parsed), add_special_tokens=False)
        sizes, firsts = pc.utf8_length(tokens).to_numpy(), ragged.offsets(counts)[:-1]
        if self.indented:
            gaps = np.array(list(map(len, _GAP_TEXTS)))[ragged.flat(parsed[GAPS])]
        else:
            gaps = np.ones_like(sizes)
            gaps[firsts[counts > 0]] = 0
        bounds = ragged.offsets(gaps + sizes)  # of each source token with its gap, in all the texts end to end
        begins = bounds[:-1] + gaps
        spans = _spans(encodings) + np.repeat(bounds[firsts], list(map(len, encodings)))[:, None]
        # A gap belongs to the token after it.
        last_of_text = np.repeat(firsts + counts - 1, list(map(len, encodings)))
        owner = np.minimum(np.searchsorted(bounds, spans[:, 0], side="right") - 1, last_of_text)
        last_owner = np.maximum(np.searchsorted(begins, spans[:, 1] - 1, side="right") - 1, owner)
        spans[:, 0] = np.maximum(spans[:, 0] - begins[owner], 0)
        spans[:, 1] = np.clip(spans[:, 1] - begins[last_owner], 0, sizes[last_owner])
        return _ids(encodings), owner, last_owner, spans


def _read_backend(folder: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"{folder / TOKENIZER_FILE} cannot be read: {error}") from error


def _auto_backend(folder: Path) -> Tokenizer:
    # With no files, AutoTokenizer would build an empty tokenizer in silence.
    if not any(path for name in (TOKENIZER_FILE, "vocab.*", "*.model") for path in folder.glob(name)):
        raise InputError(f"{folder} holds no tokenizer")
    from transformers import AutoTokenizer

    try:
        pretrained: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        return pretrained.backend_tokenizer
    except Exception as error:  # transformers raises many kinds
        raise InputError(f"the tokenizer in {folder} cannot be loaded: {' '.join(str(error).split())}") from error


def _ids(encodings: list[Encoding]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int32)


def _spans(encodings: list[Encoding]) -> np.ndarray:
    """[sub-tokens, 2], in characters."""
    ends = chain.from_iterable(chain.from_iterable(each.offsets for each in encodings))
    return np.fromiter(ends, np.int64).reshape(-1, 2)


def joined_texts(parsed: pa.Table, separator: str) -> list[str]:
    """Each snippet as a tokenizer reads it: its source tokens, without comments or layout."""
    return list(pc.binary_join(parsed["tokens"], separator).to_pylist())
