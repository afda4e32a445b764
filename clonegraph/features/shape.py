"""An encoder's dimensions. They are read before the features are built, which must fit its positions."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

from clonegraph import storage
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.features.schema import FIRST_POSITION

SHAPE_FILE = "config.json"
SCRATCH_LAYERS, HEAD_WIDTH = 3, 64


@dataclass(frozen=True)
class Shape:
    """An encoder's dimensions, under the names that Hugging Face's config.json gives them."""

    model_type: str
    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    type_vocab_size: int = 2
    layer_norm_eps: float = 1e-12

    @property
    def first_position(self) -> int:
        return FIRST_POSITION if self.model_type == "roberta" else 0


def read_shape(folder: Path, config: Config) -> Shape:
    path = folder / SHAPE_FILE
    if not path.exists():
        raise InputError(f"{folder} holds no {SHAPE_FILE}, so it is not a model")
    values = storage.read_json(path)
    for name, supported in (
        ("model_type", ("roberta", "bert")),
        ("hidden_act", ("gelu",)),
        ("position_embedding_type", ("absolute",)),
    ):
        if values.get(name, supported[0]) not in supported:
            raise InputError(f"{path}: {name} is {values[name]}; clonegraph runs {' or '.join(supported)}")
    try:
        shape = Shape(**{field.name: values[field.name] for field in fields(Shape) if field.name in values})
    except TypeError as error:
        raise InputError(f"{path}: {error}") from error
    if config.code_length > (positions := shape.max_position_embeddings - shape.first_position):
        raise InputError(f"code_length is {config.code_length}, but the model has only {positions} positions")
    if (config.num_layers or 0) > shape.num_hidden_layers:
        raise InputError(f"num_layers is {config.num_layers}, but the model has only {shape.num_hidden_layers}")
    return replace(shape, num_hidden_layers=config.num_layers or shape.num_hidden_layers)


def scratch_shape(config: Config, vocab_size: int) -> Shape:
    hidden, layers = config.hidden_size, config.num_layers or SCRATCH_LAYERS
    return Shape(
        "roberta", vocab_size, hidden, layers, hidden // HEAD_WIDTH, 4 * hidden, config.code_length + FIRST_POSITION
    )
