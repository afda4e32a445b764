import json
from copy import deepcopy
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from one_step import first_loss, first_step, gradients

import evaluate
import preprocess
from clonegraph import Detector
from clonegraph.detection import scoring
from clonegraph.errors import InputError
from clonegraph.features import ragged, schema, vocabulary
from clonegraph.features.prepared import prepare_data
from clonegraph.features.subtokens import joined_texts
from clonegraph.runs import Run
from clonegraph.training.optimizer import Muon, Optimizer
from clonegraph.training.schedule import Schedule
from clonegraph.training.setup import first_network
from clonegraph.training.step import TrainingStep
from clonegraph.training.training_set import TrainingSet
from train import train

CODES = ["n = int(input())\nprint(n * (n + 1) // 2)", "print(input()[::-1])", "s = input()\nprint(sorted(s))"]


def embed(folder, codes=CODES):
    embedder = Run.load(folder).embedder
    return embedder.embed(embedder.parse(codes, ["python"] * len(codes)))


def losses(folder):
    return [entry["loss"] for entry in Run.load(folder).log() if "loss" in entry]


def test_the_pair_head_can_fit_a_small_set(tiny_config, tmp_path):
    small = {"max_train_samples": 16, "batch_size": 16, "rename_probability": 0.0, "matrix_learning_rate": 0.0}
    curve = losses(
        train(tiny_config(objective="pair", max_steps=60, learning_rate=3e-3, output_dir=str(tmp_path), **small))
    )
    assert curve[0] > 0.6 and curve[-1] < 0.05


@pytest.mark.parametrize("kind", ["contrastive", "pair"])
def test_a_batch_in_bounded_memory_gives_the_plain_gradients(tiny_config, kind, monkeypatch):
    config = tiny_config(objective=kind, precision="fp32", code_length=128, data_flow_length=32)
    bounded = gradients(replace(config, max_tokens_per_pass=400))
    monkeypatch.setattr("clonegraph.model.runtime.lane_count", lambda: 1)
    monkeypatch.setattr("clonegraph.model.packed.CPU_PASS", 10**6)
    torch.testing.assert_close(bounded, gradients(config), atol=1e-5, rtol=1e-4)


def test_muons_three_steps_bring_singular_values_near_one():
    torch.manual_seed(0)
    left, right = (torch.nn.init.orthogonal_(torch.empty(size, 32)) for size in (32, 96))
    values = torch.cat([torch.ones(1), torch.linspace(0.01, 0.05, 31)])
    muon = Muon([torch.nn.Parameter(torch.zeros(32, 96))], 0.1, 0.0, torch.float32)
    for spectrum in (values, torch.ones(32), torch.eye(32)[0] + 0.01):
        update = left.T @ muon._orthogonal((left * spectrum @ right.T)[None])[0] @ right
        assert torch.allclose(update, torch.eye(32), atol=0.4) and (update - update.diag().diag()).abs().max() < 0.01


