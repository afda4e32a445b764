"""The same programs through the fast path and through the plain method."""

import numpy as np
import torch

from benchmarks.plain import PlainModel
from clonegraph.config import Config
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.model.batch import collate
from clonegraph.model.engine import Engine
from clonegraph.model.weights import pretrained_network, stored_names
from clonegraph.source.parsing import analyse_all


def settings(folder, **changes):
    sizes = {"code_length": 128, "data_flow_length": 32, "windows": False, "dropout": 0.0, "precision": "fp32"}
    return Config(**{"model_name_or_path": str(folder), **sizes, **changes})


def features_of(programs, folder, config):
    return build_features(
        analyse_all(programs, ["python"] * len(programs)), CodeTokenizer.load(folder), Layout.of(config)
    )


def compare(programs, folder, config, passes=None, compiled=False):
    """The largest relative error in the vectors, and in any parameter's gradient."""
    engine = Engine.choose(config.precision, Layout.of(config).slots)
    network, documents = pretrained_network(config).to(engine.device), features_of(programs, folder, config).documents
    network.encoder.compile_training = compiled
    order, rows = zip(*(passes(documents) if passes else engine.passes(documents, 4096)), strict=True)
    with engine.autocast():
        ours = torch.cat([network(collate(each).to(engine.device)) for each in rows])
    ours = ours[np.concatenate(order).argsort()].cpu()
    plain = PlainModel(folder, config.code_length, config.data_flow_length)
    theirs = plain(plain.inputs(programs, "python"), "first" if network.head else "mean")

    direction = torch.randn(theirs.shape, generator=torch.Generator().manual_seed(0))
    ((ours + theirs) * direction).sum().backward()
    expected, errors = dict(plain.model.named_parameters()), []
    for name, parameter in network.encoder.named_parameters("encoder"):
        errors.append(_error(parameter.grad.cpu(), torch.cat([expected[each].grad for each in stored_names(name)])))
    return _error(ours, theirs), max(errors)


def _error(ours, theirs):
    assert ours.isfinite().all()
    return ((ours - theirs).abs().max() / theirs.abs().max()).item()
