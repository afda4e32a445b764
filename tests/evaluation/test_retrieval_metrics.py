import numpy as np
import pytest
from sklearn.metrics import f1_score

from clonegraph import metrics
from clonegraph.metrics import average_precisions_at_r, best_threshold


def dot(a, b):
    return a @ b.T


def plain_average_precision(vectors, groups, query):
    others = [i for i in range(len(groups)) if i != query]
    ranked = sorted((-float(vectors[query] @ vectors[i]), groups[i] == groups[query]) for i in others)
    wanted = sum(right for _, right in ranked)
    found, total = 0, 0.0
    for rank, (_, right) in enumerate(ranked[:wanted], 1):
        found += right
        total += right * found / rank
    return total / wanted if wanted else np.nan


@pytest.mark.parametrize("seed", range(8))
def test_map_at_r_equals_a_plain_loop_with_ties_and_small_blocks(seed, monkeypatch):
    monkeypatch.setattr(metrics, "BLOCK_CELLS", 300)
    monkeypatch.setattr(metrics, "TILE", 16)
    monkeypatch.setattr(metrics, "FEWEST_IN_PILOT", 8 * seed + 1)
    random = np.random.default_rng(seed)
    groups = random.geometric(0.8 if seed % 2 else 0.2, 60)
    vectors = random.integers(-2, 3, (60, 4)).astype(np.float32)
    expected = [plain_average_precision(vectors, groups, query) for query in range(60)]
    np.testing.assert_allclose(average_precisions_at_r(dot, vectors, groups), expected)


@pytest.mark.parametrize("most_kept", [0, metrics.MOST_KEPT])
@pytest.mark.parametrize("share_of_candidates", [1, 0.4])
def test_the_filtered_ranking_equals_ranking_whole_rows(share_of_candidates, most_kept, monkeypatch):
    monkeypatch.setattr(metrics, "TILE", 128)
    monkeypatch.setattr(metrics, "MOST_KEPT", most_kept)
    random = np.random.default_rng(0)
    groups, is_candidate = random.geometric(0.05, 700), random.random(700) < share_of_candidates
    noise = random.normal(size=(700, 700)) - 2  # the floors lie on both sides of zero
    wrong = groups[:, None] != groups
    matrix = ((noise + noise.T) / 2 + ~wrong).astype(np.float32)
    ranking = metrics.Ranking(lambda rows, columns: matrix[np.ix_(rows, columns)], groups, is_candidate)
    for rows, columns in metrics.upper_tiles(700):
        ranking.add(rows, columns, matrix[np.ix_(rows, columns)])
    expected = metrics.ranked_precisions(matrix, ~wrong & ~np.eye(700, dtype=bool) & is_candidate, wrong & is_candidate)
    if most_kept:
        assert np.isfinite(ranking.precisions).sum() > 0.95 * np.isfinite(expected).sum()  # few need whole rows
    np.testing.assert_allclose(ranking.finish(), expected)


@pytest.mark.parametrize("value", [1.0, np.nan])
def test_a_collapsed_model_gets_no_credit_from_sorted_rows(value):
    groups = np.repeat(np.arange(4), 5)
    assert average_precisions_at_r(dot, np.full((20, 3), value), groups).max() == 0


def test_snippets_with_no_known_problem_are_not_queries():
    assert np.isnan(average_precisions_at_r(dot, np.eye(4), np.full(4, -1))).all()


@pytest.mark.parametrize("seed", range(4))
def test_best_threshold_is_the_best_of_all_cuts(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 2, 200)
    scores = (labels + random.normal(size=200)).round().astype(np.float32)
    threshold, f1 = best_threshold(scores, labels)
    assert f1 == pytest.approx(max(f1_score(labels, scores >= cut) for cut in set(scores)))
    assert f1 == pytest.approx(f1_score(labels, scores >= threshold))
