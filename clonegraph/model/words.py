"""A bag of words that needs no training: rare names are the best clue in real code, and training has seen few of them.

Each word is hashed to one dimension, and weighted by how rare it is in its language.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from clonegraph import storage
from clonegraph.features.model_input import LANGUAGE
from clonegraph.features.terms import stems, used_tokens
from clonegraph.model.default_model import COMMON_WORDS_FILE
from clonegraph.source.ngrams import hash_words, mix

RAREST = 0.005  # the share of snippets that an unlisted word is taken to be in


@dataclass(frozen=True)
class WordModel:
    size: int
    common: np.ndarray  # sorted hashes of a language and one of its common words
    rarities: np.ndarray  # of each

    @classmethod
    def standard(cls, size: int) -> "WordModel":
        """A run keeps its own copy of the rarities, so that it scores the same in later releases."""
        listed = storage.read_json(COMMON_WORDS_FILE)  # language -> rarity -> words
        entries = [
            (language, word, float(rarity))
            for language, bands in listed.items()
            for rarity, words in bands.items()
            for word in words.split()
        ]
        languages, words, rarities = zip(*entries, strict=True)
        keys = mix(hash_words(languages), hash_words(words))
        return cls(size, np.sort(keys), np.array(rarities, np.float32)[keys.argsort()])

    def __call__(self, parsed: pa.Table) -> Tensor:
        """[snippets, size], at length 1."""
        snippet, words = used_tokens(parsed).expanded(stems)
        keys = mix(hash_words(parsed[LANGUAGE].to_pylist())[snippet], words)
        _, first, counts = np.unique(mix(snippet.astype(np.uint64), words), return_index=True, return_counts=True)
        snippet, words, keys = snippet[first], words[first], keys[first]
        place = np.searchsorted(self.common, keys).clip(max=len(self.common) - 1)
        weights = np.where(self.common[place] == keys, self.rarities[place], -np.log(RAREST)) * (1 + np.log(counts) / 2)
        cells = snippet.astype(np.int64) * self.size + (words % np.uint64(self.size)).astype(np.int64)
        sums = np.bincount(cells, np.where(words >> 63, weights, -weights), minlength=len(parsed) * self.size)
        return F.normalize(torch.from_numpy(sums.reshape(len(parsed), self.size)).float())

    def tensors(self) -> dict[str, Tensor]:
        arrays = {"word_size": self.size, "common_words": self.common.view(np.int64), "word_rarities": self.rarities}
        return {name: torch.tensor(values) for name, values in arrays.items()}

    @classmethod
    def from_tensors(cls, stored: dict[str, Tensor]) -> "WordModel":
        common = stored["common_words"].numpy().view(np.uint64)
        return cls(int(stored["word_size"]), common, stored["word_rarities"].numpy())
