"""Source tokens to sub-tokens, with the link between the two kept."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Encoding, Tokenizer

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.features import ragged

FORMAT_VERSION = 1
WORDS_AT_ONCE = 256
TOKENIZER_FILE, LAYOUT_FILE = "tokenizer.json", "tokenizer_layout.json"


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
    as one text, with `separator` between them.
    """

    def __init__(self, backend: Tokenizer, *, joined: bool = False, separator: str = " ") -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # "</s>" in a program is text
        self.backend, self.joined, self.separator = backend, joined, separator
        self.start_id = self._special("<s>", "[CLS]")
        self.end_id = self._special("</s>", "[SEP]")
        self.pad_id = self._special("<pad>", "[PAD]")
        self.unknown_id = self._special("<unk>", "[UNK]")
        self.mask_id = self._special("<mask>", "[MASK]")

    def _special(self, *spellings: str) -> int:
        for spelling in spellings:
            if (found := self.backend.token_to_id(spelling)) is not None:
                return int(found)
        raise InputError(f"the tokenizer has no {' or '.join(spellings)} token")

    @property
    def _layout(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "joined": self.joined, "separator": self.separator}

    @property
    def key(self) -> str:
        return storage.digest(self.backend.to_str(), self._layout)

    def save(self, folder: Path) -> None:
        storage.write_text(folder / TOKENIZER_FILE, self.backend.to_str())
        storage.write_json(folder / LAYOUT_FILE, self._layout)

    @classmethod
    def load(cls, folder: Path) -> "CodeTokenizer":
        """From a run, an export, or a pretrained checkpoint with or without tokenizer.json."""
        layout = {}
        if (folder / LAYOUT_FILE).exists():
            layout = storage.read_json(folder / LAYOUT_FILE)
            storage.check_format(folder / LAYOUT_FILE, layout.pop("format_version", None), FORMAT_VERSION)
        if (folder / TOKENIZER_FILE).exists():
            try:
                backend = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
            except Exception as error:  # tokenizers raises nothing narrower
                raise InputError(f"{folder / TOKENIZER_FILE} cannot be read: {error}") from error
        elif (folder / "vocab.json").exists() or (folder / "vocab.txt").exists():
            from transformers import AutoTokenizer

            pretrained: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            backend = pretrained.backend_tokenizer
        else:
            raise InputError(f"{folder} holds no tokenizer.json, vocab.json or vocab.txt")
        return cls(backend, **layout)

    def split(self, parsed: pa.Table, offsets: bool = False) -> SubTokens:
        tokens = pc.list_flatten(parsed["tokens"]).combine_chunks()
        counts = ragged.lengths(parsed["tokens"])
        spans: np.ndarray | None
        if self.joined:
            ids, owner, last_owner, spans = self._split_joined(parsed, counts, pc.utf8_length(tokens).to_numpy())
            every = np.arange(len(tokens))
            first, end = np.searchsorted(last_owner, every), np.searchsorted(owner, every, side="right")
            per_token = np.bincount(owner, minlength=len(tokens))
        else:
            ids, per_token, spans = self._split_each(tokens, counts, offsets)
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
        self, tokens: pa.Array, counts: np.ndarray, with_spans: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Tokenise each distinct source token once: after a separator, or bare where it opens a snippet."""
        encoded = tokens.dictionary_encode()
        words, entry = encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)
        openers = ragged.offsets(counts)[:-1][counts > 0]
        bare, bare_entry = np.unique(entry[openers], return_inverse=True)
        entry[openers] = len(words) + bare_entry
        encodings, word = self._encode_words([self.separator + each for each in words] + [words[i] for i in bare])
        sizes = np.bincount(word, minlength=len(words) + len(bare))
        per_token = sizes[entry]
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

    def _split_joined(self, parsed: pa.Table, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
        encodings = self.backend.encode_batch(joined_texts(parsed, self.separator), add_special_tokens=False)
        begins = ragged.offsets(sizes + 1)  # of each source token, in all the texts end to end
        spans = _spans(encodings) + np.repeat(begins[ragged.offsets(counts)[:-1]], list(map(len, encodings)))[:, None]
        # A separator belongs to the token after it.
        owner = np.searchsorted(begins - 1, spans[:, 0], side="right") - 1
        last_owner = np.maximum(np.searchsorted(begins, spans[:, 1] - 1, side="right") - 1, owner)
        spans[:, 0] = np.maximum(spans[:, 0] - begins[owner], 0)
        spans[:, 1] = np.clip(spans[:, 1] - begins[last_owner], 0, sizes[last_owner])
        return _ids(encodings), owner, last_owner, spans


def _ids(encodings: list[Encoding]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int32)


def _spans(encodings: list[Encoding]) -> np.ndarray:
    """[sub-tokens, 2], in characters."""
    ends = chain.from_iterable(chain.from_iterable(each.offsets for each in encodings))
    return np.fromiter(ends, np.int64).reshape(-1, 2)


def joined_texts(parsed: pa.Table, separator: str) -> list[str]:
    """Each snippet as a tokenizer reads it: its source tokens, without comments or layout."""
    return list(pc.binary_join(parsed["tokens"], separator).to_pylist())
