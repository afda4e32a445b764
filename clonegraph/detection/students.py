"""Compare a class's submissions as wholes, however each is split into files."""

from collections import defaultdict

import numpy as np

from clonegraph.detection.clusters import find_clusters
from clonegraph.detection.files import Snippet
from clonegraph.detection.findings import Findings, Standing, note_on_selves
from clonegraph.detection.index import Index
from clonegraph.detection.matches import Evidence, judge_sides
from clonegraph.detection.overlap import Overlaps
from clonegraph.detection.snippets import Text
from clonegraph.errors import InputError

SPREAD_STEPS = 50
ROWS_AT_ONCE = 256
FILE_RUNS = 100  # the rare runs that a file needs to be evidence by itself
FILE_CUTOFF = 0.8  # among many pairs of files some are alike by chance
RARE_SHARE = 0.25  # of the class


def compare_students(left: Index, right: Index, threshold: float | None) -> Findings:
    """Every pair of submissions within one class, or across two."""
    ours = _submissions(left)
    students = ours if left is right else ours + _submissions(right)
    if len(students) < 2:
        unread = "".join(f"; {name}: {why}" for name, why in left.unread.items())
        advice = ". If that one holds the class, leave out what lies beside it with --exclude" * bool(unread)
        raise InputError(
            f"--by submission needs two submissions, and only {students[0][0].snippet.submission} has code"
            f"{unread}{advice}"
        )
    overlap, overlaps, usual_cutoff = _overlaps(students)
    threshold = usual_cutoff if threshold is None else threshold

    is_compared = np.triu(np.ones(overlap.shape, bool), 1)
    notes = []
    if left is not right:
        is_compared[len(ours) :], is_compared[:, : len(ours)] = False, False
        # The same files with the same text are one submission that both places hold.
        contents = [hash(frozenset((text.snippet.origin, text.snippet.code) for text in each)) for each in students]
        if (is_itself := is_compared & np.equal.outer(contents, contents)).any():
            is_compared &= ~is_itself
            name = students[np.argwhere(is_itself)[0, 0]][0].snippet.submission
            notes.append(note_on_selves(int(is_itself.sum()), name))
    pairs = np.argwhere(is_compared & (overlap >= threshold))
    pairs = pairs[np.argsort(-overlap[*pairs.T], kind="stable")]

    wholes = [Snippet("", texts[0].snippet.language, texts[0].snippet.submission) for texts in students]
    values = zip(pairs.tolist(), overlap[*pairs.T].tolist(), overlaps.plain(pairs).tolist(), strict=True)
    matches = [
        judge_sides(
            wholes[a], wholes[b], (students[a], students[b]), Evidence(each, plain, each >= usual_cutoff, False)
        )
        for (a, b), each, plain in values
    ]
    matches.sort(key=lambda match: not match.identical)
    clusters = find_clusters(pairs, np.zeros(len(pairs), bool), lambda some: overlap[*some.T] >= threshold)
    rivals = np.where(is_compared | is_compared.T, overlap, -1)[: len(ours)]
    standings = [
        Standing(wholes[row].path, wholes[other].path, float(rivals[row, other]))
        for row, other in enumerate(rivals.argmax(axis=1).tolist())
        if rivals[row, other] >= 0
    ]
    return Findings(
        matches=matches,
        clusters=[[wholes[row] for row in cluster] for cluster in clusters],
        searched=len(students),
        compared=int(is_compared.sum()),
        scope=left.scope,
        rank_by="overlap",
        threshold=threshold,
        notes=notes,
        standings=sorted(standings, key=lambda each: (-each.overlap, sorted(each[:2]))),
        spread=np.histogram(overlap[is_compared], SPREAD_STEPS, (0, 1))[0],
    )


def _submissions(index: Index) -> list[list[Text]]:
    texts = defaultdict(list)
    for row, snippet in enumerate(index.snippets):
        texts[snippet.submission].append(index.text(row))
    return list(texts.values())


def _overlaps(students: list[list[Text]]) -> tuple[np.ndarray, Overlaps, float]:
    """The overlap of every pair, and the cutoff that suits this class.

    One copied file is lost in a large submission, so a file that stands out by itself gives the pair its own overlap.
    """
    count = len(students)
    files = [(owner, text.profile) for owner, texts in enumerate(students) if len(texts) > 1 for text in texts]
    rows = [[text.profile for text in texts] for texts in students] + [[profile] for _, profile in files]
    owners = np.array([*range(count), *(owner for owner, _ in files)])
    families = np.array([hash(frozenset(profile.renamed_key for profile in row)) for row in rows[:count]])
    distinct = np.unique(families, return_index=True)[1]
    overlaps = Overlaps(rows, np.isin(np.arange(len(rows)), distinct))
    cutoff = overlaps.cutoff(distinct)

    wholes = np.arange(count)
    blocks = np.array_split(wholes, count // ROWS_AT_ONCE + 1)
    overlap = np.concatenate([overlaps.matrix(block, wholes) for block in blocks])
    overlap[np.equal.outer(families, families)] = 1
    telling = np.flatnonzero(overlaps.rare_runs(max(2, RARE_SHARE * len(distinct))) >= FILE_RUNS)
    for pairs, values in overlaps.above(telling[telling >= count], telling, max(cutoff, FILE_CUTOFF)):
        np.maximum.at(overlap, tuple(owners[pairs].T), values)
    return np.maximum(overlap, overlap.T), overlaps, cutoff
