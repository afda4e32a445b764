"""Compare and search your own code, with a model or without."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clonegraph.cli import say
from clonegraph.detection import scoring
from clonegraph.detection.changes import read_changes
from clonegraph.detection.files import ReadOptions, Skipped, Snippet, read_file, read_sources
from clonegraph.detection.findings import Findings, Measure
from clonegraph.detection.index import DamagedIndex, Index, is_index
from clonegraph.detection.indexing import build_index, encode, updated, with_vectors
from clonegraph.detection.matches import Evidence, Match, judge
from clonegraph.detection.novelty import Novelty
from clonegraph.detection.overlap import Overlaps
from clonegraph.detection.repository import common_repository
from clonegraph.detection.search import CopySearch, ScoreSearch
from clonegraph.detection.snippets import MIN_TOKENS, Scope, Unit, read_texts, starter_hashes
from clonegraph.detection.students import compare_students
from clonegraph.detection.substance import SLIGHT
from clonegraph.errors import InputError
from clonegraph.source.languages import resolve_language

if TYPE_CHECKING:
    from clonegraph.runs import Run

Code = str | Path | Snippet  # a str is the code itself, and a Path is a file
Paths = str | Path | Sequence[str | Path]
Place = Paths | Index  # a file, a folder or an archive; several of them as one; or an index


class Detector:
    """Compares and searches code with the embedder and the calibration that evaluation uses.

    >>> detector = Detector.load("runs/my-run")
    >>> detector.compare("print(sum(range(10)))", Path("b.py")).score
    >>> Detector.load().search("class.zip", by="submission").matches
    """

    def __init__(self, run: Run | None = None, device: str = "auto") -> None:
        self.named_run, self.device = run, device

    @classmethod
    def load(cls, run: str | Path | None = None, device: str = "auto") -> Detector:
        """`run` is a run's folder, an export or a Hub id. Without it, one is looked for only if a model is needed."""
        return cls(None if run is None else _open_run(run, device), device)

    @cached_property
    def run(self) -> Run:
        return self.named_run or _open_run(None, self.device)

    def encode(self, codes: Code | Sequence[Code], language: str | None = None) -> np.ndarray:
        """A vector for each piece of code, [n, d]."""
        snippets = [_snippet(each, language) for each in ([codes] if isinstance(codes, Code) else codes)]
        embedder = self.run.embedder
        return embedder.embed(embedder.parse([s.code for s in snippets], [s.language for s in snippets]))

    def compare(self, a: Code, b: Code, language: str | None = None, starter: Paths = ()) -> Match:
        return self.compare_all([(a, b)], language, starter)[0]

    def compare_all(
        self,
        pairs: Sequence[tuple[Code, Code]],
        language: str | None = None,
        starter: Paths = (),
        threshold: float | None = None,
        encoding: str | None = None,
    ) -> list[Match]:
        """A verdict for each pair, in order. Each distinct snippet is encoded once."""
        if not pairs:
            return []
        sides = [_snippet(side, language, encoding) for pair in pairs for side in pair]
        row_of = {snippet: row for row, snippet in enumerate(dict.fromkeys(sides))}
        scope = Scope(starter=_read_starter(starter, ReadOptions(language, encoding)))
        texts = read_texts(list(row_of), scope, Skipped())
        rows = np.array([row_of[side] for side in sides]).reshape(-1, 2)

        vectors, calibration = encode(self.run, texts), self.run.calibration
        similarities = scoring.similarities(self.run, vectors, vectors, rows)
        scores = calibration.probability(similarities)
        passes = scores >= (calibration.threshold if threshold is None else threshold)
        distinct = np.unique([text.profile.renamed_key for text in texts], return_index=True)[1]
        overlaps = Overlaps([[text.profile] for text in texts], np.isin(np.arange(len(texts)), distinct))
        columns = overlaps.of_pairs(rows), overlaps.plain(rows), passes, np.ones(len(rows), bool), scores, similarities
        evidence = map(Evidence, *(column.tolist() for column in columns))
        return [judge(texts[a], texts[b], each) for (a, b), each in zip(rows.tolist(), evidence, strict=True)]

    def index(
        self,
        place: Paths,
        save_to: str | Path | None = None,
        *,
        by: Unit | None = None,
        min_tokens: int | None = None,
        starter: Paths = (),
        language: str | None = None,
        encoding: str | None = None,
        exclude: str | Sequence[str] = (),
        rank_by: Measure | None = None,
    ) -> Index:
        """Read and encode `place`. An index at `save_to` lends its settings, and keeps what came from elsewhere.

        With `rank_by="overlap"` the index is for finding copies, and no model is used.
        """
        paths = _paths(place)
        options = ReadOptions(language, encoding, _globs(exclude), root=common_repository(paths))
        previous = _previous(Path(save_to)) if save_to else None
        scope = _scope(previous.scope if previous else None, by, min_tokens, _read_starter(starter, options))
        index = _read(paths, scope, options)
        if not len(index):
            raise InputError(f"found nothing to index: skipped {index.skipped}")
        if previous:
            before, index = len(index), updated(previous, index, paths)
            if len(index) > before and not _agrees(previous.scope, scope):
                raise InputError(
                    f"{save_to} holds other places too, under other --by, --min_tokens or --starter settings"
                )
        if previous and previous.model and previous.scope.by == scope.by:
            if previous.model != self.run.fingerprint or not _agrees_on_starter(previous.scope, scope):
                say(f"{save_to} was made with another model or other starter code, so everything is encoded again")
                previous = None
            index = with_vectors(index, self.run, previous)
        elif _measure(rank_by or ("overlap" if previous and not previous.model else None), scope.by) == "score":
            index = with_vectors(index, self.run)
        if save_to:
            index.save(save_to)
        return index

    def search(
        self,
        place: Place,
        against: Place | None = None,
        *,
        by: Unit | None = None,
        min_tokens: int | None = None,
        starter: Paths = (),
        language: str | None = None,
        encoding: str | None = None,
        exclude: str | Sequence[str] = (),
        since: str | None = None,
        rank_by: Measure | None = None,
        threshold: float | None = None,
    ) -> Findings:
        """Ranked pairs and clusters within `place`, or between it and `against`."""
        places = [_open(each) for each in ([place] if against is None else [place, against])]
        stored = [each.scope for each in places if isinstance(each, Index)]
        root = common_repository(path for each in places if not isinstance(each, Index) for path in each)
        options = ReadOptions(language, encoding, _globs(exclude), root=root)
        by = by or ("block" if since and not stored else None)
        scope = _scope(stored[0] if stored else None, by, min_tokens, _read_starter(starter, options))
        if not all(_agrees(each, scope) for each in stored):
            raise InputError("the index was built with other --by, --min_tokens or --starter settings; build it again")
        if since and (isinstance(places[0], Index) or scope.by == "submission"):
            raise InputError("--since is for the files of a repository, not for a saved index or submissions")

        rank_by = _measure(rank_by or ("overlap" if since else None), scope.by)
        novelty = None
        notes: list[str] = []
        if since and not isinstance(places[0], Index):
            places[0], novelty, notes = _read_change(places[0], since, scope, options)
        sides = [each if isinstance(each, Index) else _read(each, scope, options) for each in places]
        if not all(map(len, sides)):
            findings = Findings([], [], sum(map(len, sides)), 0, scope, rank_by, threshold or 1.0)
        elif scope.by == "submission":
            findings = compare_students(sides[0], sides[-1], threshold)
        elif rank_by == "score":
            sides = list(map(self._encoded, sides))
            findings = ScoreSearch(sides[0], sides[-1], novelty, bool(root), threshold, self.run).find()
        else:
            findings = self._scored(CopySearch(sides[0], sides[-1], novelty, bool(root), threshold).find())
        return _with_account(findings, sides, notes)

    def _encoded(self, index: Index) -> Index:
        if not index.model:
            return with_vectors(index, self.run)
        if index.model != self.run.fingerprint:
            raise InputError("the index was made by another model; name that run, or build it again with --save_index")
        return index

    def _scored(self, findings: Findings) -> Findings:
        """Copies are found without a model. One that was asked for by name then scores the reported pairs."""
        if not (self.named_run and findings.matches):
            return findings
        vectors = encode(self.run, [side[0] for match in findings.matches for side in match.texts])
        values = scoring.similarities(self.run, vectors, vectors, np.arange(len(vectors)).reshape(-1, 2))
        scored = zip(findings.matches, self.run.calibration.probability(values).tolist(), values.tolist(), strict=True)
        return replace(findings, matches=[replace(m, score=score, similarity=each) for m, score, each in scored])


