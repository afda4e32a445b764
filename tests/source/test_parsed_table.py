import subprocess
import sys
from pathlib import Path

import pytest
from test_own_names import program

from clonegraph.errors import InputError
from clonegraph.source import parsed_columns as columns
from clonegraph.source import parsing
from clonegraph.source.analysis import analyse
from clonegraph.source.languages import LANGUAGES
from clonegraph.source.parsing import analyse_all
from clonegraph.source.structure import node_type

NAMES = [*LANGUAGES, "python", "python"]
CODES = [*map(program, LANGUAGES), "", "é = ("]


def test_each_row_is_that_snippets_analysis():
    table = analyse_all(CODES, NAMES, structure=True)
    table.validate(full=True)
    for row, code, language in zip(table.to_pylist(), CODES, NAMES, strict=True):
        analysis = analyse(code, language, structure=True)
        plain = ("tokens", "problem", *columns.LIST_COLUMNS, *columns.KEY_COLUMNS)
        assert row == {name: getattr(analysis, name) for name in plain} | analysis.structure


def test_no_snippets_give_an_empty_table_with_the_same_columns():
    table = analyse_all([], [])
    assert (table.num_rows, table.schema) == (0, analyse_all(["x"], ["python"]).schema)
    assert not set(table.column_names) & set(columns.STRUCTURE_COLUMNS)


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="cobol"):
        analyse_all(["x"], ["cobol"])


def test_a_small_input_starts_no_pool(monkeypatch):
    monkeypatch.setitem(sys.modules, "loky", None)
    assert analyse_all(CODES, NAMES, workers=8).num_rows == len(CODES)


def test_workers_give_the_same_table(monkeypatch):
    alone = analyse_all(CODES, NAMES)
    monkeypatch.setattr(parsing, "BATCH_CHARACTERS", 300)
    monkeypatch.setattr(parsing, "WORKER_CHARACTERS", 300)
    assert analyse_all(CODES, NAMES, workers=2).equals(alone)


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        "from clonegraph.source.parsing import analyse_all\n"
        "print(analyse_all(['x = 1 #' + '.' * 100_000] * 12, ['python'] * 12, workers=2).num_rows)\n"
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("12\n", "")


def test_chunks_tile_the_tokens_and_know_what_they_use():
    code = "import os\nclass A: pass\ndef f(): return A()\ndef g(): return g() + f()\nx = g()\nx += 1"
    structure = analyse(code, "python", structure=True).structure
    assert structure[columns.CHUNK_STARTS] == [0, 2, 6, 15, 28]
    assert structure[columns.CHUNK_ENDS] == [2, 6, 15, 28, 36]
    assert structure[columns.CHUNK_KINDS] == [1, 3, 2, 2, 1]
    assert structure[columns.CHUNK_DEP_LEVELS] == [0, 0, 1, 2, 3]
    assert structure[columns.CALL_EDGES] == [2, 1, 3, 2, 4, 3]
    assert structure[columns.TYPE_EDGES] == [2, 1]
    assert structure[columns.DEP_LEVELS][27:29] == [2, 3]
    assert structure[columns.CALL_TARGETS][28:] == [0, 0, 3, 0, 0, 0, 0, 0]
    assert structure[columns.DEF_USE][28:] == [1, 0, 2, 0, 0, 1, 0, 0]
    assert structure[columns.TYPE_REFS][12] == structure[columns.SYMBOL_IDS][3] == 1


def test_tokens_know_their_place_in_the_tree_whatever_the_comments():
    structure = analyse("if a:  # why\n    b = 1\nc", "python", structure=True).structure
    assert structure[columns.AST_DEPTH] == [2, 2, 2, 5, 5, 5, 2]
    assert structure[columns.SIBLING_INDEX] == [0, 1, 2, 0, 1, 2, 0]
    assert structure[columns.STRUCTURE_IDS] == [5, 5, 5, 6, 6, 6, 1]
    assert structure == analyse("if a:\n b = 1\nc", "python", structure=True).structure


def test_node_types_are_the_same_in_every_language():
    types = {analyse("if (a) b;", name, structure=True).structure[columns.AST_NODE_TYPE][0] for name in ("java", "c")}
    assert types == {node_type("if_statement")} == {686}
