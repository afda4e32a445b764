"""What detect.py uses when there is no run: a pretrained embedder, roughly whitened, beside the bag of words."""

import base64
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from clonegraph.model.embedding_head import EmbeddingHead

MODEL = "ibm-granite/granite-embedding-small-english-r2"
SETTINGS: dict[str, Any] = {"pooling": "cls", "word_size": 1024, "int8_scoring": True}
WORD_SHARE = 0.3
# benchmarks/fit_defaults.py makes both.
CONSTANTS_FILE = Path(__file__).with_name("default_model.json")
COMMON_WORDS_FILE = Path(__file__).with_name("common_words.json")


def pack(vector: np.ndarray) -> dict[str, Any]:
    step = float(np.abs(vector).max()) / 127
    return {"step": step, "int8": base64.b64encode(np.round(vector / step).astype(np.int8).tobytes()).decode()}


def default_head(constants: dict[str, Any]) -> "EmbeddingHead":
    """`constants` has a centre for each language, and the few directions of style that whitening shrinks."""
    import torch

    from clonegraph.model.embedding_head import EmbeddingHead
    from clonegraph.model.familiarity import Familiarity
    from clonegraph.model.whitening import Whitening
    from clonegraph.model.words import WordModel

    def unpack(packed: dict[str, Any]) -> torch.Tensor:
        return torch.tensor(np.frombuffer(base64.b64decode(packed["int8"]), np.int8)) * float(packed["step"])

    centers = {language: unpack(packed) for language, packed in constants["centers"].items()}
    center, styles = torch.stack(list(centers.values())).mean(0), torch.stack(list(map(unpack, constants["styles"])))
    whitening = Whitening(center, torch.eye(len(center)) - styles.T @ styles, centers)
    nothing_is_familiar = Familiarity(usual_unknown_share=-1, unfamiliar_word_share=WORD_SHARE)
    return EmbeddingHead(whitening, words=WordModel.standard(SETTINGS["word_size"]), familiarity=nothing_is_familiar)
