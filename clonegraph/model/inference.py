"""Run the network over snippets, without gradients: each window once, then one vector for each snippet."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from clonegraph.features import ragged
from clonegraph.features.documents import Features
from clonegraph.model.batch import collate
from clonegraph.model.engine import SCORING_PASS, Engine
from clonegraph.model.lanes import in_lanes
from clonegraph.model.network import GraphCodeBERTForCloneDetection

BLOCK = 4096  # documents packed at once


def encode(network: GraphCodeBERTForCloneDetection, engine: Engine, features: Features, snippets: np.ndarray) -> Tensor:
    """[snippets, hidden], on the CPU. Windows count by their length. `network` has been through `for_scoring`."""
    documents, counts = features.windows(snippets)
    vectors = torch.empty(len(documents), network.encoder.shape.hidden_size)
    network.eval()

    @torch.no_grad()
    def run(one_pass: tuple[np.ndarray, pa.Table]) -> tuple[np.ndarray, Tensor]:
        return one_pass[0], network(collate(one_pass[1]).to(engine.device))

    with tqdm(total=len(documents), desc="encoding", leave=False, delay=2, unit="", disable=None) as bar:
        for start in range(0, len(documents), BLOCK):
            passes = engine.passes(features.documents.take(documents[start : start + BLOCK]), SCORING_PASS)
            places, results = [], []
            for order, result in in_lanes(run, passes, engine.lanes):
                places.append(start + order)
                results.append(result)
                bar.update(len(order))
            vectors[np.concatenate(places)] = torch.cat(results).cpu()
    slots, begins = features.slots[documents], ragged.offsets(counts)[:-1]
    shares = torch.from_numpy(slots / np.repeat(np.add.reduceat(slots, begins), counts)).float()
    return F.embedding_bag(
        torch.arange(len(slots)), vectors, torch.from_numpy(begins), mode="sum", per_sample_weights=shares
    )
