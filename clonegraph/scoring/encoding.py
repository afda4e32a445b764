"""Run the network over snippets, without gradients: each window once, then one vector for each snippet."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from clonegraph.features import ragged
from clonegraph.features.documents import Features
from clonegraph.model.batch import collate
from clonegraph.model.engine import SCORING_PASS, Engine
from clonegraph.model.network import GraphCodeBERTForCloneDetection

BLOCK = 4096  # documents packed at once


@torch.no_grad()
def encode(network: GraphCodeBERTForCloneDetection, engine: Engine, features: Features, snippets: np.ndarray) -> Tensor:
    """[snippets, hidden], on the CPU. Windows count by their length."""
    documents, counts = features.windows(snippets)
    vectors = torch.empty(len(documents), network.encoder.shape.hidden_size)
    network.eval()
    with tqdm(total=len(documents), desc="encoding", leave=False, delay=2, unit="") as bar, engine.autocast():
        for start in range(0, len(documents), BLOCK):
            places, results = [], []
            for order, rows in engine.passes(features.documents.take(documents[start : start + BLOCK]), SCORING_PASS):
                places.append(start + order)
                results.append(network(collate(rows).to(engine.device)))
                bar.update(len(order))
            vectors[np.concatenate(places)] = torch.cat(results).cpu()
    slots, begins = features.slots[documents], ragged.offsets(counts)[:-1]
    shares = torch.from_numpy(slots / np.repeat(np.add.reduceat(slots, begins), counts)).float()
    return F.embedding_bag(
        torch.arange(len(slots)), vectors, torch.from_numpy(begins), mode="sum", per_sample_weights=shares
    )
