"""The one way from code to a vector, for validation, evaluation and detection."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.features import ragged
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.model_input import LANGUAGE, corpus_for_model, parse_for_model, parser_digest
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.model.batch import Batch
from clonegraph.model.embedding_head import EmbeddingHead
from clonegraph.model.lanes import in_lanes
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.model.runtime import Runtime
from clonegraph.model.similarity import Similarity

if TYPE_CHECKING:
    from clonegraph.data.corpus import Corpus

BLOCK = 4096  # snippets, and then documents, whose features are held at once
PASS_TOKENS = 65_536


class Embedder:
    """It takes the network over, and rounds its weights. The pair objective has no `head`."""

    def __init__(
        self,
        config: Config,
        tokenizer: CodeTokenizer,
        network: GraphCodeBERTForCloneDetection,
        head: EmbeddingHead | None,
        runtime: Runtime,
    ) -> None:
        self.config, self.tokenizer, self.head, self.runtime = config, tokenizer, head, runtime
        self.network = network.for_inference(runtime)
        self.similarity = Similarity(network.head)
        self.size = head.size if head else network.encoder.hidden_size
        self.parser_digests: dict[str, str] = {}  # as they were in training, for the languages not yet checked
        self.parts = head.parts if head else {}

    def parse(self, codes: Sequence[str], languages: Sequence[str]) -> pa.Table:
        return parse_for_model(codes, languages, self.config, self.tokenizer)

    def embed_corpus(self, corpus: "Corpus", snippets: np.ndarray) -> np.ndarray:
        rows = corpus.snippets.take(snippets), corpus.parsed.take(snippets)
        return self.embed(corpus_for_model(*rows, self.config, self.tokenizer))

    def embed(self, parsed: pa.Table) -> np.ndarray:
        """[snippets, size], from the output of `parse`. A snippet with no tokens gets a zero vector."""
        vectors = np.empty((len(parsed), self.size), np.float32)
        self._check_parser(parsed)
        with ThreadPoolExecutor(1) as aside:  # the CPU does the other parts while a GPU encodes
            for start in range(0, len(parsed), BLOCK):
                block = parsed.slice(start, BLOCK)
                if self.head:
                    rest = aside.submit(self.head.without_encoder, block)
                    vectors[start : start + BLOCK] = self.head.join(block, self.pool(block), *rest.result())
                else:
                    vectors[start : start + BLOCK] = self.pool(block).numpy()
        vectors[ragged.lengths(parsed["tokens"]) == 0] = 0
        return vectors

    def _check_parser(self, parsed: pa.Table) -> None:
        for language in sorted(set(parsed[LANGUAGE].unique().to_pylist()) & self.parser_digests.keys()):
            if self.parser_digests.pop(language) != parser_digest(language, self.config, self.tokenizer):
                say(f"warning: {language} is now parsed otherwise than in this run's training, so scores may shift")

    def pool(self, parsed: pa.Table) -> Tensor:
        """[snippets, hidden]: the network's output for each window, averaged by length."""
        features = build_features(parsed, self.tokenizer, Layout.of(self.config))
        vectors = torch.empty(len(features.slots), self.network.encoder.hidden_size)

        most_tokens = min(self.config.max_tokens_per_pass or PASS_TOKENS, PASS_TOKENS)

        @torch.no_grad()
        def run(one_pass: tuple[np.ndarray, Batch]) -> tuple[np.ndarray, Tensor]:
            return one_pass[0], self.network(one_pass[1].to(self.runtime.device))

        with tqdm(total=len(vectors), desc="encoding", leave=False, delay=2, unit="", disable=None) as bar:
            for start in range(0, len(vectors), BLOCK):
                passes = self.network.passes(features.documents.slice(start, BLOCK), self.runtime, most_tokens)
                places, results = [], []
                for order, result in in_lanes(run, passes, self.runtime.lanes):
                    places.append(start + order)
                    results.append(result)
                    bar.update(len(order))
                vectors[np.concatenate(places)] = torch.cat(results).cpu()
        sizes, begins = np.maximum(features.slots, 1), features.bounds[:-1]
        shares = torch.from_numpy(sizes / np.repeat(np.add.reduceat(sizes, begins), np.diff(features.bounds))).float()
        windows = torch.arange(len(vectors))
        return F.embedding_bag(windows, vectors, torch.from_numpy(begins), mode="sum", per_sample_weights=shares)
