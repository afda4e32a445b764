"""What only a GPU can check. benchmarks/gpu.sh runs these."""

import numpy as np
import pytest
import torch
from both_ways import ATTENTION_TOLERANCE, attention_error, compare, settings

from clonegraph.errors import InputError
from clonegraph.features.prepared import prepare_data
from clonegraph.model.runtime import Runtime
from clonegraph.runs import Run
from clonegraph.training.objectives import make_objective
from clonegraph.training.ranks import Ranks
from clonegraph.training.setup import first_network
from clonegraph.training.step import TrainingStep
from clonegraph.training.training_set import TrainingSet
from train import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    ("precision", "compiled", "tolerance"),
    [("fp32", False, 1e-4), ("fp16", False, 0.02), ("bf16", False, 0.1), ("bf16", True, 0.1)],
)
def test_the_gpu_matches_the_plain_method(programs, checkpoints, precision, compiled, tolerance):
    config = settings(checkpoints["roberta"], precision=precision, code_length=512, data_flow_length=128)
    assert max(compare(programs, checkpoints["roberta"], config, compiled=compiled)) < tolerance


@pytest.mark.parametrize(
    ("dtype", "compiled"), [(torch.float16, False), (torch.bfloat16, False), (torch.bfloat16, True)]
)
def test_attention_is_right_at_every_slot(dtype, compiled):
    assert attention_error(torch.device("cuda"), dtype, compiled) < ATTENTION_TOLERANCE


@pytest.mark.parametrize("changes", [{"precision": "fp16"}, {"pretrain_fraction": 0.2, "structure_embeddings": True}])
def test_training_learns_on_a_gpu(tiny_config, tmp_path, changes):
    run = Run.load(train(tiny_config(max_steps=150, dropout=0.1, output_dir=str(tmp_path), **changes)))
    losses = [entry["loss"] for entry in run.log() if "loss" in entry]
    assert np.mean(losses[-5:]) < 0.8 * losses[35]
    assert run.info["validation"]["validation_f1"] > 0.75


def test_the_pair_objective_trains_and_scores_on_a_gpu(tiny_pair_run, programs):
    embedder = Run.load(tiny_pair_run).embedder
    vectors = embedder.embed(embedder.parse(programs, ["python"] * len(programs)))
    scores = embedder.similarity.matrix(vectors, vectors)
    np.testing.assert_allclose(scores, scores.T, atol=1e-5)


def test_passes_that_run_again_keep_their_dropout_masks(tiny_config):
    gradients = []
    for recomputed in (False, True):
        config = tiny_config(dropout=0.3, precision="fp32", max_tokens_per_pass=1280)
        data = prepare_data(config)
        network = first_network(data.config, data.tokenizer)
        step = TrainingStep(network, make_objective(TrainingSet(data), network), Runtime.choose("fp32"), Ranks())
        network.passes = lambda documents, runtime, _, passes=network.passes: passes(documents, runtime, 1280)
        step.max_tokens = 1280 if recomputed else 10**9
        step(next(step.objective.seeded_batches()), np.random.default_rng(0), False)[0].backward()
        gradients.append(network.encoder.layers[0].qkv.weight.grad)
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_running_out_of_gpu_memory_names_the_setting_to_lower(tiny_config, tmp_path):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(6e8 / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(InputError, match="max_tokens_per_pass"):
            train(tiny_config(hidden_size=512, num_layers=6, batch_size=112, output_dir=str(tmp_path)))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
