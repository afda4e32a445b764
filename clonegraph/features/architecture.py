"""What a checkpoint's configuration says about the input that it takes. It is read before features are built."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from clonegraph import hub, storage
from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.features.schema import FIRST_POSITION

MODEL_CONFIG_FILE, MODULES_FILE = "config.json", "modules.json"
SCRATCH_LAYERS, HEAD_WIDTH = 3, 64
_GRAPH_MODELS = ("bert", "roberta", "xlm-roberta")
_POSITIONS_FOLLOW_PADDING = ("roberta", "xlm-roberta", "camembert", "mpnet", "longformer", "data2vec-text")
_POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "max_tokens": "max"}
_POOLING_FLAGS |= {"weightedmean_tokens": "weightedmean"}


@dataclass(frozen=True)
class EncoderConfig:
    """The graph encoder's dimensions, under the names that Hugging Face's config.json gives them."""

    model_type: str
    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    type_vocab_size: int = 2
    layer_norm_eps: float = 1e-12
    pad_token_id: int = 1

    @property
    def first_position(self) -> int:
        return _first_position(vars(self))

    @classmethod
    def read(cls, folder: Path) -> "EncoderConfig":
        values = read_model_config(folder)
        try:
            return cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})
        except TypeError as error:
            raise InputError(f"{folder / MODEL_CONFIG_FILE}: {error}") from error

    @classmethod
    def from_scratch(cls, config: Config, vocab_size: int) -> "EncoderConfig":
        hidden, layers = config.hidden_size, config.num_layers or SCRATCH_LAYERS
        positions = config.code_length + FIRST_POSITION
        return cls("roberta", vocab_size, hidden, layers, hidden // HEAD_WIDTH, 4 * hidden, positions)


def read_model_config(folder: Path) -> dict[str, Any]:
    if not (path := folder / MODEL_CONFIG_FILE).exists():
        raise InputError(f"{folder} holds no {MODEL_CONFIG_FILE}, so it is not a model")
    values = storage.read_json(path)
    if not isinstance(values, dict) or "model_type" not in values:
        raise InputError(f"{path} names no model_type")
    return values


def takes_graph(folder: Path) -> bool:
    """Whether the graph encoder computes just what transformers would with this checkpoint."""
    values = read_model_config(folder)
    return (
        values["model_type"] in _GRAPH_MODELS
        and values.get("hidden_act", "gelu") == "gelu"
        and not (values.get("is_decoder") or values.get("auto_map"))
    )


def is_plain_modernbert(folder: Path) -> bool:
    """Likewise for our packed ModernBERT."""
    values = read_model_config(folder)
    rotations = (values.get("rope_parameters") or {}).values()
    return (
        values["model_type"] == "modernbert"
        and values.get("hidden_activation", "gelu") == "gelu"
        and not any(map(values.get, ("attention_bias", "mlp_bias", "norm_bias", "rope_scaling", "auto_map")))
        and all(isinstance(each, dict) and each.get("rope_type", "default") == "default" for each in rotations)
    )


def most_positions(folder: Path) -> int | None:
    values = read_model_config(folder)
    limit = values.get("max_position_embeddings") or values.get("n_positions")
    return limit - _first_position(values) if limit and limit > 0 else None


def for_checkpoint(config: Config) -> Config:
    """The settings as this model will run them: with its pooling, and without the graph if it cannot take one."""
    if config.from_scratch:
        return replace(config, pooling=_pooling(config, None))
    name, folder = config.model_name_or_path, hub.model_folder(config.model_name_or_path)
    values, positions = read_model_config(folder), most_positions(folder)
    if positions and config.code_length > positions:
        raise InputError(f"code_length is {config.code_length}, but the model has only {positions} positions")
    layers = next((values[key] for key in ("num_hidden_layers", "n_layer", "n_layers") if key in values), None)
    if layers and (config.num_layers or 0) > layers:
        raise InputError(f"num_layers is {config.num_layers}, but the model has only {layers}")
    if values["model_type"] in _GRAPH_MODELS and values.get("position_embedding_type", "absolute") != "absolute":
        raise InputError(f"{name} has relative positions, which transformers would ignore in a {values['model_type']}")
    if not takes_graph(folder):
        if config.structure_embeddings:
            raise InputError(f"{name} is no BERT or RoBERTa encoder, so it takes no --structure_embeddings")
        if config.data_flow_length:
            say(f"{name} is no BERT or RoBERTa encoder, so it runs with the data-flow graph off")
        config = replace(config, data_flow_length=0)
    return replace(config, pooling=_pooling(config, folder))


def _first_position(values: dict[str, Any]) -> int:
    return values.get("pad_token_id", 1) + 1 if values["model_type"] in _POSITIONS_FOLLOW_PADDING else 0


def _pooling(config: Config, folder: Path | None) -> Any:
    if config.pooling != "auto":
        return config.pooling
    if config.objective == "pair":  # GraphCodeBERT's head reads <s>, which in a decoder has seen nothing
        return "cls" if folder is None or takes_graph(folder) else "mean"
    return (folder and _declared_pooling(folder)) or "mean"


def _declared_pooling(folder: Path) -> str | None:
    """That of an earlier run, or of a sentence-transformers model."""
    pooling = read_model_config(folder).get("clonegraph_pooling")
    for module in storage.read_json(folder / MODULES_FILE) if (folder / MODULES_FILE).exists() else []:
        package, *_, kind = module["type"].split(".")
        if kind == "Pooling":
            values = storage.read_json(folder / module["path"] / MODEL_CONFIG_FILE)
            flags = [
                key.removeprefix("pooling_mode_") for key in values if key.startswith("pooling_mode_") and values[key]
            ]
            modes = values.get("pooling_mode") or flags
            modes = [modes] if isinstance(modes, str) else modes
            if len(modes) != 1:
                raise InputError(f"{folder} joins several kinds of pooling; choose one with --pooling")
            pooling = _POOLING_FLAGS.get(modes[0], modes[0])
        elif package != "clonegraph" and kind not in ("Transformer", "Normalize"):
            say(f"The model's {kind} module is left out: its vectors are taken straight after pooling")
    return pooling