def test_with_its_polynomials_muon_takes_the_step_that_torchs_muon_takes(monkeypatch):
    monkeypatch.setattr("clonegraph.training.optimizer.NEWTON_SCHULZ", [(3.4445, -4.775, 2.0315)] * 5)
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.zeros(shape)) for shape in ((32, 96), (32, 96), (96, 32))]
    theirs = [torch.nn.Parameter(torch.zeros_like(each)) for each in ours]
    optimizers = (
        Muon(ours, 0.1, 0.01, torch.float32),
        torch.optim.Muon(theirs, 0.1, 0.01, 0.9, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            other.grad = torch.randn_like(one)
            one.grad = other.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert all((one - other).norm() < 0.03 * other.norm() for one, other in zip(ours, theirs, strict=True))


def test_the_schedule_fits_whichever_budget_ends_first():
    schedule = Schedule(steps=100, seconds=60, warmup=0.1, pretraining=0.0)
    assert [schedule.progress(*at) for at in ((50, 6), (10, 45), (10, 99))] == [0.5, 0.75, 1]
    assert [schedule.rate(at) for at in (0.05, 0.1, 0.55, 1)] == pytest.approx([0.5, 1, 0.5, 0])


def test_a_time_budget_ends_the_run(tiny_config, tmp_path):
    run = Run.load(train(tiny_config(max_steps=None, max_minutes=0.005, lexical_size=0, output_dir=str(tmp_path))))
    assert run.log()[-1]["seconds"] >= 0.3 and "validation_f1" in run.log()[-1]


def test_the_best_checkpoint_is_the_one_kept(tiny_config, tmp_path):
    unsteady = {"max_steps": 30, "num_validations": 6, "matrix_learning_rate": 0.02}
    run = Run.load(train(tiny_config(output_dir=str(tmp_path), **unsteady)))
    best = max(
        (each for each in run.log() if "validation_f1" in each),
        key=lambda each: (each["validation_map_at_r"], each["step"]),
    )
    assert run.info["best_step"] == best["step"]
    corpus, embedder = prepare_data(run.config).corpus, Run.load(run.folder).embedder
    pairs = corpus.splits["validation"].pairs
    scores = run.calibration.probability(
        embedder.similarity.of_pairs(embedder.embed_corpus(corpus, np.arange(len(corpus.groups))), pairs)
    )
    flagged, labels = scores >= run.calibration.threshold, pairs[:, 2]
    assert 2 * (flagged & (labels == 1)).sum() / (flagged.sum() + labels.sum()) == pytest.approx(best["validation_f1"])


def test_no_held_out_text_reaches_the_tokenizer_or_the_pretraining(tiny_config, tmp_path, monkeypatch):
    texts, snippets = [], []
    fit_bpe, documents = vocabulary.fit_bpe, TrainingStep._batches
    monkeypatch.setattr(
        vocabulary, "fit_bpe", lambda given, **options: texts.extend(given) or fit_bpe(given, **options)
    )
    monkeypatch.setattr(
        TrainingStep,
        "_batches",
        lambda self, drawn, rng: snippets.extend(drawn) or documents(self, drawn, rng),
    )
    config = tiny_config(pretrain_fraction=0.8, cache_dir=str(tmp_path / "cache"), output_dir=str(tmp_path / "run"))
    train(config)
    corpus = prepare_data(config).corpus
    training = corpus.splits["train"].snippets
    assert sorted(texts) == sorted(joined_texts(corpus.parsed.take(training), " "))
    assert snippets and set(snippets) <= set(training)


def test_a_batch_comes_from_one_source_and_a_large_source_does_not_drown_a_small_one(tiny_config, tmp_path):
    rows = [
        {"group": f"p{problem}", "code": f"print({problem} * {solution} + {problem}{solution}00)"}
        for problem in range(60)
        for solution in range(64)
    ]
    (tmp_path / "large.jsonl").write_text("\n".join(map(json.dumps, rows)))
    config = tiny_config(more_datasets=[str(tmp_path / "large.jsonl")], output_dir=str(tmp_path / "run"), max_steps=2)
    training = TrainingSet(prepare_data(config))
    batches = islice(training.problem_batches(np.random.default_rng(0), 16, 4), 500)
    sources = [set(training.data.corpus.sources[batch.snippets]) for batch in batches]
    assert all(len(each) == 1 for each in sources) and 0.27 < sources.count({0}) / len(sources) < 0.39
    figures = Run.load(train(config)).info["validation"]
    assert figures["validation_f1"] == pytest.approx(
        (figures["validation/demo_f1"] + figures["validation/large_f1"]) / 2
    )


def test_with_programs_and_functions_each_kind_has_its_own_search_threshold(tiny_config, tmp_path, monkeypatch):
    monkeypatch.setattr("clonegraph.model.familiarity.STRICT_THRESHOLD", 2)  # above what such easy data needs
    sources = []
    for name, form in (("programs", "print(input() * {} + {})"), ("functions", "def f(a): return a.g{}(a + {})")):
        rows = [{"group": f"{name}{n // 6}", "code": form.format(n // 6, n)} for n in range(240)]
        sources.append(tmp_path / f"{name}.jsonl")
        sources[-1].write_text("\n".join(map(json.dumps, rows)))
    data = {"dataset_name": str(sources[0]), "more_datasets": [str(sources[1])]}
    run = Run.load(train(tiny_config(**data, output_dir=str(tmp_path / "run"), max_steps=2)))
    programs, functions = (
        Detector(run).encode([code]) for code in ("print(input() * 3 + 1)", "def f(a): return a.g3(a + 1)")
    )
    assert run.calibration.function_search_threshold >= run.calibration.threshold
    assert scoring.search_threshold(run, functions) == run.calibration.function_search_threshold
    assert scoring.search_threshold(run, programs) == run.calibration.search_threshold


def test_the_log_has_both_rates_and_each_part_alone(tiny_run):
    first, *_, last = Run.load(tiny_run).log()
    assert first["learning_rate"] > 0 and first["matrix_learning_rate"] > 0
    assert len({last[f"{name}_map_at_r"] for name in ("validation", "encoder", "lexical")}) == 3


def test_long_snippets_are_dropped_from_training_alone(tiny_config):
    config = tiny_config(code_length=96, drop_long_snippets=True)
    prepared = prepare_data(config)
    training, too_long = TrainingSet(prepared), prepared.features.too_long
    assert training.dropped == too_long[prepared.corpus.splits["train"].snippets].sum() > 0
    assert not too_long[next(training.problem_batches(np.random.default_rng(0), 32, 4)).snippets].any()
    assert too_long[prepared.corpus.splits["validation"].snippets].any()


@pytest.mark.parametrize("kind", ["contrastive", "pair"])
def test_both_objectives_train_from_labelled_pairs_alone(tiny_config, tmp_path, kind):
    corpus = prepare_data(tiny_config(objective="pair")).corpus
    for name, split in corpus.splits.items():
        left, right = (corpus.snippets["code"].take(side).to_pylist() for side in split.pairs.T[:2])
        rows = [
            {"code1": a, "code2": b, "label": int(y)} for a, b, y in zip(left, right, split.pairs[:, 2], strict=True)
        ]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run = Run.load(
        train(tiny_config(dataset_name=str(tmp_path), objective=kind, max_steps=40, output_dir=str(tmp_path / ".run")))
    )
    curve = losses(run.folder)
    assert np.mean(curve[-10:]) < np.mean(curve[:10])


def test_other_data_with_as_many_snippets_gets_its_own_features(tiny_config, tmp_path):
    table, ids = prepare_data(tiny_config()).corpus.snippets, []
    for ending in ("", "\nprint(0)"):
        codes = [code + ending for code in table["code"].to_pylist()]
        pq.write_table(table.set_column(table.column_names.index("code"), "code", [codes]), tmp_path / "data.parquet")
        ids.append(
            ragged.flat(
                prepare_data(tiny_config(dataset_name=str(tmp_path / "data.parquet"))).features.documents[
                    schema.INPUT_IDS
                ]
            )
        )
    assert len(ids[1]) > len(ids[0])


def test_training_from_an_export_alone_gives_the_same_model(tiny_config, tiny_run, tmp_path, capsys):
    flags = ["--preset", "demo", "--cache_dir", str(tmp_path / "cache"), "--export", str(tmp_path / "rows")]
    assert preprocess.main([*flags, "--export_structure"]) == 0
    assert json.loads(capsys.readouterr().out)["packing"]["train"]["documents"] == 168
    run = train(tiny_config(dataset_name=str(tmp_path / "rows"), output_dir=str(tmp_path / "run")))
    np.testing.assert_allclose(embed(run), embed(tiny_run), atol=1e-3 if torch.cuda.is_available() else 0)
    with pytest.raises(InputError, match="already split and packed, with --num_folds 0"):
        prepare_data(tiny_config(dataset_name=str(tmp_path / "rows"), num_folds=5))


def test_a_run_never_validates_or_tests_on_what_the_run_it_started_from_learned(
    tiny_config, tiny_run, tmp_path, capsys
):
    train(tiny_config(model_name_or_path=str(tiny_run), data_seed=1, max_steps=1, output_dir=str(tmp_path)))
    parent, child = Run.load(tiny_run).seen_keys(), Run.load(tmp_path).seen_keys()
    assert len(child["validation"]) and not set(child["validation"]) & set(parent["train"])
    evaluate.main(["--run", str(tmp_path)])
    assert "overlap what was trained or tuned on" in "".join(capsys.readouterr())


def test_an_overflow_in_fp16_makes_both_optimizers_skip_the_step(tiny_config):
    config = tiny_config(precision="fp32")
    module = first_step(config)
    optimizer, before = Optimizer(module), deepcopy(module.state_dict())
    optimizer.scaler = torch.GradScaler(module.runtime.device.type)
    overflow = module.network.encoder.layers[0].qkv.weight.register_hook(lambda gradient: gradient * torch.nan)
    optimizer.step(first_loss(module), 1.0)
    torch.testing.assert_close(module.state_dict(), before, atol=0, rtol=0)
    overflow.remove()
    optimizer.step(first_loss(module), 1.0)
    assert not any(torch.equal(value, before[name]) for name, value in module.state_dict().items())


def test_word_vectors_extend_the_vocabulary_and_start_its_embeddings(tiny_config, tmp_path):
    (tmp_path / "glove.txt").write_text("print 1 0 0\nzebra 2 0 0\ninput 0 1 0\n")
    config = tiny_config(tokenizer="word", glove_path=str(tmp_path / "glove.txt"))
    tokenizer = prepare_data(config).tokenizer
    rows = first_network(config, tokenizer).encoder.words[
        [tokenizer.backend.token_to_id(word) for word in ("print", "zebra", "input")]
    ]
    torch.testing.assert_close(2 * rows[0], rows[1])
    assert abs(rows[0] @ rows[2]) < 1e-6


def test_many_pairs_score_as_few_do(tiny_run):
    embedder, vectors = Run.load(tiny_run).embedder, np.random.default_rng(0).normal(size=(50, 8)).astype(np.float32)
    pairs = np.random.default_rng(1).integers(50, size=(500, 2))
    np.testing.assert_allclose(
        embedder.similarity.of_pairs(vectors, pairs)[:5], embedder.similarity.of_pairs(vectors, pairs[:5]), atol=1e-5
    )


def test_a_427_kb_snippet_is_scored_in_passes_of_bounded_size(tiny_run):
    embedder, slots = Run.load(tiny_run).embedder, []
    embedder.network.register_forward_pre_hook(lambda _, inputs: slots.append(inputs[0].input_ids.numel()))
    code = "".join(f"value_{n % 97} = value_{n % 89} + {n:06}\n" for n in range(15_000))
    assert len(code) > 427_000
    assert 0.1 < np.linalg.norm(embedder.embed(embedder.parse([code], ["python"]))) < 1.0001
    assert sum(slots) > 200_000 and max(slots) <= (65_536 if embedder.runtime.on_gpu else 2700)
