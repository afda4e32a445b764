"""The lexical part: its terms, its table, and what it is trained on."""

import signal
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch

from clonegraph.features import terms
from clonegraph.features.prepared import prepare_data
from clonegraph.metrics import average_precisions_at_r
from clonegraph.source.parsing import analyse_all
from clonegraph.training import lexical_training, setup
from clonegraph.training.schedule import Schedule
from clonegraph.training.training_set import TrainingSet
from train import train


@pytest.fixture(scope="module")
def training(tiny_config):
    config = tiny_config()
    return TrainingSet(prepare_data(config))


@pytest.fixture(scope="module")
def trained(training):
    return lexical_training.train_lexical_model(training)


def terms_of(parsed, version=terms.TERMS_VERSION):
    return [
        own.tolist()
        for found, counts in terms.find_terms(parsed, version)
        for own in np.split(found, counts.cumsum()[:-1])
    ]


def plain_terms(tokens, variables):
    tokens = [token.replace("'", '"') for token in tokens]
    nameless = [None if is_name else token for token, is_name in zip(tokens, variables, strict=True)]
    telling = [token for token in nameless if token and token not in list("(),:.=;{}")]
    streams = ((nameless, (1, 2, 3)), ([token.lower() for token in tokens], (1, 2)), (telling, (2,)))
    return {
        (kind, *stream[at : at + size])
        for kind, (stream, sizes) in enumerate(streams)
        for size in sizes
        for at in range(len(stream) - size + 1)
    }


def test_snippets_share_the_terms_that_plain_sets_share(training):
    parsed = training.data.parsed.slice(0, 12)
    plain = [plain_terms(row["tokens"], row["variables"]) for row in parsed.to_pylist()]
    hashed = list(map(set, terms_of(parsed, version=1)))
    differences = [
        len(a & b) - len(c & d) for a, c in zip(plain, hashed, strict=True) for b, d in zip(plain, hashed, strict=True)
    ]
    assert np.abs(differences).max() <= 1 and np.count_nonzero(differences) < 10  # hashes do collide, rarely


def test_the_hashes_that_stored_runs_depend_on_stay_as_they_are():
    parsed = analyse_all(["import os\nN = input('a') + input(1)"], ["python"])
    assert [np.sum(terms_of(parsed, version)) for version in (2, 3)] == [135951470, 161880757]
    assert terms_of(analyse_all(["N = 1"], ["python"]), version=1) == [
        [1571392, 1811600, 2455966, 2634515, 2803111, 3053427, 3145006, 3345601, 4015696, 4111970, 4130596]
    ]


def test_a_vector_is_the_sum_of_the_known_terms_in_any_block(training, trained):
    codes = ["", *training.data.corpus.snippets["code"].to_pylist() * 3, "never_seen_before"]
    parsed, table = analyse_all(codes, ["python"] * len(codes)), trained.table
    assert len(parsed) > terms.BLOCK
    vectors = table(parsed)[0]
    for row in (0, 1, terms.BLOCK - 1, terms.BLOCK, len(parsed) - 1):
        (own,) = terms_of(parsed.slice(row, 1))
        torch.testing.assert_close(vectors[row], table.vectors[np.isin(table.terms, own)].sum(0))


def test_a_port_to_another_language_shares_stems():
    parsed = analyse_all(["int maxLength = 0;", "max_len := 0"], ["java", "go"])
    (old, old_port), (new, new_port) = (map(set, terms_of(parsed, version)) for version in (2, 3))
    assert new - old == new_port - old_port and len(new - old) == 7  # max, len, = and 0, and each with the next


def test_the_gradients_of_the_used_rows_are_those_of_autograd(trained):
    rows, counts = np.array([7, 2, 7, 0, 9, 2], np.int32), np.array([2, 0, 4])
    table = replace(trained.table, vectors=trained.table.vectors[:12].clone().requires_grad_())
    of_sums = torch.randn(3, trained.size)
    table.add_up(rows, counts).backward(of_sums)
    used, gradients = lexical_training.term_gradients(rows, counts, of_sums)
    assert used.tolist() == [0, 2, 7, 9]
    torch.testing.assert_close(gradients, table.vectors.grad[used])


def test_snippets_with_no_known_term_are_not_alike(trained):
    assert not trained(analyse_all(["918273645"], ["python"]).append_column("language", [["python"]]))[0].any()


def test_training_ranks_clones_better_than_the_random_start(training, trained, monkeypatch):
    def ranking(table):
        vectors = torch.nn.functional.normalize(table(training.data.parsed.take(training.snippets))[0]).numpy()
        return average_precisions_at_r(
            lambda a, b: a @ b.T, vectors, training.data.corpus.groups[training.snippets]
        ).mean()

    monkeypatch.setattr(lexical_training, "LEARNING_RATE", 0.0)
    assert ranking(trained.table) > 0.9 > 0.5 > ranking(lexical_training.train_lexical_model(training).table)


def test_held_out_code_has_no_effect_on_it(training, trained):
    prepared = training.data
    rows = np.full(len(prepared.parsed), training.snippets[0])
    rows[training.snippets] = training.snippets
    other = lexical_training.train_lexical_model(TrainingSet(replace(prepared, parsed=prepared.parsed.take(rows))))
    assert torch.equal(other(prepared.parsed)[0], trained(prepared.parsed)[0])
    assert torch.equal(other.hubness.moments, trained.hubness.moments)


def test_its_time_comes_out_of_the_budget(tiny_config):
    config = tiny_config(max_steps=None, max_minutes=1.0)
    assert [Schedule.of(config, 10, spent).seconds for spent in (0, 10, 100)] == [60, 50, 30]


def test_resuming_keeps_the_budget_however_long_it_takes_again(tiny_config, tmp_path, monkeypatch):
    config, spent, plan = tiny_config(output_dir=str(tmp_path), resume=True), [], Schedule.of
    monkeypatch.setattr(Schedule, "of", lambda *given: spent.extend(given[2:]) or plan(*given))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(setup, "stop_requests", lambda: nullcontext([signal.SIGTERM]))
        train(config)
    train(config)
    assert spent[0] == spent[1] > 0


def test_a_token_that_occurs_more_often_adds_terms():
    twice, more = (set(*terms_of(analyse_all(["f(1)\n" * count], ["python"]))) for count in (2, 6))
    assert twice < more


@pytest.mark.parametrize(
    ("language", "template", "program"),
    [
        (
            "python",
            "import os\nMOD = 7\ndef a(x): return b(x)\ndef b(x): return MOD\n",
            "def c(): return 1\nprint(input(c()))",
        ),
        (
            "cpp",
            "#include <map>\ntypedef long ll;\nll a(ll x) { return x; }\n",
            "int n;\nint main() { std::cin >> n; }",
        ),
    ],
)
def test_a_template_that_a_whole_program_never_uses_adds_no_terms(language, template, program):
    with_template, without = terms_of(analyse_all([template + program, program], [language] * 2))
    assert with_template == without


@pytest.mark.parametrize(
    "code",
    [
        "def load(input): return f'{input}'",
        "@cache\ndef a(input): return input\ndef b(): return 1",
        "def unused(x): return x\nprint(1)",
        "def ask(): return input()\nlimit = 3\nlog = make()",
        "def a(): return b()\ndef b(): return 1\nk = 2\nn = int(input())\nprint(a(), f'{k}')",
    ],
)
def test_a_library_and_all_that_a_program_reaches_are_kept(code):
    assert analyse_all([code], ["python"])["unused"].to_pylist() == [[]]
