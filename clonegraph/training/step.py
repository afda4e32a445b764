"""One training step, from the examples to the number that is differentiated."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from clonegraph.errors import InputError
from clonegraph.features.documents import Layout, build_features
from clonegraph.model.batch import Batch, send
from clonegraph.model.lanes import differentiable_in_lanes
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.model.runtime import Runtime
from clonegraph.training.masking import TokenHead
from clonegraph.training.objectives import Objective
from clonegraph.training.ranks import Ranks
from clonegraph.training.training_set import RENAMED_SHARE, Examples

CPU_ACTIVATION_BYTES = 6e9


class TrainingStep(nn.Module):
    """The network, with the weights that only training needs."""

    def __init__(
        self, network: GraphCodeBERTForCloneDetection, objective: Objective, runtime: Runtime, ranks: Ranks
    ) -> None:
        super().__init__()
        self.objective, self.network, self.runtime, self.ranks = objective, network, runtime, ranks
        self.data, self.config = objective.training_set.data, objective.config
        if self.config.freeze_word_embeddings and not self.config.from_scratch:
            network.encoder.word_embeddings().requires_grad_(False)
        self.token_head = TokenHead(network.encoder, self.data.tokenizer) if self.config.pretrain_fraction else None
        self.max_tokens = self.config.max_tokens_per_pass or self._tokens_that_fit()
        self.to(runtime.device)

    def forward(self, examples: Examples, rng: np.random.Generator, pretraining: bool) -> tuple[Tensor, Tensor | None]:
        """The loss, and the snippets' vectors unless it is pre-training."""
        if len(examples.snippets) < self.ranks.count:
            raise InputError(f"a batch of {len(examples.snippets)} cannot be shared among {self.ranks.count} ranks")
        own = examples.snippets[self.ranks.share]
        if pretraining:
            assert self.token_head
            batches = self._batches(own, rng)[1]
            masked = [self.token_head.masked_loss(self.network.encoder, batch, rng) for batch in batches]
            token_losses = self._run(masked, batches)
            return token_losses.sum() / max(len(token_losses), 1), None
        vectors = self.ranks.gather(self.encode(own, rng), len(examples.snippets))
        return self.objective.loss(vectors, examples), vectors.detach()

    def encode(self, snippets: np.ndarray, rng: np.random.Generator) -> Tensor:
        """[snippets, hidden], with gradients."""
        order, batches = self._batches(snippets, rng)
        vectors = self._run([partial(self.network, batch.to(self.runtime.device)) for batch in batches], batches)
        return vectors[send(order.argsort(), self.runtime.device)]

    def _batches(self, snippets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Sequence[Batch]]:
        """One window of each snippet, some with new names: the order in which they come, and the passes."""
        features, config = self.data.features, self.config
        renamed = rng.random(len(snippets)) < config.rename_probability
        documents = features.documents.take(features.truncated(snippets[~renamed], config.truncation_side))
        if renamed.any():
            parsed = self.objective.training_set.renamer(self.data.parsed.take(snippets[renamed]), rng, RENAMED_SHARE)
            fresh = build_features(parsed, self.data.tokenizer, replace(Layout.of(config), window_stride=None))
            documents = pa.concat_tables([documents, fresh.documents.select(documents.column_names)]).combine_chunks()
        order, batches = zip(*self.network.passes(documents, self.runtime, self.max_tokens), strict=True)
        return np.argsort(renamed, kind="stable")[np.concatenate(order)], batches

    def _run(self, passes: Sequence[Callable[[], Tensor]], batches: Sequence[Batch]) -> Tensor:
        """The last passes keep their activations, as far as they fit. The rest run again in the backward pass."""

        def job(work: Callable[[], Tensor], is_kept: bool) -> Tensor:
            with self.runtime.autocast():
                if is_kept:
                    return work()
                anchor = torch.empty(0, device=self.runtime.device)  # tells checkpoint whose random state to restore
                return checkpoint(lambda _: work(), anchor, use_reentrant=False)

        from_here_on = np.cumsum([batch.input_ids.numel() for batch in batches[::-1]])[::-1]
        jobs = [partial(job, work, left <= self.max_tokens) for work, left in zip(passes, from_here_on, strict=True)]
        lanes = self.runtime.lanes if self.network.encoder.trains_in_lanes else 1
        return differentiable_in_lanes(jobs, [each for each in self.parameters() if each.requires_grad], lanes)

    def _tokens_that_fit(self) -> int:
        encoder, device, memory = self.network.encoder, self.runtime.device, CPU_ACTIVATION_BYTES
        if self.runtime.on_gpu:
            state = 18 * sum(parameter.numel() for parameter in encoder.parameters())  # weights, gradients and AdamW
            reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
            memory = 0.8 * (torch.cuda.mem_get_info(device)[0] + reusable) - state
        per_token = encoder.activations * encoder.hidden_size * self.runtime.dtype.itemsize * (encoder.num_layers + 1)
        return max(int(memory / per_token), Layout.of(self.config).slots)
