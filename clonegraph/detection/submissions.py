"""Which files of a class are one student's work."""

import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath

from clonegraph.detection import endings
from clonegraph.detection.entries import ARCHIVE_ENDINGS
from clonegraph.detection.ignoring import LIBRARY_FOLDERS
from clonegraph.detection.walking import EMPTY, ENVIRONMENT, EXCLUDED, OF_A_TOOL, Found

# Course systems that export loose files start each name with its student.
EXPORTED_NAMES = [
    re.compile(r"(.+?_\d+)_assignsubmission_"),  # Moodle
    re.compile(r"([^_]+)_(?:LATE_|late_)?(\d{3,})_\d{3,}_"),  # Canvas
    re.compile(r"(.+?)_attempt_\d{4}(?:-\d\d){5}"),  # Blackboard
]
COURSE_FILE = re.compile(r"\..*|readme[^/]*|index\.html|thumbs\.db|desktop\.ini|.*\.(csv|xlsx|json|xml|ya?ml)")
ARCHIVE_OR_FOLDER = re.compile(f"({'|'.join(map(re.escape, ARCHIVE_ENDINGS))})?/$", re.IGNORECASE)
RECEIPT = re.compile(rf"{EXPORTED_NAMES[-1].pattern}\.txt")  # Blackboard adds one for each student
HARMLESS = (EXCLUDED, EMPTY, endings.NOT_CODE, endings.SCRIPT)
DOUBTFUL = (OF_A_TOOL, ENVIRONMENT, endings.UNKNOWN)
USUAL_FROM = 5  # submissions


def split_class(found: list[Found], folder: str = "") -> dict[str, list[Found]]:
    """Each top-level folder, archive or file, below any wrappers, with all that is in it."""
    entries = defaultdict(list)
    for each in found:
        name, slash, rest = each.name.removeprefix(folder).partition("/")
        is_left_out = not rest and each.skipped in (OF_A_TOOL, ENVIRONMENT, EXCLUDED)
        if not is_left_out and not (each.skipped and COURSE_FILE.fullmatch(name.lower() + slash)):
            entries[name + slash].append(each)

    if wrapper := _wrapper(entries, folder):
        inside = split_class(entries.pop(wrapper), folder + wrapper)
        return inside | {folder + name: files for name, files in entries.items()}

    students = defaultdict(list)
    for name, student in zip(entries, _students(list(entries)), strict=True):
        students[student].append(name)
    return {
        folder + (student if len(names) > 1 else names[0]): [each for name in names for each in entries[name]]
        for student, names in students.items()
    }


def hiding_places(submissions: list[list[Found]]) -> list[list[Found]]:
    """For each submission, what was passed over and may hold code.

    A library folder or an odd file that most of the class has, such as input.txt, comes with the assignment. To name
    everyone for it would bury the few who matter.
    """

    def name_of(found: Found) -> str:
        return PurePosixPath(found.name).name

    def may_hold_code(found: Found) -> bool:
        name = name_of(found)
        if found.skipped == OF_A_TOOL and name not in LIBRARY_FOLDERS.split():
            return False
        if found.skipped.startswith(DOUBTFUL):
            return holders[name] < max(len(submissions) // 2 + 1, USUAL_FROM) and not RECEIPT.fullmatch(name)
        return not found.skipped.startswith(HARMLESS)

    skipped = [[each for each in files if each.skipped] for files in submissions]
    holders = Counter(name for files in skipped for name in set(map(name_of, files)))
    return [list(filter(may_hold_code, files)) for files in skipped]


def _wrapper(entries: dict[str, list[Found]], folder: str) -> str | None:
    """The only folder or archive, if no code lies beside it."""
    candidates = [name for name, files in entries.items() if name.endswith("/") or not files[0].skipped]
    if len(candidates) != 1 or not candidates[0].endswith("/"):
        return None
    inside = [each.name.removeprefix(folder + candidates[0]) for each in entries[candidates[0]] if not each.skipped]
    # Beside other students' essays, a folder of loose source files is one student's work, not the class.
    return candidates[0] if inside and (len(entries) == 1 or all("/" in name for name in inside)) else None


def _students(names: list[str]) -> list[str]:
    for pattern in EXPORTED_NAMES:
        students = ["_".join(match.groups()) if (match := pattern.match(name)) else "" for name in names]
        if sum(map(bool, students)) * 2 > len(names) and len(set(students) - {""}) > 1:
            return [student or name for student, name in zip(students, names, strict=True)]
    return [ARCHIVE_OR_FOLDER.sub("", name) for name in names]  # s1.zip, and s1 that it was unpacked to
