import csv
import re
import shlex
from pathlib import Path

import preprocess
from clonegraph.data import sources

MANUAL = (Path(__file__).parents[2] / "docs" / "data.md").read_text("utf-8")


def test_the_commands_of_the_manual_run_and_print_what_it_shows(samples, tmp_path, monkeypatch, capsys):
    demo = sorted((Path(sources.__file__).parent / "demo").glob("*/*.py"))
    tables = {
        "solutions.csv": [(path.read_text("utf-8"), path.parent.name) for path in demo],
        "more.csv": [(row["code"], row["group"]) for row in samples.snippets()],
    }
    monkeypatch.chdir(tmp_path)
    for name, rows in tables.items():
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("code", "group"), *rows])
    for flags in re.findall(r"^python preprocess\.py (.*)", MANUAL, re.MULTILINE):
        assert not preprocess.main([*shlex.split(flags), "--cache_dir", "cache"])
    printed = capsys.readouterr().err
    assert re.search(r"```\n(Data: .*?)```", MANUAL, re.DOTALL)[1] in printed
    assert "Data: more.csv" in printed
