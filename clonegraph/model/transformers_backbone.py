"""Any model that transformers.AutoModel loads, with one document to a row and no graph."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel
from transformers.utils import logging

from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.model.backbone import CPU_PASS, Backbone, Pass
from clonegraph.model.batch import Batch
from clonegraph.model.runtime import Runtime

_NEVER_RUN = ("pooler.", "decoder.")  # the second, of an encoder-decoder model


class TransformersBackbone(Backbone):
    activations = 60
    trains_in_lanes = False  # transformers' dropout draws on the one random state of the process

    def __init__(self, folder: Path, config: Config) -> None:
        super().__init__()
        self.model, missing = _load(folder, config)
        settings = self.model.config
        never_run = _NEVER_RUN[: 1 + bool(settings.is_encoder_decoder)]
        if missing := sorted(name for name in missing if not name.startswith(never_run)):
            raise InputError(f"the weights in {folder} lack {missing[0]}")
        for name, parameter in self.model.named_parameters():
            parameter.requires_grad_(not name.startswith(never_run))
        self.num_layers = settings.get_text_config().num_hidden_layers
        with torch.no_grad():  # some models project their output to another width than their hidden_size
            self.hidden_size = self._run(*torch.ones(2, 1, 8, dtype=torch.long)).shape[-1]

    def forward(self, batch: Batch) -> Tensor:
        is_real = batch.document >= 0
        is_real[:, 0] = True  # an empty document must still attend to something
        return self._run(batch.input_ids.long(), is_real.long())

    def _run(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        model = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
        return model(input_ids=input_ids, attention_mask=attention_mask, return_dict=True).last_hidden_state

    def plan(self, sizes: np.ndarray, runtime: Runtime, max_tokens: int) -> list[Pass]:
        """Documents of like size go together, so that little is padding."""
        order, passes = np.argsort(-sizes, kind="stable").tolist(), []
        room, start = max_tokens if runtime.on_gpu else min(CPU_PASS, max_tokens), 0
        while start < len(order):
            length = max(int(sizes[order[start]]), 1)
            chosen = order[start : start + max(room // length, 1)]
            chosen = [each for each in chosen if 2 * max(sizes[each], 1) >= length]
            passes.append(([[each] for each in chosen], length))
            start += len(chosen)
        return passes

    def word_embeddings(self) -> nn.Parameter:
        return self.model.get_input_embeddings().weight

    def layer_matrices(self) -> list[nn.Parameter]:
        tables = {id(each.weight) for each in self.model.modules() if isinstance(each, nn.Embedding)}
        return [each for each in self.parameters() if each.ndim == 2 and each.requires_grad and id(each) not in tables]

    def round_for_inference(self, runtime: Runtime) -> None:
        if runtime.dtype == torch.bfloat16:  # many such models overflow in fp16
            for parameter in self.parameters():  # not the buffers: rotary frequencies need their precision
                parameter.data = parameter.data.to(runtime.dtype)

    def checkpoint(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        return json.loads(self.model.config.to_json_string()), self.model.state_dict()


def _load(folder: Path, config: Config) -> tuple[Any, list[str]]:
    """The model, and the names of the weights that its files lack."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # its report lists every weight of the heads that we leave out
    try:
        settings = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        for name, value in settings.to_dict().items():
            if re.search("dropout|pdrop", name) and isinstance(value, float):
                setattr(settings, name, 0.0 if re.search("attention|attn", name) else config.dropout)
        if config.num_layers:
            settings.num_hidden_layers = config.num_layers
            if getattr(settings, "layer_types", None):
                settings.layer_types = settings.layer_types[: config.num_layers]
        settings.use_cache = False
        model, report = AutoModel.from_pretrained(
            folder, config=settings, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    except Exception as error:  # transformers raises many kinds
        raise InputError(f"transformers cannot load {folder}: {' '.join(str(error).split())}") from error
    finally:
        logging.set_verbosity(verbosity)
    return model, list(report["missing_keys"])