def _open_run(name: str | Path | None, device: str) -> Run:
    from clonegraph.model.calibration import Calibration
    from clonegraph.model.default_model import MODEL
    from clonegraph.runs import RUNS, Run, finished_runs

    if name is None and not finished_runs():
        say(f"There is no finished run under {RUNS}/, so this uses the pretrained {MODEL}. --run names another")
        return Run.default(device)
    run = Run.open(name, device)
    if run.calibration == Calibration.none():
        raise InputError(f"{name} is a plain pretrained model, with no threshold for a verdict; train a run from it")
    return run


def _paths(place: Paths) -> list[Path]:
    return [Path(place)] if isinstance(place, str | Path) else list(map(Path, place))


def _globs(exclude: str | Sequence[str]) -> tuple[str, ...]:
    return (exclude,) if isinstance(exclude, str) else tuple(exclude)


def _open(place: Place) -> Index | list[Path]:
    if isinstance(place, Index):
        return place
    if not (paths := _paths(place)):
        raise InputError("name at least one place to search")
    if len(paths) > 1 and any(map(is_index, paths)):
        raise InputError("a saved index is a place by itself: name it last, to check the others against it")
    return Index.load(paths[0]) if is_index(paths[0]) else paths


def _previous(path: Path) -> Index | None:
    try:
        return Index.load(path) if path.exists() else None
    except DamagedIndex:
        say(f"Rebuilding {path}, which is damaged")
        return None


