"""A finished run, loaded: code to vectors, and vectors to similarities."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from torch import Tensor

from clonegraph.config import Config
from clonegraph.features import ragged
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.features.syntax_columns import parse_for_model, with_structure
from clonegraph.model.embedding_head import Space
from clonegraph.model.engine import Engine
from clonegraph.model.inference import encode
from clonegraph.model.similarity import Similarity
from clonegraph.model.weights import load_network

if TYPE_CHECKING:
    from clonegraph.data.corpus import Corpus

BLOCK = 8192  # snippets whose features are held at once


class Embedder:
    def __init__(self, folder: Path, config: Config) -> None:
        self.config, self.layout, self.tokenizer = config, Layout.of(config), CodeTokenizer.load(folder)
        self.engine = Engine.choose("fp32" if config.precision == "fp32" else "auto", self.layout.slots)
        self.network = load_network(folder, config).for_scoring(self.engine)
        self.space = None if self.network.head else Space.load(folder, config.lexical_size > 0)
        width = self.network.encoder.shape.hidden_size
        self.size = self.space.size if self.space else width
        self.parts = {"encoder": slice(0, width), "lexical": slice(width, self.size)} if self.size > width else {}
        self.similarity = Similarity(self.network.head)

    def parse(self, codes: Sequence[str], languages: Sequence[str]) -> pa.Table:
        return parse_for_model(codes, languages, self.config)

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
        return self.embed(with_structure(corpus.snippets.take(snippets), corpus.parsed.take(snippets), self.config))
