"""What detect.py uses when there is no run: a pretrained embedder, centred by language, beside the bag of words."""

import base64
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from clonegraph.model.embedding_head import EmbeddingHead

MODEL = "ibm-granite/granite-embedding-small-english-r2"
SETTINGS: dict[str, Any] = {"pooling": "mean", "word_size": 1024}
# benchmarks/fit_defaults.py makes both.
CONSTANTS_FILE = Path(__file__).with_name("default_model.json")
COMMON_WORDS_FILE = Path(__file__).with_name("common_words.json")


def pack_center(center: np.ndarray) -> dict[str, Any]:
    step = float(np.abs(center).max()) / 127
    return {"step": step, "int8": base64.b64encode(np.round(center / step).astype(np.int8).tobytes()).decode()}


def default_head(packed_centers: dict[str, dict[str, Any]]) -> "EmbeddingHead":
    import torch

    from clonegraph.model.embedding_head import EmbeddingHead
    from clonegraph.model.familiarity import Familiarity
    from clonegraph.model.whitening import Whitening
    from clonegraph.model.words import WordModel

    centers = {
        language: torch.tensor(np.frombuffer(base64.b64decode(packed["int8"]), np.int8)) * packed["step"]
        for language, packed in packed_centers.items()
    }
    center = torch.stack(list(centers.values())).mean(0)
    whitening = Whitening(center, torch.eye(len(center)), centers)
    nothing_is_familiar = Familiarity(usual_unknown_share=-1)
    return EmbeddingHead(whitening, words=WordModel.standard(SETTINGS["word_size"]), familiarity=nothing_is_familiar)
