import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.feature_extraction.text import TfidfVectorizer

from clonegraph.evaluation import bootstrap as bootstrap_module
from clonegraph.evaluation import tfidf
from clonegraph.evaluation.assessment import hard_pairs
from clonegraph.evaluation.bootstrap import Bootstrap
from clonegraph.evaluation.measures import calibration_error, measure, tally


def scikit_learn_measures(labels, scores, cut, weights=None):
    flagged, by = scores >= cut, {"sample_weight": weights}
    false, true, _ = sk.roc_curve(labels, scores, drop_intermediate=False, **by)
    return {
        "accuracy": sk.accuracy_score(labels, flagged, **by),
        "precision": sk.precision_score(labels, flagged, zero_division=0, **by),
        "recall": sk.recall_score(labels, flagged, **by),
        "f1": sk.f1_score(labels, flagged, **by),
        "false_positive_rate": 1 - sk.recall_score(labels, flagged, pos_label=0, **by),
        "roc_auc": sk.roc_auc_score(labels, scores, **by),
        "average_precision": sk.average_precision_score(labels, scores, **by),
        "recall_at_fpr_0.01": true[false <= 0.01].max(),
        "recall_at_fpr_0.001": true[false <= 0.001].max(),
    }


def simulate(random, problems=20, solutions=10, count=3000):
    """Balanced pairs whose scores depend on their problems, as real ones do."""
    groups = np.repeat(np.arange(problems), solutions)
    labels, left = np.arange(count) % 2, random.integers(len(groups), size=count)
    other = (groups[left] + (1 - labels) * random.integers(1, problems, count)) % problems
    right = other * solutions + (left + random.integers(1, solutions, count)) % solutions
    ease, pull = random.normal(0, 0.6, (2, problems))
    scores = np.where(labels, 2 + ease[other], (pull[other] + pull[groups[left]]) / 2) + random.normal(size=count)
    return groups, np.column_stack([left, right, labels]), scores


def as_parsed(token_lists):
    return pa.table({"tokens": token_lists, "variables": [[0] * len(tokens) for tokens in token_lists]})


def estimate(units, pairs, scores, cut=1.0):
    return Bootstrap(units, 0).measures(tally(scores, pairs[:, 2], cut), pairs, scores, cut)


@pytest.mark.parametrize(("decimals", "cut"), [(9, 0.5), (1, 0.5), (0, 1.0), (1, 99.0)])
def test_measures_equal_scikit_learn_with_and_without_ties(decimals, cut):
    random = np.random.default_rng(decimals)
    labels = (random.random(4000) < 0.3).astype(int)
    scores = (1.5 * labels + random.normal(size=4000)).round(decimals)
    counted = tally(scores, labels, cut)
    assert {k: float(v) for k, v in measure(counted).items()} == pytest.approx(
        scikit_learn_measures(labels, scores, cut)
    )
    assert counted.confusion_matrix() == sk.confusion_matrix(labels, scores >= cut).tolist()


def test_a_false_positive_rate_that_too_few_pairs_cannot_show_has_no_figure():
    labels = np.arange(400) % 2
    measures = measure(tally(labels * 1.0, labels, 0.5))
    assert measures["recall_at_fpr_0.01"] == 1
    assert np.isnan(measures["recall_at_fpr_0.001"])


def test_calibration_error_equals_scikit_learns_curve():
    random = np.random.default_rng(0)
    stated = random.beta(0.5, 0.5, 2000)
    labels = (random.random(2000) < stated**2).astype(int)
    observed, mean = calibration_curve(labels, stated, n_bins=10)
    expected = np.average(abs(observed - mean), weights=np.histogram(stated, 10, (0, 1))[0])
    assert calibration_error(stated, labels) == pytest.approx(expected)


def test_shuffled_labels_give_chance():
    random = np.random.default_rng(0)
    groups, pairs, scores = simulate(random, count=20_000)
    pairs[:, 2] = random.permutation(pairs[:, 2])
    estimates = estimate(groups, pairs, scores)
    for name in ("accuracy", "roc_auc", "average_precision"):
        assert estimates[name].value == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("by_problem", [True, False])
