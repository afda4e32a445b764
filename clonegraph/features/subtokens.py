"""Source tokens to sub-tokens, with the link between the two kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer

from clonegraph import storage
from clonegraph.errors import InputError
from clonegraph.features import ragged

FORMAT_VERSION = 1
TOKENIZER_FILE, LAYOUT_FILE = "tokenizer.json", "tokenizer_layout.json"


@dataclass(frozen=True)
class SubTokens:
    """The sub-tokens of many snippets, end to end."""

    ids: np.ndarray  # [sub-tokens]
    source_starts: np.ndarray  # [sub-tokens], bytes
    source_ends: np.ndarray
    owner: np.ndarray  # [sub-tokens], the source token in which each begins
    first: np.ndarray  # [source tokens], each one's range of sub-tokens
    end: np.ndarray
    bounds: np.ndarray  # [snippets + 1]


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

    def split(self, parsed: pa.Table) -> SubTokens:
        tokens = pc.list_flatten(parsed["tokens"]).combine_chunks()
        counts = ragged.lengths(parsed["tokens"])
        sizes = pc.utf8_length(tokens).to_numpy()
        if self.joined:
            ids, owner, last_owner, start, stop = self._split_joined(parsed, counts, sizes)
            every = np.arange(len(tokens))
            first, end = np.searchsorted(last_owner, every), np.searchsorted(owner, every, side="right")
            per_token = np.bincount(owner, minlength=len(tokens))
        else:
            ids, per_token, start, stop = self._split_each(tokens, counts)
            owner = last_owner = ragged.owners(per_token)
            end = np.cumsum(per_token)
            first = end - per_token
        starts, ends = ragged.flat(parsed["starts"]), ragged.flat(parsed["ends"])
        source_starts, source_ends = starts[owner] + start, starts[last_owner] + stop
        # Where characters are not bytes, a sub-token is given its whole source token's span.
        wide = np.flatnonzero(ends - starts != sizes)
        pieces = ragged.ranges(first[wide], end[wide] - first[wide])
        source_starts[pieces], source_ends[pieces] = starts[owner[pieces]], ends[last_owner[pieces]]
        bounds = ragged.offsets(per_token)[ragged.offsets(counts)]
        return SubTokens(ids, source_starts, source_ends, owner, first, end, bounds)

    def _split_each(self, tokens: pa.Array, counts: np.ndarray) -> tuple[np.ndarray, ...]:
        """Tokenise each distinct source token once: after a separator, or bare where it opens a snippet."""
        encoded = tokens.dictionary_encode()
        words, entry = encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)
        openers = ragged.offsets(counts)[:-1][counts > 0]
        bare, bare_entry = np.unique(entry[openers], return_inverse=True)
        entry[openers] = len(words) + bare_entry
        ids, sizes, spans = self._encode([self.separator + word for word in words] + [words[i] for i in bare])
        spans = np.maximum(spans - (ragged.owners(sizes) < len(words))[:, None], 0).astype(np.int32)
        per_token = sizes[entry]
        pieces = ragged.ranges(ragged.offsets(sizes)[entry], per_token)
        return ids[pieces], per_token, spans[:, 0][pieces], spans[:, 1][pieces]

    def _split_joined(self, parsed: pa.Table, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
        ids, per_snippet, spans = self._encode(joined_texts(parsed, self.separator))
        begins = ragged.offsets(sizes + 1)  # of each source token, in all the texts end to end
        spans += np.repeat(begins[ragged.offsets(counts)[:-1]], per_snippet)[:, None]
        # A separator belongs to the token after it.
        owner = np.searchsorted(begins - 1, spans[:, 0], side="right") - 1
        last_owner = np.maximum(np.searchsorted(begins, spans[:, 1] - 1, side="right") - 1, owner)
        start = np.maximum(spans[:, 0] - begins[owner], 0)
        stop = np.clip(spans[:, 1] - begins[last_owner], 0, sizes[last_owner])
        return ids, owner, last_owner, start, stop

    def _encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        encodings = self.backend.encode_batch(texts, add_special_tokens=False)
        sizes = np.fromiter(map(len, encodings), np.int64, len(encodings))
        ids = np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int32)
        spans = chain.from_iterable(chain.from_iterable(each.offsets for each in encodings))
        return ids, sizes, np.fromiter(spans, np.int64).reshape(-1, 2)


def joined_texts(parsed: pa.Table, separator: str) -> list[str]:
    """Each snippet as a tokenizer reads it: its source tokens, without comments or layout."""
    return list(pc.binary_join(parsed["tokens"], separator).to_pylist())
