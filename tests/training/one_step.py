"""One step's gradients. As a script under torchrun: `one_step.py SETTINGS.json FOLDER`, and then a whole run."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.torch import save_file

from clonegraph.config import Config
from clonegraph.features.documents import Layout
from clonegraph.features.prepared import prepare_data
from clonegraph.model.engine import Engine
from clonegraph.training.objective import Objective
from clonegraph.training.ranks import Ranks
from clonegraph.training.samplers import TrainingSet
from clonegraph.training.setup import first_network
from train import train


def gradients(config):
    ranks, training = Ranks(), TrainingSet(prepare_data(config), config)
    engine = Engine.choose(config.precision, Layout.of(config).slots)
    objective = Objective(first_network(config, training.prepared.tokenizer), training, engine, ranks)
    shared = ranks.wrap(objective)
    shared(next(iter(training)), np.random.default_rng(0), False)[0].backward()
    return {name: parameter.grad.cpu() for name, parameter in objective.named_parameters()}


if __name__ == "__main__":
    config, folder, rank = Config(**json.loads(Path(sys.argv[1]).read_text())), Path(sys.argv[2]), os.environ["RANK"]
    written = []
    sys.addaudithook(
        lambda event, values: event == "open" and values[2] & os.O_CREAT and written.append(str(values[0]))
    )
    train(replace(config, pretrain_fraction=0.3, output_dir=str(folder / "run")))
    (folder / f"written-{rank}.json").write_text(json.dumps(written))
    for kind in ("contrastive", "pair"):
        save_file(gradients(replace(config, objective=kind)), folder / f"{kind}-{rank}.safetensors")
