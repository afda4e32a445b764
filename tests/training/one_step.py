"""One step's gradients. As a script under torchrun: `one_step.py SETTINGS.json FOLDER`, and then a whole run."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.torch import save_file

from clonegraph.config import Config
from clonegraph.features.prepared import prepare_data
from clonegraph.model.runtime import Runtime
from clonegraph.training.objectives import make_objective
from clonegraph.training.ranks import Ranks
from clonegraph.training.setup import first_network
from clonegraph.training.step import TrainingStep
from clonegraph.training.training_set import TrainingSet
from train import train


def first_step(config):
    ranks, data = Ranks(), prepare_data(config)
    network = first_network(data.config, data.tokenizer)
    return TrainingStep(network, make_objective(TrainingSet(data), network), Runtime.choose(config.precision), ranks)


def first_loss(step, wrapped=None):
    return (wrapped or step)(next(step.objective.seeded_batches()), np.random.default_rng(0), False)[0]


def gradients(config):
    step = first_step(config)
    shared = step.ranks.wrap(step)
    first_loss(step, shared).backward()
    return {name: parameter.grad.cpu() for name, parameter in step.named_parameters()}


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
