"""Reading each layout of data into a pool."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clonegraph.config import Config
from clonegraph.data.columns import find_columns, parse_label, usual_spellings
from clonegraph.data.contradictions import without_contradictions
from clonegraph.data.data_report import spelling_notes
from clonegraph.data.pool import SNIPPET_SCHEMA, Part, Pool, part_of_pairs
from clonegraph.data.problem_folders import name_problems
from clonegraph.data.sources import Source, find_source
from clonegraph.data.table_choice import choose_tables
from clonegraph.data.table_pool import EXTRA, read_tables
from clonegraph.data.tables import read_table
from clonegraph.errors import InputError
from clonegraph.source.languages import language_of, resolve_language
from clonegraph.source.text import read_text


def read_pool(source: Source, config: Config, extra: str | None = None) -> Pool:
    """Read and check the data, with no cache. Rows that are left out are counted in the pool's report."""
    languages = [resolve_language(name.strip()) for name in config.language.split(",")] if config.language else []
    offered = source.files
    if source.layout == "tables":
        source = choose_tables(source, config)
        pool = read_tables(source, config, extra)
    else:
        pool = (_read_pair_lists if source.layout == "pair lists" else _read_problem_folders)(source, config)
    if not len(pool.snippets):
        raise InputError(f"{config.dataset_name} has no rows")

    if pool.snippets["language"].null_count:
        if len(languages) > 1:
            raise InputError(f"{config.dataset_name} names no languages to select from; give --language just one")
        usual = "python" if not pool.benchmark else "java" if pool.snippets["group"].null_count else "cpp"
        named = pc.fill_null(pool.snippets["language"], languages[0] if languages else usual)
        pool = replace(pool, snippets=pool.snippets.set_column(2, "language", named), language_assumed=not languages)
    elif languages:
        present = pool.snippets["language"].unique().to_pylist()
        if not set(languages) & set(present):  # one list serves all sources, and each may have only some of it
            wanted = " or ".join(languages)
            raise InputError(f"{config.dataset_name} has no {wanted} code, only {', '.join(sorted(present))}")
        pool = pool.select(pc.is_in(pool.snippets["language"], pa.array(languages)).to_numpy(), "other_language")

    code = pool.snippets["code"]
    pool = pool.select(~pc.or_(pc.equal(code, ""), pc.utf8_is_space(code)).to_numpy(), "empty_code")
    if not len(pool.snippets):
        raise InputError(f"{config.dataset_name} has no code: every snippet is empty")
    pool, used = without_contradictions(pool), {file.path for file in source.files}
    unused = [file.path.relative_to(source.root).as_posix() for file in offered if file.path not in used]
    return replace(pool, report={"layout": source.layout, "files": len(used), "unused": unused, **pool.report})


def read_column(config: Config, name: str) -> tuple[np.ndarray, pa.Array]:
    """A further column, which never joins a corpus: each row's one or two pool indices, and its value as text."""
    source = find_source(config.dataset_name, config.dataset_config)
    if source.layout != "tables":
        raise InputError(f"{config.dataset_name} is no table, so it has no column {name!r}")
    pool = read_pool(source, config, extra=name)
    values = pa.array(pool.report[EXTRA], pa.string())
    if listed := [part.pairs for part in pool.parts.values() if part.pairs is not None]:
        rows = np.concatenate(listed)
        return rows[:, :2], values.take(rows[:, 3])
    return np.arange(len(pool.snippets))[:, None], values.take(pool.snippets[EXTRA].combine_chunks())


def _read_problem_folders(source: Source, config: Config) -> Pool:
    def printable(name: str) -> str:
        return name.encode(errors="backslashreplace").decode()  # a file's name need not be valid Unicode

    files = source.files
    codes = [read_text(file.path, config.encoding) for file in files]
    problems = name_problems([printable(file.group).split("/") for file in files], codes, config)
    usual = usual_spellings(problems)
    snippets = {
        "id": [printable(file.path.relative_to(source.root).as_posix()) for file in files],
        "code": codes,
        "language": [language_of(file.path) for file in files],
        "group": [usual[name] for name in problems],
    }
    splits = np.array([file.split for file in files])
    parts = {str(name): Part(np.flatnonzero(splits == name).astype(np.int32)) for name in np.unique(splits)}
    report = {"rows": len(files), "rows_dropped": {}, "notes": spelling_notes(usual)}
    return Pool(pa.table(snippets, SNIPPET_SCHEMA), parts, report)


def _read_pair_lists(source: Source, config: Config) -> Pool:
    """CodeXGLUE's BigCloneBench: `data.jsonl` has `idx` and `func`; each list has lines of two ids and a label."""
    functions, *lists = source.files
    table = read_table(functions.path, encoding=config.encoding)
    found = [find_columns(table.column_names, role, functions.path) for role in ("id", "code")]
    if not all(found):
        raise InputError(f"{functions.path}: expected the keys idx and func, but found {table.column_names}")
    ids, code = (table[name].cast(pa.string()).fill_null("") for (name,) in found)
    position: dict[str, int] = {}
    for row, name in enumerate(ids.to_pylist()):
        if code[position.setdefault(name, row)] != code[row]:
            raise InputError(f"{functions.path}, row {row + 1}: the id {name!r} already belongs to other code")

    pairs: dict[str, list[int]] = {}
    labels: dict[str, int | None] = {}
    dropped: Counter[str] = Counter()
    for file in lists:
        flat = pairs.setdefault(file.split, [])
        for row, line in enumerate(read_text(file.path, config.encoding).splitlines(), 1):
            if not (cells := line.split()):
                dropped["empty_row"] += 1
                continue
            if len(cells) != 3:
                raise InputError(f"{file.path}, row {row}: expected two ids and a label, but found {line[:60]!r}")
            left, right, text = cells
            label = labels[text] if text in labels else labels.setdefault(text, parse_label(text))
            if label is None:
                raise InputError(f"{file.path}, row {row}: unknown label {text!r}; use 1 or 0")
            if left in position and right in position:
                flat += position[left], position[right], label
            else:
                unknown = right if left in position else left
                raise InputError(f"{file.path}, row {row}: {functions.path.name} has no function with id {unknown!r}")

    nulls = pa.nulls(len(table), pa.string())
    parts = {name: part_of_pairs(np.array(flat, np.int32).reshape(-1, 3), len(table)) for name, flat in pairs.items()}
    report = {"rows": sum(map(len, pairs.values())) // 3 + dropped.total(), "rows_dropped": dict(dropped)}
    return Pool(pa.table([ids, code, nulls, nulls], schema=SNIPPET_SCHEMA), parts, report, benchmark=True)
