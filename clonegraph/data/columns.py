"""Which column of a user's table holds what, and what its labels and split names mean."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from clonegraph.errors import InputError

# Names per role in `plain` form, in tiers: a later tier counts only when no name of an earlier one is present.
ALIASES = {
    "code": ("code func function sourcecode snippet solution program", "source content text"),
    "label": ("similar label labels clone isclone issimilar", "target duplicate isduplicate"),
    "group": ("group groupid problem problemid", "task taskid question questionid problemname", "label labels class"),
    "language": ("language", "lang", "programminglanguage"),
    "id": ("id", "idx", "index", "snippetid", "submissionid", "filename", "path"),
    "split": ("split", "partition"),
}
SIDES = (("1", "2"), ("a", "b"), ("left", "right"))
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
LABEL_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "clone", "similar"), 1),
    **dict.fromkeys(("false", "f", "no", "n", "nonclone", "notclone", "dissimilar"), 0),
}
# PoolC's id columns are null for one class each, so they give the label away as surely as the groups do.
PAIR_IDS = ("pairid", "questionpairid")


@dataclass(frozen=True)
class Columns:
    """The only columns that are ever read. Each role has a name per side: one for snippets, two for pairs."""

    code: tuple[str, ...]
    group: tuple[str, ...]
    language: tuple[str, ...]
    id: tuple[str, ...]
    label: tuple[str, ...]
    split: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for role in vars(self).values() for name in role))


def plain(name: str) -> str:
    """A header without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def known_names() -> set[str]:
    """Every header that means something to us, in `plain` form."""
    tiers = [tier for role in ALIASES for sides in (1, 2) for tier in _spellings(role, sides)]
    return {name for tier in tiers for names in tier for name in names}


def find_columns(
    header: Sequence[str], role: str, where: object, *, sides: int = 1, chosen: str | None = None
) -> tuple[str, ...]:
    """The column (or with `sides=2` the two) that plays `role`, or () if none does. `chosen` is the user's flag."""
    tiers = [[tuple(map(plain, chosen.split(",")))]] if chosen else _spellings(role, sides)
    present = [plain(name) for name in header]
    for tier in tiers:
        hits = [names for names in dict.fromkeys(tier) if set(names) <= set(present)]
        matching = [name for name in header if any(plain(name) in names for names in hits)]
        if chosen and set(exact := [name.strip() for name in chosen.split(",")]) <= set(header):
            return tuple(exact)
        if len(hits) == 1 and len(matching) == len(hits[0]):
            return tuple(header[present.index(name)] for name in hits[0])
        if hits:
            fix = f"choose with --{role}_column" if role in ("code", "label", "group") else "rename one"
            raise InputError(f"{where}: {_listed(matching)} could each be the {role} column; {fix}")
    if chosen:
        raise InputError(f"{where}: --{role}_column names {chosen!r}, but the columns are {_listed(header)}")
    return ()


def choose_columns(
    header: Sequence[str], where: object, code: str | None = None, label: str | None = None, group: str | None = None
) -> Columns:
    """The roles in a pair table or a snippet table; `code`, `label` and `group` are the user's flags."""
    codes = find_columns(header, "code", where, sides=2, chosen=code) or find_columns(header, "code", where)
    if not 1 <= len(set(codes)) == len(codes) <= 2:
        raise InputError(
            f"{where}: expected the columns code1 and code2, or one column code, but found {_listed(header)}; "
            "name the one or the two with --code_column"
        )
    sides = len(codes)
    language = find_columns(header, "language", where, sides=sides) or find_columns(header, "language", where) * sides
    columns = Columns(
        code=codes,
        group=find_columns(header, "group", where, sides=sides, chosen=group),
        language=language,
        id=find_columns(header, "id", where, sides=sides),
        label=find_columns(header, "label", where, chosen=label) if sides == 2 else (),
        split=find_columns(header, "split", where),
    )
    if columns.group and len(columns.group) != sides:
        raise InputError(f"{where}: --group_column must name a column for each code column, {_listed(codes)}")
    if not columns.group and not columns.label:
        role, example = ("label", "similar or label") if sides == 2 else ("group", "group or problem")
        raise InputError(
            f"{where}: no {role} column (such as {example}) among {_listed(header)}; name it with --{role}_column"
        )
    for name in codes:
        if name in (*columns.group, *columns.label, *columns.split) or plain(name) in PAIR_IDS:
            raise InputError(f"{where}: the column {name!r} gives the label away, so it is forbidden as model input")
    return columns


def parse_label(text: str) -> int | None:
    """1 for a clone, 0 for a non-clone, None for anything else."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return LABEL_WORDS.get(plain(text))
    return int(number) if number in (0, 1) else None


def problem_key(name: str) -> str:
    """What all spellings of a problem's name share: `Problem_07` is `problem7`, and `7.0` is `7` saved as a float."""
    name = re.sub(r"^(\d+)[.,]0$", r"\1", unicodedata.normalize("NFKC", name).casefold().strip())
    name = re.sub(r"(?<!\d)0+(?=\d)", "", name)
    name = re.sub(r"(?<=.)[\s_-]+", " ", name)
    return re.sub(r"(?<!\d) | (?!\d)", "", name)  # 1_23 is not 12_3


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the one spelling that stands for its problem, whatever order they come in."""
    first: dict[str, str] = {}
    return {
        name: first.setdefault(problem_key(name), re.sub(r"^(\d+)\.0$", r"\1", name)) for name in sorted(set(names))
    }


def split_name(name: str) -> str:
    name = name.strip().casefold()
    return SPLIT_NAMES.get(name, name)


def _spellings(role: str, sides: int) -> list[list[tuple[str, ...]]]:
    forms = ("{name}{side}", "{side}{name}", "code{side}{name}")  # code_1, left_code, code1_group
    if sides == 1:
        return [[(name,) for name in tier.split()] for tier in ALIASES[role]]
    return [
        [
            tuple(form.format(name=name, side=side) for side in both)
            for name in tier.split()
            for form in forms
            for both in SIDES
        ]
        for tier in ALIASES[role]
    ]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20]) or "none"
