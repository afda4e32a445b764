"""The source files in a folder or a zip, and an account of every file that was passed over."""

import functools
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from clonegraph.errors import InputError
from clonegraph.source.languages import language_of, resolve_language
from clonegraph.source.text import decode
from clonegraph.storage import digest

MAX_FILE_BYTES = 2_000_000
MAX_ZIP_ENTRIES = 200_000
MAX_ZIP_DEPTH = 100
MAX_ZIP_SOURCE_BYTES = 500_000_000
ALWAYS_IGNORED = (".git/", ".hg/", ".svn/", ".venv/", "node_modules/", "__pycache__/", ".ipynb_checkpoints/")
MACOS_LITTER = ("__MACOSX/", "._*")

Reader = Callable[[str], bytes]  # a path inside the folder or zip -> at most MAX_FILE_BYTES + 1 bytes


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

    @property
    def last_line(self) -> int:
        return self.first_line + self.code.rstrip().count("\n")

    def __str__(self) -> str:
        return f"{self.path}:{self.first_line}-{self.last_line} {self.name}".rstrip()


class Skipped(defaultdict[str, list[str]]):
    """For each reason, what was left out for it."""

    def __init__(self) -> None:
        super().__init__(list)

    def __str__(self) -> str:
        return "; ".join(f"{len(names):,} {reason} (such as {names[0]})" for reason, names in sorted(self.items()))


def read_file(path: Path, language: str | None = None) -> Snippet:
    """A file that the user named. `language` serves when its ending names none."""
    data = _read_capped(path)
    language = language_of(path) or (language and resolve_language(language))
    if not language:
        raise InputError(f"cannot tell the language of {path} from its ending; name it with --language")
    try:
        return Snippet(_text(data), language, _label(path), origin=digest(_label(path.resolve())))
    except InputError as error:
        raise InputError(f"{path} is {error}") from error


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


def read_files(path: Path, skipped: Skipped, language: str | None = None) -> list[Snippet]:
    """Every source file in a folder or zip, or the one file that `path` is."""
    if not path.is_dir() and not is_zip(path):
        return [read_file(path, language)]
    files = list(_read_zip(path, skipped) if is_zip(path) else _read_folder(path, skipped))
    if not files:
        raise InputError(f"found no source file in {path}: " + (f"skipped {skipped}" if skipped else "it is empty"))
    return files


def _read_folder(root: Path, skipped: Skipped) -> Iterator[Snippet]:
    def read(name: str) -> bytes:
        if not (root / name).is_file():  # reading a pipe would never end
            raise FileNotFoundError(name)
        return _read_capped(root / name)

    is_ignored = _ignore_rules(read)
    names = []
    for folder, folders, files in os.walk(root, onerror=lambda e: skipped["unreadable"].append(_label(e.filename))):
        for entry in sorted(folders + files):
            path = Path(folder, entry)
            name = path.relative_to(root).as_posix() + ("/" if path.is_dir() else "")
            if path.is_symlink() or is_ignored(name):
                skipped["symbolic link" if path.is_symlink() else "ignored"].append(_label(path))
                if name.endswith("/"):
                    folders.remove(entry)
            elif not name.endswith("/"):
                names.append(name)
    return _read_all(root, names, read, skipped)


def _read_zip(path: Path, skipped: Skipped) -> Iterator[Snippet]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = _zip_entries(path, archive, skipped)

            def read(name: str) -> bytes:
                if name not in entries:
                    raise FileNotFoundError(name)
                with archive.open(entries[name]) as file:  # never yields more than the size that the entry declares
                    return file.read(MAX_FILE_BYTES + 1)

            is_ignored = _ignore_rules(read)
            if ignored := [_label(path / name) for name in entries if is_ignored(name)]:
                skipped["ignored"] += ignored
            yield from _read_all(path, [name for name in entries if not is_ignored(name)], read, skipped)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # RuntimeError: it needs a password
        raise InputError(f"cannot read the zip {path}: {error}") from error


def _zip_entries(path: Path, archive: zipfile.ZipFile, skipped: Skipped) -> dict[str, zipfile.ZipInfo]:
    """The files by name, once the zip is known to be within the limits."""
    entries = {}
    for entry in archive.infolist():
        name = entry.filename.replace("\\", "/").lstrip("/")
        if name in entries:
            skipped["replaced by a later entry"].append(_label(path / name))
        if name and not name.endswith("/"):
            entries[name] = entry
    wanted = [entry for name, entry in entries.items() if language_of(Path(name)) or name.endswith(".gitignore")]
    excesses = {
        f"more than {MAX_ZIP_ENTRIES:,} files": len(entries) > MAX_ZIP_ENTRIES,
        f"folders more than {MAX_ZIP_DEPTH} deep": any(name.count("/") > MAX_ZIP_DEPTH for name in entries),
        f"more than {MAX_ZIP_SOURCE_BYTES // 1_000_000} MB of source code": (
            sum(min(entry.file_size, MAX_FILE_BYTES) for entry in wanted) > MAX_ZIP_SOURCE_BYTES
        ),
        # Python cannot bound how much the other methods unpack at once.
        "a compression other than deflate": any(entry.compress_type > zipfile.ZIP_DEFLATED for entry in wanted),
    }
    for excess in filter(excesses.get, excesses):
        raise InputError(f"{path} has {excess}; unpack it and name the folder")
    return entries


def _read_all(root: Path, names: list[str], read: Reader, skipped: Skipped) -> Iterator[Snippet]:
    absolute = root.resolve()
    for name in sorted(names):
        label, language = _label(root / name), language_of(Path(name))
        if language is None:
            skipped["of unknown type"].append(label)
            continue
        try:
            yield Snippet(_text(read(name)), language, label, origin=digest(_label(absolute / name)))
        except InputError as error:
            skipped[str(error)].append(label)
        except OSError:
            skipped["unreadable"].append(label)


def _ignore_rules(read: Reader) -> Callable[[str], bool]:
    """Git's rules: the nearest .gitignore with an opinion decides, and nothing in an ignored folder comes back."""
    always = GitIgnoreSpec.from_lines(ALWAYS_IGNORED + MACOS_LITTER)

    @functools.cache
    def rules(folder: PurePosixPath) -> GitIgnoreSpec | None:
        with suppress(OSError, ValueError):
            lines = decode(read(str(folder / ".gitignore"))).splitlines()
            # Git passes over a malformed pattern, such as a Windows user's `build\`; pathspec would refuse the file.
            return GitIgnoreSpec.from_lines(line for line in lines if not line.rstrip().endswith(("\\", "!")))
        return None

    @functools.cache
    def is_ignored(name: str) -> bool:
        path = PurePosixPath(name)
        if always.match_file(name) or (len(path.parts) > 1 and is_ignored(f"{path.parent}/")):
            return True
        for folder in path.parents:
            if (spec := rules(folder)) is not None:
                verdict = spec.check_file(f"{path.relative_to(folder)}{'/' * name.endswith('/')}").include
                if verdict is not None:
                    return verdict
        return False

    return is_ignored


def _read_capped(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def _text(data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"larger than {MAX_FILE_BYTES // 1_000_000} MB")
    with suppress(InputError):
        if "\0" not in (text := decode(data)):
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError("binary")


def _label(path: Path | str) -> str:
    """A file name as text that can be written anywhere, even if its bytes are not UTF-8."""
    return Path(path).as_posix().encode(errors="backslashreplace").decode()
