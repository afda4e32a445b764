"""One step's loss, from the examples to the number that is differentiated."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from clonegraph.config import Config
from clonegraph.features import ragged, schema
from clonegraph.features.prepared import Prepared
from clonegraph.model.batch import collate, send
from clonegraph.model.engine import Engine
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.training import losses
from clonegraph.training.masking import TokenHead, mask_tokens
from clonegraph.training.ranks import Ranks
from clonegraph.training.sampling import Examples

CPU_ACTIVATION_BYTES = 6e9
VALUES_PER_TOKEN = 20  # that a layer keeps for the backward pass, in units of the hidden size


class Objective(nn.Module):
    def __init__(
        self, network: GraphCodeBERTForCloneDetection, prepared: Prepared, config: Config, engine: Engine, ranks: Ranks
    ) -> None:
        super().__init__()
        self.network, self.config, self.engine, self.ranks = network, config, engine, ranks
        self.features, self.mask_id = prepared.features, prepared.tokenizer.mask_id
        shape, weights = network.encoder.shape, prepared.corpus.class_weights
        self.token_head = TokenHead(shape.hidden_size, shape.vocab_size) if config.pretrain_fraction else None
        self.class_weights = torch.tensor(weights, device=engine.device) if weights else None
        self.max_tokens = config.max_tokens_per_pass or _tokens_that_fit(network, engine)
        self.to(engine.device)

    def forward(self, examples: Examples, rng: np.random.Generator, pretraining: bool) -> tuple[Tensor, Tensor | None]:
        """The loss, and the snippets' vectors unless it is pre-training."""
        chosen = self.features.truncated(examples.snippets[self.ranks.share], self.config.truncation_side)
        order, passes = zip(*self.engine.passes(self.features.documents.take(chosen), self.max_tokens), strict=True)
        if pretraining:
            assert self.token_head
            masked = tuple(mask_tokens(rows, self.mask_id, rng) for rows in passes)
            token_losses = self._in_bounded_memory(partial(self.token_head, self.network.encoder), masked)
            return token_losses.sum() / max(len(token_losses), 1), None

        device = self.engine.device
        vectors = self._in_bounded_memory(lambda rows: self.network(collate(rows).to(device)), passes)
        vectors = self.ranks.gather(vectors[send(np.concatenate(order).argsort(), device)], len(examples.snippets))
        if examples.labels is None:
            loss = losses.supervised_contrastive(vectors, send(examples.classes, device), self.config.temperature)
        else:
            compare = self.network.head or partial(losses.pair_cosine_logits, temperature=self.config.temperature)
            loss = F.cross_entropy(compare(*vectors.chunk(2)), send(examples.labels, device), self.class_weights)
        return loss, vectors.detach()

    def _in_bounded_memory(self, run: Callable[[pa.Table], Tensor], passes: tuple[pa.Table, ...]) -> Tensor:
        """The last passes keep their activations, as far as they fit. The rest run again in the backward pass."""
        from_here_on = np.cumsum([ragged.lengths(rows[schema.INPUT_IDS]).sum() for rows in passes[::-1]])[::-1]
        anchor = torch.empty(0, device=self.engine.device)  # tells checkpoint whose random state to restore
        with self.engine.autocast():
            results = [
                run(rows)
                if tokens <= self.max_tokens
                else checkpoint(lambda rows, _: run(rows), rows, anchor, use_reentrant=False)
                for rows, tokens in zip(passes, from_here_on, strict=True)
            ]
        return torch.cat(results)


def _tokens_that_fit(network: GraphCodeBERTForCloneDetection, engine: Engine) -> int:
    shape, memory = network.encoder.shape, CPU_ACTIVATION_BYTES
    if engine.on_gpu:
        state = 18 * sum(parameter.numel() for parameter in network.parameters())  # weights, gradients and AdamW
        memory = 0.8 * torch.cuda.mem_get_info(engine.device)[0] - state
    per_token = VALUES_PER_TOKEN * shape.hidden_size * engine.dtype.itemsize * (shape.num_hidden_layers + 1)
    return max(int(memory / per_token), engine.slots)
