import json
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from classroom import DEMO, renamed

import detect


def lines_of(*problems):
    return "".join(line for name in problems for line in (DEMO / name / "2.py").open() if line.strip())


def function(name, body):
    return f"def {name}():\n{textwrap.indent(body, '    ')}\n\n"


OLD = function("old", lines_of("knapsack", "caesar_cipher"))
LONG = lines_of("connected_components", "count_inversions")
BEFORE, AFTER = lines_of("edit_distance", "count_primes"), lines_of("evaluate_postfix", "fewest_coins")
OTHER, MORE = lines_of("interval_scheduling", "prime_factors"), lines_of("fizz_buzz", "grid_paths", "polygon_area")
FILES = {
    "src/a.py": OLD + function("large", BEFORE + LONG + AFTER),
    "src/b.py": OLD + function("other", OTHER),
    "src/c.py": function("long", lines_of("longest_increasing_subsequence", "anagram_check", "missing_number")),
}


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


def with_small_edits(code):
    lines = renamed(code).splitlines(keepends=True)
    for at in range(4, len(lines), 7):
        indent = lines[at][: -len(lines[at].lstrip())]
        lines[at] = lines[at] if lines[at].lstrip().startswith("el") else f"{indent}log({at})\n{lines[at]}"
    return "".join(lines).replace("+ 1", "+ 2").replace("<=", "<")


@pytest.fixture
def change(write, monkeypatch):
    """Commit FILES on main, and then these changes on a branch."""
    monkeypatch.chdir(write(FILES))
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Start")
    git("checkout", "-b", "work")

    def change(files):
        for name in [name for name, code in files.items() if code is None]:
            Path(name).unlink()
        write({name: code for name, code in files.items() if code is not None})
        git("add", "-A")
        git("commit", "--allow-empty", "-m", "Change")

    return change


PASSING = {
    "a comment beside an old duplicate": {"src/b.py": "# why\n" + FILES["src/b.py"]},
    "an edit to an old duplicate": {"src/b.py": FILES["src/b.py"].replace("print(", "print(1, ", 1)},
    "an old duplicate renamed": {"src/b.py": renamed(FILES["src/b.py"]).replace("def old", "def new")},
    "a file moved": {"src/b.py": None, "lib/b.py": FILES["src/b.py"]},
    "an old duplicate moved": {"src/b.py": function("other", OTHER), "src/c.py": FILES["src/c.py"] + OLD},
    "a block moved": {"src/a.py": OLD + function("large", BEFORE + AFTER), "src/d.py": function("part", LONG)},
    "new code": {"src/d.py": function("new", MORE)},
}
FAILING = {
    "35 lines copied with small edits": {"src/d.py": function("new", with_small_edits(LONG))},
    "a function copied with small edits": {"src/d.py": with_small_edits(FILES["src/c.py"])},
    "a block pasted into a new function": {"src/d.py": function("new", MORE + LONG + lines_of("modular_power"))},
    "a block pasted within its file": {"src/a.py": FILES["src/a.py"] + function("new", MORE + LONG)},
    "a block pasted within its function": {"src/a.py": OLD + function("large", BEFORE + LONG + AFTER + LONG)},
    "a third copy of an old duplicate": {"src/c.py": FILES["src/c.py"] + OLD},
    "a file copied": {"src/d.py": FILES["src/b.py"]},
}


@pytest.mark.parametrize("by", [[], ["--by", "function"]], ids=["block", "function"])
@pytest.mark.parametrize("name", [*PASSING, *FAILING])
def test_the_gate_fails_only_on_duplicates_that_the_change_brings(change, searched, name, by):
    files = (PASSING | FAILING)[name]
    change(files)
    found = searched("--since", "main", *by)
    assert found.status == (name in FAILING), found.printed
    assert all(pair["path_a"] in files for pair in found.pairs)


