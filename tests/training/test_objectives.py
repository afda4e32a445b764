"""The losses and the calibration, each against its definition written out."""

import math
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import evaluate
import train
from clonegraph.features.prepared import prepare_data
from clonegraph.metrics import best_threshold
from clonegraph.model.calibration import Calibration
from clonegraph.runs import Run
from clonegraph.training.objectives import Contrastive, PairCosine
from clonegraph.training.training_set import Examples, TrainingSet

VECTORS = torch.randn(7, 16, generator=torch.Generator().manual_seed(0))
EXAMPLES = Examples(np.arange(7), np.array([3, 3, 3, 0, 0, 9, 9]))


def odds(a, b, temperature=0.07):
    return math.exp(float(a @ b / a.norm() / b.norm()) / temperature)


def objective(tiny_config, kind=Contrastive, **changes):
    return kind(TrainingSet(prepare_data(tiny_config(**changes))), 16)


def test_the_contrastive_loss_is_the_mean_surprise_at_each_clone_among_the_others(tiny_config):
    surprises = []
    for one, vector in enumerate(VECTORS):
        others = {other: odds(vector, VECTORS[other]) for other in range(7) if other != one}
        clones = [other for other in others if EXAMPLES.classes[other] == EXAMPLES.classes[one]]
        surprises.append(np.mean([-math.log(others[clone] / sum(others.values())) for clone in clones]))
    loss = objective(tiny_config, class_proxies=False).loss(VECTORS, EXAMPLES)
    assert loss.item() == pytest.approx(np.mean(surprises), rel=1e-5)


def test_the_proxy_loss_adds_the_surprise_at_each_snippets_problem_among_all_problems(tiny_config):
    with_proxies, without = objective(tiny_config), objective(tiny_config, class_proxies=False)
    proxies = with_proxies.proxies.detach()
    assert len(proxies) == len(with_proxies.training_set.problems)
    surprises = [
        -math.log(odds(vector, proxies[problem]) / sum(odds(vector, proxy) for proxy in proxies))
        for vector, problem in zip(VECTORS, EXAMPLES.classes, strict=True)
    ]
    added = with_proxies.loss(VECTORS, EXAMPLES) - without.loss(VECTORS, EXAMPLES)
    assert added.item() == pytest.approx(np.mean(surprises), rel=1e-5)


def test_the_pair_loss_is_logistic_in_the_cosine(tiny_config):
    pairs = Examples(np.arange(4), np.array([0, -1, 0, -1]), np.array([1, 0]))
    clone, other = (odds(VECTORS[row], VECTORS[row + 2]) / math.exp(0.5 / 0.07) for row in (0, 1))
    expected = (-math.log(clone / (1 + clone)) + math.log(1 + other)) / 2
    assert objective(tiny_config, PairCosine).loss(VECTORS[:4], pairs).item() == pytest.approx(expected, rel=1e-5)


def test_the_calibration_recovers_the_true_probabilities_and_keeps_its_thresholds_promises():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=20_000)
    similarities, unrelated = rng.normal(0.4 * labels, 0.2), rng.normal(0, 0.2, 100_000)
    fitted = Calibration.fit(similarities, labels, [(unrelated, len(unrelated))], 0.001)
    points = np.array([0, 0.2, 0.5])
    np.testing.assert_allclose(fitted.probability(points), 1 / (1 + np.exp(2 - 10 * points)), atol=0.02)
    assert fitted.threshold == pytest.approx(fitted.probability(best_threshold(similarities, labels)[0]))
    passing = fitted.probability(rng.normal(0, 0.2, 10**6)) >= fitted.search_threshold
    assert fitted.search_false_positive_rate == 0.001 == pytest.approx(passing.mean(), rel=0.3)


def test_sixteen_non_clones_do_not_support_a_rate_of_one_in_a_thousand():
    similarities, labels = np.linspace(0, 1, 32), np.repeat([0, 1], 16)
    assert Calibration.fit(similarities, labels, [(similarities[:16], 16)], 0.001).search_false_positive_rate == 3 / 16


def test_a_model_below_chance_is_called_so(capsys):
    similarities = np.linspace(0, 1, 32)
    Calibration.fit(similarities, np.repeat([1, 0], 16), [(similarities[16:], 16)], 0.001)
    assert "no better than chance" in capsys.readouterr().err


def test_the_manuals_triplet_loss_trains_and_its_run_loads_without_it(tiny_config, tiny_run, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    flags = re.search(r"python train.py (.*triplet.*)", page)[1].split()
    assert len(example.splitlines()) < 40
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    Path("triplet.py").write_text(example)
    Path("tiny.yaml").write_text(tiny_config(max_steps=30).to_yaml())
    assert train.main([*flags, "--config", "tiny.yaml", "--output_dir", "run"]) == 0
    Path("triplet.py").unlink()
    monkeypatch.delitem(sys.modules, "triplet")

    run = Run.load(tmp_path / "run")
    losses = [entry["loss"] for entry in run.log() if "loss" in entry]
    assert np.mean(losses[-5:]) < np.mean(losses[:5])
    assert evaluate.main(["--run", "run"]) == 0
    assert torch.equal(run.embedder.head.lexical.table.vectors, Run.load(tiny_run).embedder.head.lexical.table.vectors)


@pytest.mark.parametrize("name", ["triplet", "nowhere.Triplet", "json.JSONDecoder", "nowhere.py:Triplet"])
def test_an_objective_that_cannot_be_had_gets_one_message(name, capsys):
    assert train.main(["--preset", "demo", "--objective", name]) == 2
    assert name.partition(":")[0] in capsys.readouterr().err
