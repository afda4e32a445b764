"""Go through a folder or archive, and tell for each file what it holds or why it was passed over."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from clonegraph.detection import endings
from clonegraph.detection.entries import READ_ERRORS, UNREADABLE, Budget, Entry, has_archive_ending, unpacked
from clonegraph.detection.ignoring import ENVIRONMENT_FOLDERS, ENVIRONMENT_MARKS, Listed, Patterns, belongs_to_a_tool
from clonegraph.detection.notebooks import notebook_code
from clonegraph.detection.repository import kept_files
from clonegraph.errors import InputError
from clonegraph.source.languages import language_of, resolve_language
from clonegraph.source.text import check_encoding, decode_source

MAX_FILE_BYTES = 2_000_000
MAX_NOTEBOOK_BYTES = 100_000_000  # with its outputs; its code is held to MAX_FILE_BYTES

OF_A_TOOL, ENVIRONMENT, EXCLUDED = "of a tool", "of a virtual environment", "excluded"
GIT_IGNORED, EMPTY = "ignored by git", "empty folder"


@dataclass(frozen=True)
class ReadOptions:
    language: str | None = None
    """For files whose ending names none."""
    encoding: str | None = None
    exclude: tuple[str, ...] = ()
    submissions: bool = False
    """Tell whose work each file is, and let no .gitignore hide it."""
    root: Path | None = None
    """Paths are shown relative to this folder, or without one as they were typed."""

    def __post_init__(self) -> None:
        if self.language:
            resolve_language(self.language)
        if self.encoding:
            check_encoding(self.encoding)

    def shown(self, path: Path) -> Path:
        is_inside = self.root and path.resolve().is_relative_to(self.root.resolve())
        return path.resolve().relative_to(self.root.resolve()) if self.root and is_inside else path


@dataclass(frozen=True, slots=True)
class Found:
    """A file with its code, or a file or folder with the reason why it was `skipped`."""

    name: str
    """Its path below the place. A folder's, or an unopened archive's, ends in a slash."""
    skipped: str = ""
    code: str = ""
    language: str = ""
    guessed: bool = False


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def read_code(name: str, entry: Entry, options: ReadOptions) -> Found:
    """Raises an InputError that completes the sentence "the file is..."."""
    data = entry.read(MAX_NOTEBOOK_BYTES if is_notebook(name) else MAX_FILE_BYTES)
    code, guess = decode_source(data, options.encoding)
    if is_notebook(name):
        code, language = notebook_code(code, options.language)
        if len(code) > MAX_FILE_BYTES:
            raise InputError(f"larger than {MAX_FILE_BYTES // 1_000_000} MB")
    else:
        language = language_of(name) or resolve_language(options.language or "")
    return Found(name, "", code.replace("\r\n", "\n").replace("\r", "\n"), language, bool(guess))


class Walk:
    """One place, with every archive in it."""

    def __init__(self, place: Path, options: ReadOptions) -> None:
        self.place, self.options, self.excluded = place, options, Patterns.of_globs(options.exclude)
        # --exclude may be written from the place, the current folder, the repository or the top of the disk.
        self.bases = {PurePosixPath(each.as_posix()) for each in (place, options.shown(place)) if not each.anchor}
        self.absolute = Patterns.of_globs(glob for glob in options.exclude if Path(glob).is_absolute())

    def __call__(self, entry: Entry, is_alone: bool) -> Iterator[Found]:
        """Raises an InputError, as `read_code` does, if the place itself is a file that cannot be read."""
        if self._is_excluded("/" if entry.listing else ""):
            yield Found("", EXCLUDED)
        elif entry.listing:  # a tree that is not on disk comes from a commit, and git keeps all of that
            yield from self._read(list(self._choose("", entry, Patterns() if entry.path else None)), None, 0)
        elif has_archive_ending(self.place.name):
            yield from self._read_archive("", entry, Budget(), 0)
        elif (reason := self._wrong_kind(self.place.name)) and not (is_alone and self.options.language):
            raise InputError(
                f"{reason}: cannot tell the language from its ending; name it with --language" if is_alone else reason
            )
        else:
            yield replace(read_code(self.place.name, entry, self.options), name="")

    def _choose(self, folder: str, entry: Entry, git: Patterns | Listed | None) -> Iterator[Found | tuple[str, Entry]]:
        """The files to be read, and what is passed over. Nothing in a folder that is left out comes back."""
        try:
            listing = entry.listing() if entry.listing else {}
        except OSError:
            yield Found(folder, UNREADABLE)
            return
        # Where the user or a student keeps their work, only an environment's own folders are left out.
        is_environment = not ENVIRONMENT_MARKS.isdisjoint(listing)
        if is_environment and folder and not self.options.submissions:
            yield Found(folder, ENVIRONMENT)
            return
        if not listing and folder and self.options.submissions:
            yield Found(folder, EMPTY)
        git = _ignore_rules(folder, entry, listing, git) if git and not self.options.submissions else None
        for name, child in sorted(listing.items()):
            path = folder + name
            if belongs_to_a_tool(name):
                yield Found(path, OF_A_TOOL)
            elif is_environment and name in ENVIRONMENT_FOLDERS:
                yield Found(path, ENVIRONMENT)
            elif self._is_excluded(path):
                yield Found(path, EXCLUDED)
            elif git and git.ignores(path):
                yield Found(path, GIT_IGNORED)
            elif child.listing:
                yield from self._choose(path, child, git)
            elif reason := child.problem or self._wrong_kind(name):
                yield Found(path, reason)
            else:
                yield path, child

    def _is_excluded(self, name: str) -> bool:
        if not self.excluded.rules:
            return False
        slash, name = "/" * name.endswith("/"), name.strip("/")
        names = {name, *(str(base / name) for base in self.bases)} - {"", "."}
        if self.excluded.ignores(*(each + slash for each in names or [self.place.name])):
            return True
        return bool(self.absolute.rules) and self.absolute.ignores(
            (self.place.resolve() / name).as_posix().lstrip("/") + slash
        )

    def _wrong_kind(self, name: str) -> str:
        if language_of(name) or is_notebook(name) or has_archive_ending(name):
            return ""
        kind, reason = endings.kind_of(name)
        return "" if kind == endings.UNKNOWN and self.options.language else reason

    def _read(self, chosen: list[Found | tuple[str, Entry]], budget: Budget | None, depth: int) -> Iterator[Found]:
        for each in chosen:
            if isinstance(each, Found):
                yield each
                continue
            name, entry = each
            try:
                if has_archive_ending(name):
                    name += "/"
                    yield from self._read_archive(name, entry, budget or Budget(), depth)
                else:
                    yield self._read_file(name, entry, budget)
            except InputError as error:
                yield Found(name, str(error))
            except (*READ_ERRORS, ValueError):
                yield Found(name, UNREADABLE)

    def _read_file(self, name: str, entry: Entry, budget: Budget | None) -> Found:
        found = read_code(name, entry, self.options)
        if budget and is_notebook(name):  # only now is it known how much of it is code
            budget.spend(source=len(found.code))
        return found

    def _read_archive(self, folder: str, archive: Entry, budget: Budget, depth: int) -> Iterator[Found]:
        with unpacked(archive, budget, depth) as entry:
            chosen = list(self._choose(folder, entry, Patterns()))
            sizes = [(each[0], each[1].size) for each in chosen if isinstance(each, tuple)]
            notebooks = sum(size for name, size in sizes if is_notebook(name) and size <= MAX_NOTEBOOK_BYTES)
            texts = [size for name, size in sizes if not (is_notebook(name) or has_archive_ending(name))]
            budget.spend(
                files=len(chosen), source=sum(size for size in texts if size <= MAX_FILE_BYTES), unpacked=notebooks
            )
            yield from self._read(chosen, budget, depth + 1)


def _ignore_rules(folder: str, entry: Entry, listing: dict[str, Entry], above: Patterns | Listed) -> Patterns | Listed:
    """Git is asked where it can be. A folder of which it keeps nothing was named on purpose, and so is read."""
    if entry.path and (not folder or ".git/" in listing or ".git" in listing):
        above = Listed(folder, kept) if (kept := kept_files(entry.path)) else Patterns()
    if isinstance(above, Patterns) and ".gitignore" in listing:
        with suppress(InputError, *READ_ERRORS):
            return above.extended(folder, listing[".gitignore"].read(MAX_FILE_BYTES))
    return above
