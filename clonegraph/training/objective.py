"""One step's loss, from the examples to the number that is differentiated."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from clonegraph.errors import InputError
from clonegraph.features import ragged, schema
from clonegraph.features.documents import Layout, build_features
from clonegraph.model.batch import collate, send
from clonegraph.model.engine import Engine
from clonegraph.model.lanes import differentiable_in_lanes
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.training import losses
from clonegraph.training.masking import TokenHead, mask_tokens
from clonegraph.training.ranks import Ranks
from clonegraph.training.samplers import Examples, TrainingSet

CPU_ACTIVATION_BYTES = 6e9
VALUES_PER_TOKEN = 20  # that a layer keeps for the backward pass, in units of the hidden size


class Objective(nn.Module):
    """The network, with the weights that only training needs."""

    def __init__(
        self, network: GraphCodeBERTForCloneDetection, training: TrainingSet, engine: Engine, ranks: Ranks
    ) -> None:
        super().__init__()
        prepared, config, shape = training.prepared, training.config, network.encoder.shape
        self.network, self.prepared, self.config, self.engine, self.ranks = network, prepared, config, engine, ranks
        network.encoder.words.requires_grad_(config.from_scratch or not config.freeze_word_embeddings)
        if training.batch_size < ranks.count:
            raise InputError(f"a batch of {training.batch_size} cannot be shared among {ranks.count} ranks")
        self.token_head = TokenHead(shape.hidden_size, shape.vocab_size) if config.pretrain_fraction else None
        proxies = torch.randn(len(training.problems), shape.hidden_size) / shape.hidden_size**0.5
        self.proxies = nn.Parameter(proxies) if config.class_proxies and training.by_problem else None
        self.class_weights = training.class_weights(engine.device)
        self.rename = training.rename
        self.max_tokens = config.max_tokens_per_pass or _tokens_that_fit(network, engine)
        self.to(engine.device)

    def forward(self, examples: Examples, rng: np.random.Generator, pretraining: bool) -> tuple[Tensor, Tensor | None]:
        """The loss, and the snippets' vectors unless it is pre-training."""
        device, temperature = self.engine.device, self.config.temperature
        places, documents = self._documents(examples.snippets[self.ranks.share], rng)
        order, passes = zip(*self.engine.passes(documents, self.max_tokens), strict=True)
        if pretraining:
            assert self.token_head
            masked = tuple(mask_tokens(rows, self.prepared.tokenizer.mask_id, rng) for rows in passes)
            token_losses = self._run(partial(self.token_head, self.network.encoder), masked)
            return token_losses.sum() / max(len(token_losses), 1), None

        vectors = self._run(lambda rows: self.network(collate(rows).to(device)), passes)
        vectors = vectors[send(places[np.concatenate(order)].argsort(), device)]
        vectors = self.ranks.gather(vectors, len(examples.snippets))
        loss = losses.of_examples(vectors, examples, temperature, self.class_weights, self.network.head)
        if self.proxies is not None:
            loss = loss + losses.proxy_softmax(vectors, send(examples.classes, device), self.proxies, temperature)
        return loss, vectors.detach()

    def _documents(self, snippets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, pa.Table]:
        """A document for each snippet, some with new names, after their snippets' places in the batch."""
        prepared, side = self.prepared, self.config.truncation_side
        renamed = rng.random(len(snippets)) < self.config.rename_probability
        documents = prepared.features.documents.take(prepared.features.truncated(snippets[~renamed], side))
        if renamed.any():
            parsed = self.rename(prepared.parsed.take(snippets[renamed]), rng)
            fresh = build_features(parsed, prepared.tokenizer, replace(Layout.of(self.config), window_stride=None))
            documents = pa.concat_tables([documents, fresh.documents.select(documents.column_names)]).combine_chunks()
        return np.argsort(renamed, kind="stable"), documents

    def _run(self, work: Callable[[pa.Table], Tensor], passes: tuple[pa.Table, ...]) -> Tensor:
        """The last passes keep their activations, as far as they fit. The rest run again in the backward pass."""

        def job(rows: pa.Table, is_kept: bool) -> Tensor:
            with self.engine.autocast():
                if is_kept:
                    return work(rows)
                anchor = torch.empty(0, device=self.engine.device)  # tells checkpoint whose random state to restore
                return checkpoint(lambda _: work(rows), anchor, use_reentrant=False)

        from_here_on = np.cumsum([ragged.lengths(rows[schema.INPUT_IDS]).sum() for rows in passes[::-1]])[::-1]
        jobs = [partial(job, rows, left <= self.max_tokens) for rows, left in zip(passes, from_here_on, strict=True)]
        return differentiable_in_lanes(
            jobs, [each for each in self.parameters() if each.requires_grad], self.engine.lanes
        )


def _tokens_that_fit(network: GraphCodeBERTForCloneDetection, engine: Engine) -> int:
    shape, memory = network.encoder.shape, CPU_ACTIVATION_BYTES
    if engine.on_gpu:
        state = 18 * sum(parameter.numel() for parameter in network.parameters())  # weights, gradients and AdamW
        reusable = torch.cuda.memory_reserved(engine.device) - torch.cuda.memory_allocated(engine.device)
        memory = 0.8 * (torch.cuda.mem_get_info(engine.device)[0] + reusable) - state
    per_token = VALUES_PER_TOKEN * shape.hidden_size * engine.dtype.itemsize * (shape.num_hidden_layers + 1)
    return max(int(memory / per_token), engine.slots)
