"""The losses, each on the vectors of a whole batch."""

import torch
from torch import Tensor
from torch.nn import functional as F

from clonegraph.model.batch import send
from clonegraph.model.network import PairHead
from clonegraph.training.samplers import Examples

PAIR_CENTER = 0.5  # the cosine at which a pair is as likely a clone as not


def supervised_contrastive(vectors: Tensor, classes: Tensor, temperature: float) -> Tensor:
    """Each snippet should find the other solutions of its problem among all the snippets of the batch."""
    unit = F.normalize(vectors)
    itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
    clones = (classes[:, None] == classes) & ~itself
    log_chances = (unit @ unit.T / temperature).masked_fill(itself, -1e4).log_softmax(dim=1)
    return -((log_chances * clones).sum(1) / clones.sum(1)).mean()


def proxy_softmax(vectors: Tensor, classes: Tensor, proxies: Tensor, temperature: float) -> Tensor:
    """Each snippet should find its problem among all the training problems, in the batch or not."""
    return F.cross_entropy(F.normalize(vectors) @ F.normalize(proxies).T / temperature, classes)


def pair_cosine_logits(left: Tensor, right: Tensor, temperature: float) -> Tensor:
    """[pairs, 2]"""
    log_odds = (F.cosine_similarity(left, right) - PAIR_CENTER) / temperature
    return torch.stack([torch.zeros_like(log_odds), log_odds], dim=1)


def of_examples(
    vectors: Tensor, examples: Examples, temperature: float, class_weights: Tensor | None, head: PairHead | None = None
) -> Tensor:
    """Labels given by pair say nothing of the batch's other snippets, so those are no negatives."""
    if examples.labels is None:
        return supervised_contrastive(vectors, send(examples.classes, vectors.device), temperature)
    left, right = vectors.chunk(2)
    logits = head(left, right) if head else pair_cosine_logits(left, right, temperature)
    return F.cross_entropy(logits, send(examples.labels, vectors.device), class_weights)
