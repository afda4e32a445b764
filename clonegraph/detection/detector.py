"""A trained run, pointed at your own code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clonegraph.cli import say
from clonegraph.detection.files import Skipped, Snippet, read_file, read_files
from clonegraph.detection.index import Index, UnreadableIndex, is_index
from clonegraph.detection.indexing import build_index, searchable
from clonegraph.detection.matches import Match, judge, similarities
from clonegraph.detection.search import Findings, Measure, Search
from clonegraph.detection.snippets import MIN_TOKENS, Scope, Unit, read_starter, split_functions
from clonegraph.errors import InputError
from clonegraph.runs import Run, find_run
from clonegraph.source.languages import resolve_language

Code = str | Path | Snippet  # a str is the code itself, and a Path is a file
Place = str | Path | Index  # a file, a folder, a zip or an index


class Detector:
    """Compares and searches code with the embedder and the calibration that evaluation uses.

    >>> detector = Detector.load("runs/my-run")
    >>> detector.compare("print(sum(range(10)))", Path("b.py")).score
    >>> detector.search("submissions", rank_by="overlap").matches
    """

    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    def load(cls, run: str | Path | None = None) -> "Detector":
        """`run` is a run's folder, an export or a Hub id; by default the newest finished run under runs/."""
        return cls(Run.load(find_run(None if run is None else str(run))))

    def encode(self, codes: Code | Sequence[Code], language: str | None = None) -> np.ndarray:
        """A vector for each piece of code, [n, d]."""
        snippets = [_snippet(each, language) for each in ([codes] if isinstance(codes, Code) else codes)]
        return self.run.embedder.embed(
            self.run.embedder.parse([s.code for s in snippets], [s.language for s in snippets])
        )

    def compare(self, a: Code, b: Code, language: str | None = None, starter: Sequence[str | Path] = ()) -> Match:
        return self.compare_all([(a, b)], language, starter)[0]

    def compare_all(
        self,
        pairs: Sequence[tuple[Code, Code]],
        language: str | None = None,
        starter: Sequence[str | Path] = (),
        threshold: float | None = None,
    ) -> list[Match]:
        """A verdict for each pair, in order. Each distinct snippet is encoded once."""
        if not pairs:
            return []
        sides = [_snippet(side, language) for pair in pairs for side in pair]
        row_of = {snippet: row for row, snippet in enumerate(dict.fromkeys(sides))}
        index = build_index(self.run, list(row_of), Scope(starter=read_starter(starter, language)))
        rows = np.array([row_of[side] for side in sides]).reshape(-1, 2)
        calibration = self.run.calibration
        scores = calibration.probability(similarities(self.run, index, index, rows))
        return judge(index, index, rows, scores, calibration.threshold if threshold is None else threshold)

    def index(
        self,
        place: str | Path,
        save_to: str | Path | None = None,
        *,
        by: Unit | None = None,
        min_tokens: int | None = None,
        starter: Sequence[str | Path] = (),
        language: str | None = None,
    ) -> Index:
        """Encode a folder, zip or file. An index already at `save_to` lends its settings and its unchanged vectors."""
        previous = self._previous(Path(save_to)) if save_to else None
        scope = _scope(previous.scope if previous else None, by, min_tokens, read_starter(starter, language))
        if previous and (previous.model != self.run.fingerprint or previous.scope.starter != scope.starter):
            say(f"{save_to} was made with another model or other starter code, so everything is encoded again")
            previous = None
        index = self._index(Path(place), scope, language, previous)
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
        starter: Sequence[str | Path] = (),
        language: str | None = None,
        rank_by: Measure = "score",
        threshold: float | None = None,
    ) -> Findings:
        """Ranked pairs and clusters within `place`, or between it and `against`."""
        places = [self._open(each) for each in ([place] if against is None else [place, against])]
        indexes = [each for each in places if isinstance(each, Index)]
        scope = _scope(indexes[0].scope if indexes else None, by, min_tokens, read_starter(starter, language))
        if any(index.scope != scope for index in indexes):
            raise InputError("the index was built with other --by, --min_tokens or --starter settings; build it again")
        sides = [each if isinstance(each, Index) else self._index(each, scope, language) for each in places]
        return Search(self.run, sides[0], sides[-1], rank_by, threshold).find()

    def _open(self, place: Place) -> Index | Path:
        if not isinstance(place, Index) and not is_index(Path(place)):
            return Path(place)
        index = place if isinstance(place, Index) else Index.load(place)
        if index.model != self.run.fingerprint:
            raise InputError("the index was made by another model; name that run, or build it again with --save_index")
        return index

    def _previous(self, path: Path) -> Index | None:
        try:
            return Index.load(path) if path.exists() else None
        except UnreadableIndex:
            say(f"Rebuilding {path}, which is damaged or of another format")
            return None

    def _index(self, path: Path, scope: Scope, language: str | None, previous: Index | None = None) -> Index:
        skipped = Skipped()
        snippets = read_files(path, skipped, language)
        if scope.by == "function":
            snippets = split_functions(snippets, skipped)
        index = searchable(build_index(self.run, snippets, scope, previous), skipped)
        if not len(index):
            raise InputError(f"found nothing to compare in {path}: skipped {skipped}")
        return index


def _scope(stored: Scope | None, by: Unit | None, min_tokens: int | None, starter: tuple[int, ...]) -> Scope:
    """What was asked for, with the rest taken from a stored index or the defaults."""
    scope = stored or Scope()
    if by and by != scope.by:
        scope = replace(scope, by=by, min_tokens=MIN_TOKENS[by])
    return Scope(scope.by, scope.min_tokens if min_tokens is None else min_tokens, starter or scope.starter)


def _snippet(code: Code, language: str | None) -> Snippet:
    if isinstance(code, str):
        return Snippet(code, resolve_language(language or "python"))
    return read_file(code, language) if isinstance(code, Path) else code
