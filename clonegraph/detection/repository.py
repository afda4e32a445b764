"""What git knows: a folder's repository, the files that it keeps, and the files of an earlier commit."""

import io
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from clonegraph.detection.entries import LINK, Entry
from clonegraph.errors import InputError

GIT = ("git", "-c", "core.fsmonitor=false")  # or a stranger's .git/config could name a program to run
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # they would override the folder that is asked about
FETCH_MORE = "fetch its history with `git fetch --unshallow` (in GitHub Actions, check out with `fetch-depth: 0`)"


def repository_of(path: Path) -> Path | None:
    path = path.resolve()
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


def common_repository(paths: Iterable[Path]) -> Path | None:
    """The repository that holds all of `paths`, if one does."""
    roots = set(map(repository_of, paths))
    return roots.pop() if len(roots) == 1 else None


def kept_files(folder: Path) -> list[str]:
    """The tracked files, and the others that git does not ignore. Empty if git cannot tell."""
    if repository_of(folder):
        with suppress(InputError):
            listing = _git(
                folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard", GIT_ALLOW_PROTOCOL=""
            )
            return listing.split("\0")[:-1]
    return []


def branch_point(root: Path, ref: str) -> str:
    """The last commit that `ref` and HEAD share: what `ref` gained since then is no part of this change."""
    is_shallow = _git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
    commit = ""
    with suppress(InputError, ValueError):
        commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
    if not re.fullmatch("[0-9a-f]+", commit):
        advice = f"this is a shallow clone, so {FETCH_MORE}" if is_shallow else "a fetched branch is called origin/NAME"
        raise InputError(f"--since: {root} has no commit, branch or tag {ref!r}; {advice}")
    try:
        return _git(root, "merge-base", commit, "HEAD").strip()
    except InputError as error:
        advice = f" in this shallow clone; {FETCH_MORE}" if is_shallow else ""
        raise InputError(f"--since: {ref!r} and HEAD share no commit{advice}") from error


@contextmanager
def files_at(root: Path, commit: str) -> Iterator[dict[str, Entry]]:
    """The files of a commit by their paths. They are read as stored, so no filter or hook runs."""
    listing = _git(root, "ls-tree", "-r", "-z", "--long", commit)
    pipe = subprocess.PIPE
    with subprocess.Popen([*GIT, "cat-file", "--batch"], cwd=root, env=_environment(), stdin=pipe, stdout=pipe) as git:

        def open_blob(name: str, size: int) -> IO[bytes]:
            assert git.stdin and git.stdout
            git.stdin.write(f"{name}\n".encode())
            git.stdin.flush()
            if b" blob " not in git.stdout.readline():
                raise FileNotFoundError(name)
            return io.BytesIO(git.stdout.read(size + 1)[:-1])

        files = {}
        for line in listing.split("\0")[:-1]:
            facts, path = line.split("\t", 1)
            mode, _, name, size = facts.split()
            is_file = mode.startswith("100") and size.isdigit()
            files[path] = Entry(int(size), partial(open_blob, name, int(size))) if is_file else Entry(problem=LINK)
        yield files


def _git(folder: Path, *words: str, **variables: str) -> str:
    try:
        done = subprocess.run([*GIT, *words], cwd=folder, env=_environment() | variables, capture_output=True)
    except OSError as error:
        raise InputError(f"cannot run git: {error}") from error
    if done.returncode:
        raise InputError(f"git cannot read {folder}: {' '.join(done.stderr.decode(errors='replace').split())}")
    return os.fsdecode(done.stdout)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
