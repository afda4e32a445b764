"""The source files in folders and archives, and an account of every file that was passed over."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clonegraph.detection.entries import Entry, OverLimit, has_archive_ending, on_disk
from clonegraph.detection.submissions import hiding_places, split_class
from clonegraph.detection.walking import EXCLUDED, Found, ReadOptions, Walk
from clonegraph.errors import InputError
from clonegraph.storage import digest


@dataclass(frozen=True, slots=True)
class Snippet:
    """A file, or one function in it."""

    code: str
    language: str
    path: str = ""
    name: str = ""
    first_line: int = 1
    origin: str = ""
    """A hash of the file's absolute path, by which a file is kept from matching itself."""
    submission: str = ""
    """The path of the student's folder, archive or file that it is part of."""

    @property
    def last_line(self) -> int:
        return self.first_line + self.code.rstrip().count("\n")

    def __str__(self) -> str:
        return f"{self.path}:{self.first_line}-{self.last_line} {self.name}".rstrip()


class Skipped(defaultdict[str, list[str]]):
    """For each reason, what was left out for it."""

    def __init__(self) -> None:
        super().__init__(list)

    @classmethod
    def joined(cls, *accounts: "Skipped") -> "Skipped":
        skipped = cls()
        for account in accounts:
            for reason, names in account.items():
                skipped[reason] = list(dict.fromkeys(skipped[reason] + names))
        return skipped

    def __str__(self) -> str:
        return "; ".join(f"{len(names):,} {reason} (such as {names[0]})" for reason, names in sorted(self.items()))


@dataclass
class Sources:
    files: list[Snippet] = field(default_factory=list)
    skipped: Skipped = field(default_factory=Skipped)
    guessed: list[str] = field(default_factory=list)
    """The files whose encoding had to be guessed."""
    unread: dict[str, str] = field(default_factory=dict)
    """The submissions of which no code was read, and why."""
    partly_read: dict[str, str] = field(default_factory=dict)
    """The other submissions with a file that may hold code and could not be read."""


def is_archive(path: Path) -> bool:
    return has_archive_ending(path.name) and not path.is_dir()


def read_file(
    path: Path, language: str | None = None, encoding: str | None = None, root: Path | None = None
) -> Snippet:
    """A file that the user named. `language` serves when its ending names none."""
    if path.is_dir() or is_archive(path):
        raise InputError(f"{path} is a folder or an archive, where one file was expected")
    return read_sources([path], ReadOptions(language, encoding, root=root)).files[0]


def read_sources(paths: Sequence[Path], options: ReadOptions | None = None) -> Sources:
    """Every source file in these files, folders and archives, once.

    With `options.submissions`, a single path is a class, and each of several paths is one submission.
    """
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]}: no such file or folder")
    sources = read_entries([(path, on_disk(path)) for path in paths], options or ReadOptions())
    if not sources.files:
        cause = f"skipped {sources.skipped}" if sources.skipped else "it is empty"
        raise InputError(f"found no source file in {', '.join(map(str, paths))}: {cause}")
    return sources


def read_entries(places: Sequence[tuple[Path, Entry]], options: ReadOptions) -> Sources:
    """As `read_sources`, for trees that need not be on disk."""
    sources, seen = Sources(), set()
    handed_in: dict[str, tuple[Path, list[Found]]] = {}
    for path, entry in places:
        shown, absolute, is_alone = options.shown(path), path.resolve(), len(places) == 1
        found = _walk(path, entry, options, is_alone)
        submissions = {"": found}
        if options.submissions and is_alone and found and found[0].name:
            submissions = split_class(found)
        owner_of: dict[str, str] = {}
        for name, files in submissions.items() if options.submissions else ():
            owner_of |= dict.fromkeys((each.name for each in files), _label(shown / name))
            handed_in[_label(shown / name)] = shown, files
        for each in found:
            label, origin = _label(shown / each.name), digest(_label(absolute / each.name))
            if (origin, bool(each.skipped)) in seen:
                continue
            seen.add((origin, bool(each.skipped)))
            if each.skipped:
                sources.skipped[each.skipped].append(label)
                continue
            owner = owner_of.get(each.name, "")
            sources.files.append(Snippet(each.code, each.language, label, origin=origin, submission=owner))
            if each.guessed:
                sources.guessed.append(label)
    _note_unread(sources, handed_in)
    return sources


def _walk(path: Path, entry: Entry, options: ReadOptions, is_alone: bool) -> list[Found]:
    """A named file that cannot be read is an error, but one among many (`src/*`) is counted like any other."""
    try:
        return list(Walk(path, options)(entry, is_alone))
    except InputError as error:
        if is_alone or (is_archive(path) and not options.submissions):
            advice = "; unpack it and name the folder" if isinstance(error, OverLimit) else ""
            raise InputError(f"{path} is {error}{advice}") from error
        return [Found("", str(error))]


def _note_unread(sources: Sources, submissions: dict[str, tuple[Path, list[Found]]]) -> None:
    def causes(place: Path, files: Iterable[Found]) -> str:
        skipped = Skipped()
        for each in files:
            skipped[each.skipped].append(_label(place / each.name))
        return str(skipped)

    hidden = hiding_places([files for _, files in submissions.values()])
    for (submission, (place, files)), missed in zip(submissions.items(), hidden, strict=True):
        if [each.skipped for each in files] == [EXCLUDED]:
            continue
        if not any(each.code.strip() for each in files):
            sources.unread[submission] = causes(place, (each for each in files if each.skipped)) or "empty"
        elif missed:
            sources.partly_read[submission] = causes(place, missed)


def _label(path: Path | str) -> str:
    """A file name as text that can be written anywhere, even if its bytes are not UTF-8."""
    return Path(path).as_posix().encode(errors="backslashreplace").decode()
