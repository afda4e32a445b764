import csv
import json
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

import detect

MARKUP = "</pre><script>document.title='ran'</script><img src=x>"


@pytest.fixture
def run(tiny_run):
    return lambda *words: detect.main(["--run", str(tiny_run), *map(str, words)])


def save_rows(path, rows, **dialect):
    with path.open("w", newline="", encoding=dialect.pop("encoding", "utf-8")) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def load_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_pairs_keep_every_row_and_column_in_order(run, detector, programs, tmp_path):
    header = ["id", "Code 1", "Code 2", "score"]
    rows = [
        ["007", programs.primes, programs.words, "-1"],
        ["2921e060", programs.primes, programs.primes_commented, "NA"],
        ["3", "None", programs.gcd, ""],
        ["4", "", programs.gcd, ""],
    ]
    table = save_rows(tmp_path / "in.csv", [header, *rows], delimiter=";", encoding="utf-16")
    assert run("--pairs", table, "--output", tmp_path / "out.csv") == 0
    out = load_rows(tmp_path / "out.csv")
    assert list(out[0]) == [*header[:3], "input_score", "score", "clone", "overlap", "verdict"]
    assert [list(row.values())[:4] for row in out] == rows
    assert float(out[0]["score"]) == pytest.approx(detector.compare(programs.primes, programs.words).score, abs=1e-4)
    assert [(row["clone"], row["score"] != "") for row in out[1:]] == [("1", True), ("0", False), ("0", False)]


def test_cells_may_name_files_beside_the_table(run, programs, write, capsys):
    root = write({"x/a.py": programs.primes, "x/b.py": programs.primes_renamed})
    assert run("--pairs", save_rows(root / "in.csv", [["file1", "file2"], ["x/a.py", "x\\b.py"]])) == 0
    assert "renamed copy" in capsys.readouterr().out
    assert run("--pairs", save_rows(root / "in.csv", [["code1", "code2"], ["x/a.py", "x/gone.py"]])) == 2
    assert "row 2: x/gone.py: no such file" in capsys.readouterr().err


def test_no_cell_is_a_formula_in_csv_and_json_is_verbatim(run, programs, tmp_path):
    cells = ["=1+1", "@cache\ndef f(): return 1", " +A1", "-2+3"]
    table = save_rows(tmp_path / "in.csv", [["code1", "code2", "=x"], *([cell, programs.gcd, "-2"] for cell in cells)])
    assert run("--pairs", table, "--output", tmp_path / "out.csv", "--output", tmp_path / "out.json") == 0
    assert [(row["code1"], row["'=x"]) for row in load_rows(tmp_path / "out.csv")] == [(f"'{c}", "-2") for c in cells]
    assert [row["code1"] for row in json.loads((tmp_path / "out.json").read_text())["pairs"]] == cells


def test_the_exit_status_fails_only_when_asked_and_clones_are_found(run, programs, write):
    root = write({"a.py": programs.gcd, "b.py": programs.gcd, "empty.py": ""})
    assert run(root) == 0
    assert run(root, "--fail_on_clones") == 1
    assert run(root / "a.py", root / "b.py", "--fail_on_clones") == 1
    assert run(root / "a.py", root / "empty.py", "--fail_on_clones") == 0


def test_a_search_is_saved_with_lines_clusters_and_skipped_files(run, programs, write, tmp_path):
    root = write({"a.py": programs.primes, "b.py": "\n" + programs.primes_renamed, "c.txt": "x"})
    assert run(root, "--by", "function", "--save_index", tmp_path / "saved") == 0
    assert run(tmp_path / "saved", "--output", tmp_path / "out.json", "--output", tmp_path / "out.csv") == 0
    [row], result = load_rows(tmp_path / "out.csv"), json.loads((tmp_path / "out.json").read_text())
    assert [row[name] for name in ("name_b", "first_line_b", "last_line_b", "cluster")] == ["solve", "2", "8", "1"]
    assert [[member["name"] for member in each] for each in result["clusters"]] == [["primes_below", "solve"]]
    assert result["skipped"] == {"of unknown type (.txt)": [f"{root.as_posix()}/c.txt"]}


@pytest.mark.parametrize("ending", [".csv", ".json", ".jsonl", ".parquet", ".html"])
def test_a_search_that_finds_nothing_still_writes_its_output(run, programs, write, tmp_path, ending):
    assert run(write({"a.py": programs.gcd}), "--output", tmp_path / f"out{ending}", "--fail_on_clones") == 0
    assert (tmp_path / f"out{ending}").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that allows any name")
def test_file_names_cannot_send_escape_sequences_to_the_terminal(run, programs, write, capsys):
    name = "\x1b[2J\x9b" + os.fsdecode(b"\xff")
    assert run(write({f"{name}{n}.py": programs.gcd for n in range(3)} | {name: "x"})) == 0
    assert run(write({name: "x"}, "none")) == 2
    printed = "".join(capsys.readouterr())
    assert "\\x1b[2J" in printed
    assert printed.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name two files"),
        (["a.py"], "nothing to be compared with"),
        (["a.py", "gone.py"], "gone.py: no such file"),
        (["a.py", "in.csv"], "cannot tell the language"),
        (["a.py", "a.py", "--output", "a.py"], "expected a file ending in"),
        (["--pairs", "in.csv"], "expected the columns code1 and code2"),
        (["--pairs", "java.csv"], "name its language"),
        (["--pairs", "in.csv", "--output", "in.csv"], "one of this command's inputs"),
    ],
)
def test_bad_input_gets_status_2_and_one_message(run, write, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(write({"a.py": "print(1)", "in.csv": "x,y\n1,2\n", "java.csv": "a,b\nf() {g();},h() {i();}"}))
    assert run(*words) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message


def test_importing_the_package_and_the_command_loads_nothing_heavy():
    code = "import sys, clonegraph, detect; sys.exit(bool({'numpy', 'torch', 'pyarrow'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(detect.__file__).parent).returncode == 0


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.marked, self.in_mark = set(), "", "", False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.in_mark = tag == "mark"

    def handle_endtag(self, tag):
        self.in_mark = False

    def handle_data(self, data):
        self.text += data
        self.marked += data * self.in_mark


@pytest.mark.parametrize("in_browser", [False, True])
def test_the_page_marks_matching_code_and_keeps_markup_as_text(run, programs, write, tmp_path, in_browser):
    browser = shutil.which("chromium")
    if in_browser and not browser:
        pytest.skip("chromium is not on PATH")
    root = write({"a&amp;.py": f'{programs.primes}assert "{MARKUP}é"\n', "b.py": programs.primes_renamed})
    path = tmp_path / "report.html"
    assert run(root, "--rank_by", "overlap", "--output", path) == 0
    html = path.read_text(encoding="utf-8")
    if in_browser:
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
        flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
        words = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
        html = subprocess.run([*words, path.as_uri()], capture_output=True, encoding="utf-8", timeout=120).stdout
    page = Page(html)
    assert "<title>Clone report</title>" in html
    assert not page.tags & {"script", "img", "link"}
    assert f"{MARKUP}é" in page.text
    assert "a&amp;.py" in page.text
    assert "sieve[multiple] = False" in page.marked
    assert "flags[multiple] = False" in page.marked
    assert "assert" not in page.marked