def test_each_resample_equals_scikit_learn_on_weighted_pairs(by_problem):
    groups, pairs, scores = simulate(np.random.default_rng(1))
    units, labels = groups if by_problem else np.arange(len(groups)), pairs[:, 2]
    estimates = estimate(units, pairs, scores)
    for resample, drawn in enumerate(Bootstrap(units, 0).times_drawn.T[:3].astype(float)):
        weights = np.array([drawn[a] if a == b else drawn[a] * drawn[b] for a, b in units[pairs[:, :2]]])
        weights /= np.bincount(labels, weights)[labels]
        expected = scikit_learn_measures(labels, scores, 1.0, weights)
        for name, tolerance in {"f1": 1e-6, "accuracy": 1e-6, "roc_auc": 1e-3, "average_precision": 2e-3}.items():
            assert estimates[name].resampled[resample] == pytest.approx(expected[name], abs=tolerance)


def test_intervals_cover_the_figure_that_endless_problems_would_give(monkeypatch):
    monkeypatch.setattr(bootstrap_module, "RESAMPLES", 200)
    random = np.random.default_rng(2)
    _, pairs, scores = simulate(random, problems=50_000, count=400_000)
    truth = float(measure(tally(scores, pairs[:, 2], 1.0))["f1"])
    intervals = [estimate(*simulate(random, problems=30))["f1"].interval() for _ in range(100)]
    assert 88 <= sum(low <= truth <= high for low, high in intervals) <= 99


def test_a_paired_difference_shows_a_gain_that_separate_intervals_hide():
    groups, pairs, scores = simulate(np.random.default_rng(3))
    worse, better = (estimate(groups, pairs, scores + gain * pairs[:, 2])["f1"] for gain in (0, 0.1))
    assert better.interval()[0] < worse.interval()[1]
    assert (better - worse).interval()[0] > 0


def test_a_resampled_mean_weights_snippets_by_their_problem_and_skips_nan():
    units, values = np.array([0, 0, 1, 1, 2]), np.array([1.0, 0.5, 0.0, np.nan, 0.25])
    bootstrap = Bootstrap(units, 0)
    mean, known = bootstrap.mean(values), [0, 1, 2, 4]
    expected = [np.average(values[known], weights=drawn[units[known]]) for drawn in bootstrap.times_drawn.T]
    assert mean.value == pytest.approx(np.nanmean(values))
    np.testing.assert_allclose(mean.resampled, expected)


def test_hard_pairs_are_close_non_clones_and_distant_clones():
    assert hard_pairs(np.arange(40) % 2, np.arange(40.0)).tolist() == [38, 36, 1, 3]


@pytest.mark.parametrize("seed", range(3))
def test_tfidf_equals_scikit_learn_fitted_on_train_alone(seed, monkeypatch):
    monkeypatch.setattr(tfidf, "TOKENS_AT_ONCE", 200)
    random = np.random.default_rng(seed)
    train, test = (
        [[f"t{token}" for token in random.integers(kinds, size=random.integers(25))] for _ in range(60)]
        for kinds in (6, 8)
    )
    plain = TfidfVectorizer(ngram_range=(1, 3), min_df=2, sublinear_tf=True).fit(map(" ".join, train))
    expected = plain.transform(map(" ".join, test))
    ours = tfidf.tfidf_vectors(tfidf.token_ngrams, as_parsed(train), as_parsed(test), fewest=2)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (expected @ expected.T).toarray(), atol=1e-6)


def test_word_tfidf_splits_names_and_keeps_words_that_training_never_saw():
    train = {"maxCount += 1 ;": "max count += 1", "( HTTPServer )": "http server", "max_é2": "max é 2"}
    test = {"MAX_COUNT = parseURL": "max count = parse url", "parse_url ( max , max )": "parse url max max", ";": ""}
    vocabulary = sorted(set(" ".join(test.values()).split()))
    plain = TfidfVectorizer(analyzer=str.split, vocabulary=vocabulary, sublinear_tf=True).fit(train.values())
    expected = plain.transform(test.values())
    ours = tfidf.tfidf_vectors(tfidf.words, *(as_parsed([text.split() for text in each]) for each in (train, test)), 0)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (expected @ expected.T).toarray(), atol=1e-6)


def test_two_problems_give_no_interval_rather_than_one_of_no_width():
    pairs, scores = np.array([[0, 1, 1], [2, 3, 1], [0, 2, 0], [1, 3, 0]]), np.array([0.9, 0.4, 0.6, 0.1])
    estimates = Bootstrap(np.array([0, 0, 1, 1]), 0).measures(tally(scores, pairs[:, 2], 0.5), pairs, scores, 0.5)
    assert (estimates["f1"].value, estimates["f1"].interval()) == (0.5, None)
