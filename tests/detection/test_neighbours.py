import tracemalloc

import numpy as np
import pytest

from clonegraph.detection import neighbours
from clonegraph.detection.neighbours import nearest


def clustered(count, size=24, seed=0, clusters=12, spread=0.5):
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(0).standard_normal((clusters, size))
    vectors = centres[random.integers(clusters, size=count)] + spread * random.standard_normal((count, size))
    vectors *= random.uniform(0.9, 1, (count, 1)) / np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors.astype(np.float32)


def plain(scores, cutoff, limit, groups):
    pairs, capped = [], []
    for row, values in enumerate(scores):
        matches = [at for at in np.argsort(-values) if values[at] >= cutoff and groups[0][row] != groups[1][at]]
        pairs += [[row, other] for other in matches[:limit]]
        capped += [row] if len(matches) > limit else []
    return np.array(pairs, int).reshape(-1, 2), capped


def assert_same(found, scores, cutoff, limit, groups):
    """Rounding may exchange two near ties, so the partners are checked through their scores."""
    pairs, capped = plain(scores, cutoff, limit, groups)
    rows, others = found.pairs.T
    assert rows.tolist() == pairs[:, 0].tolist() and found.capped.tolist() == capped
    assert len(np.unique(found.pairs, axis=0)) == len(pairs) and (groups[0][rows] != groups[1][others]).all()
    np.testing.assert_allclose(scores[rows, others], scores[tuple(pairs.T)], atol=1e-6)
    np.testing.assert_allclose(found.scores, scores[rows, others], atol=1e-6)


@pytest.fixture(params=["fp32", "bf16"])
def small_tiles(request, monkeypatch):
    monkeypatch.setattr(neighbours, "TILE", 64)
    monkeypatch.setattr(neighbours, "POOL_SLACK", 200)
    monkeypatch.setattr(neighbours, "SPARSE", 16)
    monkeypatch.setattr(neighbours, "BF16_FROM_PAIRS", 1)
    monkeypatch.setattr(neighbours, "has_bf16", lambda: request.param == "bf16")


@pytest.mark.parametrize("seed", range(24))
def test_tiles_and_filters_give_what_the_plain_search_gives(small_tiles, seed):
    random = np.random.default_rng(seed)
    shape = {"clusters": random.choice([1, 4, 30]), "spread": random.choice([0.02, 0.5, 2])}
    left, within = clustered(random.integers(1, 300), seed=seed, **shape), seed % 2
    right = left if within else clustered(random.integers(1, 300), seed=seed + 100, **shape)
    cutoff, limit = random.choice([-np.inf, -0.1, 0.1, 0.6, 0.85]), random.choice([1, 3, 10, 1000])
    groups = (np.arange(len(left)), np.arange(len(right)) + (0 if within else len(left)))
    if grouped := seed % 3 == 0:
        groups = (groups[0] % 3, groups[1] % 3)
    found = nearest(left, None if within else right, cutoff=cutoff, limit=limit, groups=groups if grouped else None)
    assert found.exact
    assert_same(found, left @ right.T, cutoff, limit, groups)


def test_equal_vectors_fill_the_limit_and_are_said_to_be_capped(small_tiles):
    vectors, ids = np.repeat(clustered(2), [200, 6], axis=0), np.arange(206)
    assert_same(nearest(vectors, cutoff=0.8, limit=5), vectors @ vectors.T, 0.8, 5, (ids, ids))


def test_a_pair_head_is_always_searched_exactly_and_in_both_directions(small_tiles, monkeypatch):
    monkeypatch.setattr(neighbours, "APPROXIMATE_FROM_PAIRS", 1)
    monkeypatch.setattr(neighbours, "APPROXIMATE_FROM_ROWS", 1)

    def head(left, right):
        return left[:, :1] - np.abs(left[:, None] - right).mean(2)

    vectors, ids = clustered(150), np.arange(150)
    found = nearest(vectors, cutoff=-0.1, limit=4, matrix=head)
    assert found.exact
    assert_same(found, head(vectors, vectors), -0.1, 4, (ids, ids))


@pytest.mark.parametrize("sizes", [(0, 5), (5, 0), (0, 0)])
def test_no_vectors_give_no_matches(sizes):
    assert nearest(*map(clustered, sizes), cutoff=0, limit=3).pairs.shape == (0, 2)


def test_memory_stays_small_when_every_pair_passes(monkeypatch):
    monkeypatch.setattr(neighbours, "TILE", 256)
    monkeypatch.setattr(neighbours, "POOL_SLACK", 1000)
    vectors = clustered(4000)
    tracemalloc.start()
    found = nearest(vectors, cutoff=-1, limit=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found.capped) == 4000 and peak < 4000**2 // 2


@pytest.mark.parametrize(("clusters", "within", "exact"), [(150, True, False), (150, False, False), (1, True, True)])
def test_a_large_search_keeps_its_recall_and_is_exact_without_clusters(monkeypatch, clusters, within, exact):
    spread = 0.8 if clusters > 1 else 100
    left, right = (clustered(4000, 64, seed, clusters, spread) for seed in (1, 2))
    sides, ids = [left] if within else [left, right], np.arange(4000) // 2
    expected = nearest(*sides, cutoff=0.3, limit=10, groups=(ids, ids))
    monkeypatch.setattr(neighbours, "APPROXIMATE_FROM_PAIRS", 1)
    monkeypatch.setattr(neighbours, "APPROXIMATE_FROM_ROWS", 1)
    monkeypatch.setattr(neighbours, "PROBES_AT_ONCE", 20_000)
    found = nearest(*sides, cutoff=0.3, limit=10, groups=(ids, ids))
    rows, others = found.pairs.T
    assert found.exact == exact and (ids[rows] != ids[others]).all()
    assert np.isin(expected.pairs @ [4000, 1], found.pairs @ [4000, 1]).mean() >= 0.98
    assert np.isin(expected.capped, found.capped).mean() >= 0.98
    np.testing.assert_allclose(found.scores, np.vecdot(left[rows], sides[-1][others]), atol=1e-6)
