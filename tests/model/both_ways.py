"""The same programs through the fast path and through the plain method."""

from dataclasses import replace

import numpy as np
import torch

from benchmarks.plain import PlainModel
from clonegraph.config import Config
from clonegraph.features.architecture import for_checkpoint
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.subtokens import CodeTokenizer, joined_texts
from clonegraph.features.vocabulary import fit_words
from clonegraph.model import attention
from clonegraph.model.batch import attention_mask, collate
from clonegraph.model.embedder import Embedder
from clonegraph.model.graph_encoder import stored_names
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.model.runtime import Runtime
from clonegraph.source.parsing import analyse_all

ATTENTION_TOLERANCE = 0.02


def settings(folder, **changes):
    sizes = {"code_length": 128, "data_flow_length": 32, "windows": False, "dropout": 0.0, "precision": "fp32"}
    return for_checkpoint(Config(**{"model_name_or_path": str(folder), **sizes, **changes}))


def network_of(folder, **changes):
    return GraphCodeBERTForCloneDetection.from_pretrained(folder, settings(folder, **changes))


def embedder_of(folder, **changes):
    """It gives the pooled output as it is."""
    config = settings(folder, **changes)
    network = GraphCodeBERTForCloneDetection.from_pretrained(folder, config)
    return Embedder(config, CodeTokenizer.load(folder), network, None, Runtime.choose(config.precision))


def embed(embedder, programs):
    return torch.from_numpy(embedder.embed(embedder.parse(programs, ["python"] * len(programs))))


def features_of(programs, folder, config):
    parsed = analyse_all(programs, ["python"] * len(programs))
    return build_features(parsed, CodeTokenizer.load(folder), Layout.of(config))


def compare(programs, folder, config, passes=None, compiled=False):
    """The largest relative error in the vectors, and in any parameter's gradient."""
    runtime, documents = Runtime.choose(config.precision), features_of(programs, folder, config).documents
    network = GraphCodeBERTForCloneDetection.from_pretrained(folder, config).to(runtime.device)
    network.encoder.compile_training = compiled
    order, batches = zip(*(passes(documents) if passes else network.passes(documents, runtime, 4096)), strict=True)
    with runtime.autocast():
        ours = torch.cat([network(batch.to(runtime.device)) for batch in batches])
    ours = ours[np.concatenate(order).argsort()].cpu()
    plain = PlainModel(folder, config.code_length, config.data_flow_length)
    theirs = plain(plain.inputs(programs, "python"), "first" if network.head else "mean")

    direction = torch.randn(theirs.shape, generator=torch.Generator().manual_seed(0))
    ((ours + theirs) * direction).sum().backward()
    expected, errors = dict(plain.model.named_parameters()), []
    for name, parameter in network.encoder.named_parameters():
        errors.append(_error(parameter.grad.cpu(), torch.cat([expected[each].grad for each in stored_names(name)])))
    return _error(ours, theirs), max(errors)


def _error(ours, theirs):
    assert ours.isfinite().all()
    return ((ours - theirs).abs().max() / theirs.abs().max()).item()


def attention_error(device, dtype, compiled=False, reverse_edges=False):
    """The largest error of attention at any one slot. Pooling would average a wrong edge away."""
    codes = ["a = b\nc = a + d\nprint(c, a)\n" * count for count in (1, 5, 9)]
    parsed = analyse_all(codes, ["python"] * len(codes))
    tokenizer = CodeTokenizer(fit_words(joined_texts(parsed, " "), vocab_size=50, min_frequency=1))
    batch = collate(build_features(parsed, tokenizer, Layout(128, 128, None)).documents, [[0, 1], [2]], 256)
    qkv = torch.randn(2, 256, 3, 2, 64, generator=torch.Generator().manual_seed(0)).to(dtype)
    query, key, value = qkv.double().permute(2, 0, 3, 1, 4)
    weights = (query @ key.mT / 8).masked_fill(~attention_mask(batch)[:, None], -torch.inf).softmax(-1)
    expected = (weights @ value).transpose(1, 2).flatten(2)

    batch = replace(batch, edges=batch.edges.flip(0)) if reverse_edges else batch
    attend, mask = attention.prepare(batch.to(device), dtype, compiled)
    ours = (torch.compile(attend) if compiled else attend)(qkv.to(device), mask).cpu()
    return ((ours - expected).norm(dim=-1) / expected.norm(dim=-1)).max().item()
