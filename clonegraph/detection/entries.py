"""Folders, zips and tar archives as one kind of tree, and the limits on what an archive may unpack."""

import bz2
import gzip
import lzma
import os
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from clonegraph.errors import InputError

ARCHIVE_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
LINK, UNREADABLE = "symbolic link", "unreadable"

# An archive shares these three with all the archives inside it.
MAX_FILES = 200_000
MAX_SOURCE_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 4_000_000_000  # also inner archives, notebooks' pictures, and the names of files passed over
MAX_ARCHIVE_BYTES = 1_000_000_000  # of one inner archive or decompressed tar, which goes to a temporary file
MAX_FOLDER_DEPTH = 100
MAX_ARCHIVE_DEPTH = 8
BYTES_PER_NAME = 1000


@dataclass(frozen=True, slots=True)
class Entry:
    """A file that can be opened, a folder that can be listed, or something with a problem."""

    size: int = 0
    open: Callable[[], IO[bytes]] | None = None
    listing: Callable[[], dict[str, "Entry"]] | None = None
    """A folder's name ends in a slash."""
    problem: str = ""
    path: Path | None = None
    """Where it is on disk, if it is."""

    def stream(self) -> IO[bytes]:
        if not self.open:
            raise InputError(self.problem)
        return self.open()

    def read(self, limit: int) -> bytes:
        """At most `limit` bytes, or an error."""
        if self.size <= limit:
            with self.stream() as file:
                if len(data := file.read(limit + 1)) <= limit:
                    return data
        raise InputError(f"larger than {limit // 1_000_000} MB")


class OverLimit(InputError):
    def __init__(self, excess: str) -> None:
        super().__init__(f"an archive with {excess}")


class Budget:
    """What one archive, with those inside it, has used of the limits."""

    def __init__(self) -> None:
        self.used: Counter[str] = Counter()

    def spend(self, **amounts: int) -> None:
        """What is refused costs nothing, so that one oversized submission leaves room for the others."""
        used = self.used + Counter(amounts)
        if used["files"] > MAX_FILES:
            raise OverLimit(f"more than {MAX_FILES:,} files")
        if used["source"] > MAX_SOURCE_BYTES:
            raise OverLimit(f"more than {MAX_SOURCE_BYTES // 1_000_000} MB of source code")
        if used["unpacked"] > MAX_UNPACKED_BYTES:
            raise OverLimit(f"more than {MAX_UNPACKED_BYTES // 1_000_000:,} MB to unpack")
        self.used = used


def has_archive_ending(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_ENDINGS)


def on_disk(path: Path, depth: int = 0) -> Entry:
    """`path` itself may be a link or a pipe, since the user named it. Those inside a folder are not opened."""
    if depth > MAX_FOLDER_DEPTH + 1:
        return Entry(problem=f"more than {MAX_FOLDER_DEPTH} folders deep")
    if path.is_dir():
        return Entry(listing=partial(_list_folder, path, depth), path=path)
    return Entry(path.stat().st_size, lambda: path.open("rb"), path=path)


def _list_folder(folder: Path, depth: int) -> dict[str, Entry]:
    entries = {}
    with os.scandir(folder) as found:
        for each in found:
            if each.is_symlink() or not (each.is_dir() or each.is_file()):
                entries[each.name] = Entry(problem=LINK if each.is_symlink() else UNREADABLE)
            else:
                entries[each.name + "/" * each.is_dir()] = on_disk(folder / each.name, depth + 1)
    return entries


def folder_of(members: Iterable[tuple[str, Entry | None]]) -> Entry:
    """The tree of these paths, where None is a folder. Of two files with one name, both are kept."""
    listings: dict[tuple[str, ...], dict[str, Entry]] = {(): {}}
    for number, (path, entry) in enumerate(members):
        parts = tuple(part for part in path.split("/") if part not in ("", ".", ".."))
        if len(parts) > MAX_FOLDER_DEPTH + 1:
            raise OverLimit(f"folders more than {MAX_FOLDER_DEPTH} deep")
        folder = parts[:-1] if entry else parts
        for depth in range(1, len(folder) + 1) if folder not in listings else ():
            if folder[:depth] not in listings:
                listing = listings[folder[:depth]] = {}
                listings[folder[: depth - 1]][f"{folder[depth - 1]}/"] = Entry(listing=listing.copy)
        if entry and parts:
            stem, dot, ending = parts[-1].partition(".")
            listings[folder][f"{stem} ({number}){dot}{ending}" if parts[-1] in listings[folder] else parts[-1]] = entry
    return Entry(listing=listings[()].copy)


@contextmanager
def unpacked(archive: Entry, budget: Budget, depth: int) -> Iterator[Entry]:
    """An archive as a folder. Its first bytes tell its kind, since people rename archives."""
    if depth >= MAX_ARCHIVE_DEPTH:
        raise OverLimit(f"archives more than {MAX_ARCHIVE_DEPTH} deep")
    with ExitStack() as stack:
        try:
            file = stack.enter_context(archive.stream())
            if not archive.path:  # seeking back in a compressed stream would unpack it anew each time
                file = stack.enter_context(_spooled(file, budget))
            start = file.read(512)
            file.seek(0)
            decompress = next((each for magic, each in DECOMPRESSORS.items() if start.startswith(magic)), None)
            if decompress:
                file = stack.enter_context(_spooled(decompress(file), budget))
            is_tar = decompress or start[257:].startswith(b"ustar")
            members = []
            for member in _tar_members(file) if is_tar else _zip_members(file):
                members.append(member)
                if len(members) > MAX_FILES:
                    raise OverLimit(f"more than {MAX_FILES:,} files")
        except InputError:
            raise
        except (*READ_ERRORS, ValueError) as error:
            raise InputError("a damaged or unreadable archive") from error
        budget.spend(unpacked=BYTES_PER_NAME * len(members))
        yield folder_of(members)


@contextmanager
def _spooled(stream: IO[bytes], budget: Budget) -> Iterator[IO[bytes]]:
    with SpooledTemporaryFile(1 << 24) as file:
        while block := stream.read(1 << 20):
            budget.spend(unpacked=len(block))
            if file.tell() + len(block) > MAX_ARCHIVE_BYTES:
                raise OverLimit(f"more than {MAX_ARCHIVE_BYTES // 1_000_000:,} MB to unpack")
            file.write(block)
        file.seek(0)
        yield file


def _zip_members(file: IO[bytes]) -> Iterator[tuple[str, Entry | None]]:
    try:
        archive = zipfile.ZipFile(file, metadata_encoding="utf-8")  # macOS writes UTF-8 names without saying so
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(file)
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        if name.endswith("/"):
            yield name, None
        elif member.flag_bits & 1:
            yield name, Entry(problem="protected by a password")
        elif member.compress_type > zipfile.ZIP_DEFLATED:  # Python cannot bound how much the others unpack at once
            yield name, Entry(problem="compressed by a method other than deflate")
        else:
            yield name, Entry(member.file_size, partial(archive.open, member))  # never yields more than that size


def _tar_members(file: IO[bytes]) -> Iterator[tuple[str, Entry | None]]:
    archive: Any = tarfile.TarFile(fileobj=file, encoding="utf-8")
    for member in archive:
        if member.isfile():
            yield member.name, Entry(member.size, partial(archive.extractfile, member))
        else:
            yield member.name, None if member.isdir() else Entry(problem=LINK if member.linkname else UNREADABLE)