def _read(paths: list[Path], scope: Scope, options: ReadOptions) -> Index:
    """It may be empty if the code is sound, and merely too small or too plain to be a clone of anything."""
    index = build_index(read_sources(paths, replace(options, submissions=scope.by == "submission")), scope)
    is_sound = scope.by != "submission" and index.skipped.keys() & {SLIGHT, f"under {scope.min_tokens} tokens"}
    if not len(index) and not is_sound:
        raise InputError(f"found nothing to compare in {', '.join(map(str, paths))}: skipped {index.skipped}")
    return index


def _read_change(paths: list[Path], since: str, scope: Scope, options: ReadOptions) -> tuple[Index, Novelty, list[str]]:
    sources = read_sources(paths, options)
    changes = read_changes(since, paths, sources.files, options)
    unchanged = {file.path for file in sources.files} - changes.changed
    before = read_texts([file for file in changes.before if file.path not in unchanged], scope, Skipped())
    index = build_index(sources, scope)
    novelty = Novelty(before, list(map(index.text, range(len(index)))), changes.changed)
    note = f"Only duplicates that are new since {since} are reported. Files changed: {len(changes.changed):,}."
    return index, novelty, [note]


def _with_account(findings: Findings, sides: Sequence[Index], notes: list[str]) -> Findings:
    """Add all that reading left out or had to guess."""
    skipped = Skipped.joined(*(index.skipped for index in sides))
    unread = {name: why for index in sides for name, why in index.unread.items()}
    for index in sides:
        unread |= {name: f"only in part: {why}" for name, why in index.partly_read.items() if name not in unread}
    if guessed := [path for index in sides for path in index.guessed]:
        notes = [
            *notes,
            f"Encoding guessed for {len(guessed):,}, such as {guessed[0]}; --encoding names the right one.",
        ]
    return replace(findings, skipped=skipped, unread=unread, notes=notes + findings.notes)


def _read_starter(paths: Paths, options: ReadOptions) -> tuple[int, ...]:
    options = ReadOptions(options.language, options.encoding)
    return starter_hashes([file for path in _paths(paths) for file in read_sources([path], options).files])


def _scope(stored: Scope | None, by: Unit | None, min_tokens: int | None, starter: tuple[int, ...]) -> Scope:
    """What was asked for, with the rest taken from a stored index or the defaults."""
    if by and by not in MIN_TOKENS:
        raise InputError(f"by={by!r}: expected one of {', '.join(MIN_TOKENS)}")
    scope = stored or Scope()
    if by and by != scope.by:
        scope = replace(scope, by=by, min_tokens=MIN_TOKENS[by])
    if starter:
        scope = replace(scope, starter=starter, starter_is_partial=False)
    return scope if min_tokens is None else replace(scope, min_tokens=min_tokens)


def _agrees(stored: Scope, scope: Scope) -> bool:
    return (stored.by, stored.min_tokens) == (scope.by, scope.min_tokens) and _agrees_on_starter(stored, scope)


def _agrees_on_starter(stored: Scope, scope: Scope) -> bool:
    return stored.starter == scope.starter or (stored.starter_is_partial and set(stored.starter) <= set(scope.starter))


def _measure(rank_by: Measure | None, by: Unit) -> Measure:
    if rank_by not in (None, "score", "overlap"):
        raise InputError(f"rank_by={rank_by!r}: expected score or overlap")
    if by == "submission" and rank_by == "score":
        raise InputError("submissions are ranked by overlap: all answers to one assignment do the same thing")
    return rank_by or ("overlap" if by in ("submission", "block") else "score")


def _snippet(code: Code, language: str | None, encoding: str | None = None) -> Snippet:
    if isinstance(code, str):
        return Snippet(code, resolve_language(language or "python"))
    return read_file(code, language, encoding) if isinstance(code, Path) else code
