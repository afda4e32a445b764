"""What a change did to the files that are searched, for --since."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clonegraph.detection.entries import Entry, folder_of
from clonegraph.detection.files import ReadOptions, Snippet, read_entries
from clonegraph.detection.repository import branch_point, common_repository, files_at, repository_of
from clonegraph.errors import InputError

RENAMED_FROM = 0.5  # the share of lines that a renamed file keeps, as in git


@dataclass(frozen=True)
class Changes:
    before: list[Snippet]
    """The files before the change. One that was renamed since has today's path and origin."""
    changed: set[str]
    """The paths of today's files that are new or have other text."""


def read_changes(ref: str, paths: Sequence[Path], files: Sequence[Snippet], options: ReadOptions) -> Changes:
    """Compare `files`, which were read from `paths`, with the commit at which this work branched off `ref`."""
    if not (root := common_repository(paths)):
        raise InputError(f"--since needs {', '.join(map(str, paths))} to be in one git repository")
    with files_at(root, branch_point(root, ref)) as stored:
        places = [(path, _entry_at(stored, path.resolve().relative_to(root).as_posix())) for path in paths]
        before = {file.origin: file for file in read_entries(places, options).files}
        # A file may have been moved here from anywhere in the repository.
        deleted = folder_of((name, entry) for name, entry in stored.items() if not os.path.lexists(root / name))
        gone = {file.origin: file for file in read_entries([(root, deleted)], options).files} | before

    new = []
    for file in files:
        if gone.pop(file.origin, None):
            continue
        location = (options.root or Path()) / file.path
        if repository_of(location) == root:
            new.append(file)
        else:  # a submodule has a history of its own
            before[file.origin] = file
    for old, file in _renames(list(gone.values()), new):
        before.pop(old.origin, None)
        before[file.origin] = replace(old, path=file.path, origin=file.origin, submission=file.submission)
    changed = {file.path for file in files if file.origin not in before or before[file.origin].code != file.code}
    return Changes(list(before.values()), changed)


def _entry_at(stored: dict[str, Entry], path: str) -> Entry:
    folder = "" if path == "." else f"{path}/"
    inside = ((name.removeprefix(folder), entry) for name, entry in stored.items() if name.startswith(folder))
    return stored.get(path) or folder_of(inside)


def _renames(gone: list[Snippet], new: list[Snippet]) -> Iterator[tuple[Snippet, Snippet]]:
    """Pair files by their lines, the most alike first. Git could not: it sees no file that was never added."""

    def lines(file: Snippet) -> set[str]:
        return set(map(str.strip, file.code.split("\n"))) - {""}

    holders, sizes = defaultdict(list), []
    for number, file in enumerate(gone):
        sizes.append(len(held := lines(file)))
        for line in held:
            holders[line].append(number)
    candidates = []
    for at, file in enumerate(new):
        held = lines(file)
        for number, shared in Counter(number for line in held for number in holders.get(line, ())).items():
            if (share := shared / max(len(held), sizes[number])) >= RENAMED_FROM:
                candidates.append((-share, Path(file.path).name != Path(gone[number].path).name, number, at))
    free_old, free_new = set(range(len(gone))), set(range(len(new)))
    for *_, number, at in sorted(candidates):
        if number in free_old and at in free_new:
            free_old.remove(number)
            free_new.remove(at)
            yield gone[number], new[at]