def test_no_change_passes_in_a_checkout_at_another_path(change, searched, tmp_path, monkeypatch):
    change({"src/b.py": function("other", OTHER)})
    words = ["src", "--by", "function", "--rank_by", "overlap"]
    assert detect.main([*words, "--save_index", str(tmp_path / "saved")]) == 0
    monkeypatch.chdir(shutil.copytree(Path.cwd(), tmp_path / "elsewhere"))
    assert searched("--since", "main").status == 0
    assert searched(Path("src").resolve(), tmp_path / "saved", *words[1:]).status == 0
    Path("src/d.py").write_text(OLD)
    assert searched("src", tmp_path / "saved", *words[1:]).status == 1


def test_sarif_points_at_the_new_lines_by_paths_from_the_repository(change, searched, tmp_path, monkeypatch):
    change({"src/0 new.py": function("new", MORE + LONG), "made/copy.py": FILES["src/a.py"], "lib/e.py": "print(1)"})
    monkeypatch.chdir("src")
    searched(".", "../lib", "../made", "--since", "main", "--exclude", "made", "--output", tmp_path / "out.sarif")
    sarif = json.loads((tmp_path / "out.sarif").read_text())
    [result] = sarif["runs"][0]["results"]
    new, old = (result[kind][0]["physicalLocation"] for kind in ("locations", "relatedLocations"))
    assert (sarif["version"], result["ruleId"]) == ("2.1.0", "pasted-block")
    assert [each["artifactLocation"]["uri"] for each in (new, old)] == ["src/0%20new.py", "src/a.py"]
    assert new["region"]["startLine"] == pytest.approx(2 + MORE.count("\n"), abs=1)
    assert new["region"]["endLine"] == 1 + (MORE + LONG).count("\n")


def test_blocks_are_found_outside_functions_but_a_list_of_like_statements_is_none(searched, write):
    fields = "".join(f"self.field{n} = value{n} = load(value{n - 1})\n" for n in range(60))
    root = write({"script.py": BEFORE + LONG + fields + AFTER + with_small_edits(LONG)})
    [pair] = searched(root / "script.py", "--by", "block").pairs
    assert pair["verdict"] == "pasted block"
    assert pair["last_line_a"] < pair["first_line_b"]
    assert "log(11)" in pair["differences"]


@pytest.mark.parametrize("copies", [1, 2])
def test_a_function_pasted_right_below_its_original_fails(searched, write, change, copies):
    body = OTHER + "print('done')\n"
    root = write({"a.py": "print('done')\n" + "".join(function(f"f{n}", body) for n in range(copies + 1))}, "lone")
    pairs = searched(root, "--by", "block").pairs
    assert len(pairs) == copies and all(pair["last_line_a"] <= pair["first_line_b"] for pair in pairs)
    change({"src/c.py": FILES["src/c.py"] + "".join(function(f"f{n}", MORE) for n in range(copies + 1))})
    assert searched("--since", "main").status == 1


def test_sarif_has_the_fields_that_its_schema_and_code_scanning_require(searched, write, tmp_path):
    root = write(FILES | {"odd #1 [é].py": FILES["src/c.py"], "a.kt": ""})
    searched(root, "--by", "block", "--output", tmp_path / "out.sarif")
    [run] = json.loads((tmp_path / "out.sarif").read_text())["runs"]
    [invocation], driver = run["invocations"], run["tool"]["driver"]
    assert driver["name"] and invocation["executionSuccessful"] is True
    assert sorted(rule["id"] for rule in driver["rules"]) == sorted({each["ruleId"] for each in run["results"]})
    assert len(driver["rules"]) >= 2
    assert all(each["message"]["text"] for each in run["results"] + invocation["toolExecutionNotifications"])
    for result in run["results"]:
        for place in (each["physicalLocation"] for each in result["locations"] + result["relatedLocations"]):
            assert re.fullmatch(r"[\w/:.%~-]+", place["artifactLocation"]["uri"], re.ASCII)
            assert 1 <= place["region"]["startLine"] <= place["region"]["endLine"]
