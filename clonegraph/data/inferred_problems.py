"""Problems for a pair table that names none: snippets that clone pairs link, and linked groups that are alike."""

from bisect import bisect_left

import numpy as np
import pyarrow as pa
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from clonegraph.data.arrow import numbers
from clonegraph.data.sketches import distinct_ngrams

DIMENSIONS = 128
SHRINKAGE = 0.3
SMOOTHING_STEPS = 3
MOST_FITTED = 5000  # snippets for the SVD, and groups for the linkage, which is quadratic
FEWEST_PROBLEMS, MOST_PROBLEMS = 6, 50  # where non-clones are picked to look alike, no number keeps them apart
# Two problems taken for one cost nothing, while one cut in two leaks, so a few non-clones may fall within a problem.
NON_CLONES_WITHIN = 0.02


def infer_problems(pairs: np.ndarray, parsed: pa.Table) -> np.ndarray:
    """[4, snippets]: units to deal by, best first: problems, what any pairs link, what clones link, and programs."""
    used = np.flatnonzero(np.bincount(pairs[:, :2].ravel()))
    _, first, numbered = np.unique(numbers(parsed["copy_key"])[used], return_index=True, return_inverse=True)
    program = np.zeros(len(parsed), np.int64)  # one program can have several ids
    program[used] = numbered
    clones, non_clones = (program[pairs[pairs[:, 2] == label, :2]] for label in (1, 0))

    def linked(links: np.ndarray) -> np.ndarray:
        graph = coo_array((np.ones(len(links), bool), links.T), shape=(len(first), len(first)))
        return np.asarray(connected_components(graph, directed=False)[1])

    group = linked(clones)
    is_tangled = np.bincount(group).max() * 2 > len(group)  # a few wrong labels can chain every problem together
    start = np.arange(len(first)) if is_tangled else group
    problem = np.arange(start.max() + 1)
    if len(problem) > FEWEST_PROBLEMS and len(clones) and len(non_clones):
        vectors = _vectors(parsed.select(["tokens", "variables"]).take(used[first]), clones)
        if is_tangled:  # each program starts alone, and draws near to its clones
            links = csr_array((np.ones(len(clones)), clones.T), shape=(len(first), len(first)))
            for _ in range(SMOOTHING_STEPS):
                vectors = normalize(vectors + (links + links.T) @ vectors)
        problem = _merge(_sums(vectors, start), np.bincount(start), start[non_clones])
    return np.stack([problem[start], linked(program[pairs[:, :2]]), group, np.arange(len(first))])[:, program]


def _vectors(parsed: pa.Table, clones: np.ndarray) -> np.ndarray:
    """Latent semantic analysis of n-grams, with the directions in which clones differ scaled down."""
    rows, hashes = distinct_ngrams(parsed)
    _, columns, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    tfidf = csr_array((np.log1p(len(parsed) / counts[columns]), (rows, columns)), (len(parsed), len(counts)))
    if np.count_nonzero(counts > 1) < 2:
        return np.ones((len(parsed), 1))
    tfidf = normalize(tfidf[:, counts > 1])
    axes = randomized_svd(_spread(tfidf), DIMENSIONS, n_iter=3, random_state=0)[2]
    vectors = normalize(tfidf @ axes.T)
    differences = vectors[_spread(clones)[:, 0]] - vectors[_spread(clones)[:, 1]]
    variances, directions = np.linalg.eigh(differences.T @ differences)
    whitened = (vectors - vectors.mean(axis=0)) @ directions / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-9)
    return np.asarray(normalize(whitened))


def _merge(sums: np.ndarray, sizes: np.ndarray, non_clones: np.ndarray) -> np.ndarray:
    """Each group's problem. Groups merge by average linkage for as long as the listed non-clones stay apart."""
    fitted = np.argsort(-sizes, kind="stable")[:MOST_FITTED]
    directions = normalize(sums[fitted])
    tree = linkage(
        (1 - directions @ directions.T)[np.triu(np.ones((len(fitted),) * 2, bool), 1)].clip(min=0), "average"
    )
    non_clones = non_clones[non_clones[:, 0] != non_clones[:, 1]]

    def cut(problems: int) -> np.ndarray:
        centres = normalize(_sums(sums[fitted], fcluster(tree, problems, "maxclust") - 1))
        return np.concatenate([(block @ centres.T).argmax(axis=1) for block in np.array_split(sums, 16)])

    def keeps_apart(problems: int) -> bool:
        return int(np.equal(*cut(problems)[non_clones].T).sum()) <= NON_CLONES_WITHIN * len(non_clones)

    return cut(bisect_left(range(min(len(fitted), MOST_PROBLEMS)), True, lo=FEWEST_PROBLEMS, key=keeps_apart))


def _sums(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.asarray(csr_array((np.ones(len(labels)), (labels, np.arange(len(labels))))) @ vectors)


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[:: rows.shape[0] // MOST_FITTED + 1]
