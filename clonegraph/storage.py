"""Files that a kill or a full disk cannot leave half written, and the cache built from them."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock

from clonegraph.cli import say
from clonegraph.errors import InputError

CHECKSUMS = "checksums.json"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file name; it becomes `path` only once the block has written it whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial.{path.name}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_new_folder(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; an export goes into a new folder")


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
