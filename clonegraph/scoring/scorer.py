"""A finished run, loaded: code to vectors, and vectors to similarities."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from torch import Tensor

from clonegraph.features import ragged
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.structure import parse_for_model, with_structure
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.model.engine import Engine
from clonegraph.model.weights import load_network
from clonegraph.scoring.encoding import encode
from clonegraph.scoring.runs import Run
from clonegraph.scoring.similarity import Similarity
from clonegraph.scoring.space import Space

if TYPE_CHECKING:
    from clonegraph.data.corpus import Corpus

BLOCK = 8192  # snippets whose features are held at once


class Scorer:
    def __init__(self, run: Run) -> None:
        config = run.config
        self.run, self.layout, self.tokenizer = run, Layout.of(config), CodeTokenizer.load(run.folder)
        self.engine = Engine.choose("fp32" if config.precision == "fp32" else "auto", self.layout.slots)
        self.network = load_network(run.folder, config).for_scoring(self.engine)
        self.space = None if self.network.head else Space.load(run.folder, config.lexical_size > 0)
        self.size = self.space.size if self.space else self.network.encoder.shape.hidden_size
        compare = Similarity(self.network.head, self.engine.device)
        self.similarity, self.similarity_of_pairs, self.similarity_matrix = (
            compare.of_rows,
            compare.of_pairs,
            compare.matrix,
        )

    @classmethod
    def load(cls, folder: Path) -> "Scorer":
        return cls(Run.load(folder))

    def parse(self, codes: Sequence[str], languages: Sequence[str]) -> pa.Table:
        return parse_for_model(codes, languages, self.run.config)

    def embed(self, parsed: pa.Table) -> np.ndarray:
        """[snippets, size]. A snippet with no tokens gets a zero vector."""
        vectors = np.empty((len(parsed), self.size), np.float32)
        for start in range(0, len(parsed), BLOCK):
            vectors[start : start + BLOCK] = self._embed_block(parsed.slice(start, BLOCK)).numpy()
        vectors[ragged.lengths(parsed["tokens"]) == 0] = 0
        return vectors

    def _embed_block(self, parsed: pa.Table) -> Tensor:
        features, snippets = build_features(parsed, self.tokenizer, self.layout), np.arange(len(parsed))
        if not self.space:
            return encode(self.network, self.engine, features, snippets)
        with ThreadPoolExecutor(1) as aside:  # the CPU does the lexical part while a GPU encodes
            lexical = aside.submit(self.space.lexical, parsed)
            return self.space.join(encode(self.network, self.engine, features, snippets), lexical.result())

    def embed_corpus(self, corpus: "Corpus", snippets: np.ndarray) -> np.ndarray:
        return self.embed(with_structure(corpus.snippets.take(snippets), corpus.parsed.take(snippets), self.run.config))
