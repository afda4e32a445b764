"""Files that a kill or a full disk cannot leave half written, and the cache built from them."""

import glob
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xxhash

from clonegraph.cli import say
from clonegraph.errors import InputError

CHECKSUMS = "checksums.json"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file name; it becomes `path` only once the block has written it whole."""
    with _partial(path) as partial:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder; it becomes `folder`, which must be new or empty, only once the block has filled it."""
    require_new_folder(folder)
    with _partial(folder.resolve()) as partial:
        partial.mkdir()
        yield partial
        if folder.exists():  # a shell may stand in it
            for path in list(partial.iterdir()):
                shutil.move(path, folder)
        else:
            partial.rename(folder.resolve())


@contextmanager
def _partial(path: Path) -> Iterator[Path]:
    """A name beside `path` that is cleared after the block, or by the next save if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    ending = f".partial.{path.name}"
    for leftover in path.parent.glob(f".*{glob.escape(ending)}"):
        import psutil

        owner = leftover.name[1:].removesuffix(ending)
        if owner.isdecimal() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner))):
            _remove(leftover)
    partial = path.with_name(f".{os.getpid()}{ending}")
    try:
        yield partial
    finally:
        _remove(partial)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def require_new_folder(folder: Path) -> None:
    check_output(folder, is_folder=True)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; an export goes into a new folder")


def check_output(path: Path, inputs: Iterable[str | Path] = (), *, is_folder: bool = False) -> None:
    """Call this before the work: `path` can be written, and is none of `inputs` under any name. It creates nothing."""
    if path.exists():
        if path.is_dir() != is_folder:
            raise InputError(f"cannot write {path}: it is a {'file' if is_folder else 'folder'}")
        if any(Path(each).exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is one of this command's inputs; write to another name")
    home = next(each for each in (path.absolute(), *path.absolute().parents)[not is_folder :] if each.exists())
    try:
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {home}: {error.strerror}") from None


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error


def check_format(path: Path, found: object, supported: int) -> None:
    if found != supported:
        raise InputError(f"{path} has format version {found}; this release of clonegraph reads version {supported}")


def digest(*parts: Any) -> str:
    """A stable key for JSON values."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    state = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def cached(cache_dir: Path, name: str, key: str, build: Callable[[Path], None]) -> Path:
    """The cache folder for `key`. If it is missing or damaged, one process fills it with `build` and others wait."""
    from filelock import FileLock

    folder = cache_dir / f"{name}-{key}"
    cache_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if _is_intact(folder):
            return folder
        if folder.exists():
            say(f"Rebuilding {folder}, which is incomplete or damaged")
            shutil.rmtree(folder)
        folder.mkdir()
        try:
            build(folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
        write_json(folder / CHECKSUMS, _checksums(folder))  # written last: it is what marks the folder as good
    return folder


def _checksums(folder: Path) -> dict[str, str]:
    return {path.name: file_digest(path) for path in sorted(folder.iterdir()) if path.name != CHECKSUMS}


def _is_intact(folder: Path) -> bool:
    try:
        return bool(read_json(folder / CHECKSUMS) == _checksums(folder))
    except (OSError, InputError):
        return False


def code_version(package: str) -> str:
    """A digest of one of our subpackages, for cache keys: a cache never outlives the code that filled it."""
    files = sorted((Path(__file__).parent / package).glob("**/*.py"))
    return digest([file_digest(path) for path in files if "demo" not in path.parts[-3:]])
