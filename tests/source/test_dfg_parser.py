import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from dfg_parser import extract_dataflow, main


def write(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return str(folder / name)


def test_json_is_a_line_for_each_file(tmp_path, capsys):
    paths = [write(tmp_path, "a.py", "a = 1\nb = a", "utf-16"), write(tmp_path, "B.java", "int x = 2;")]
    assert main([*paths, "--json"]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert first == {
        "path": paths[0],
        "language": "python",
        "tokens": ["a", "=", "1", "b", "=", "a"],
        "nodes": [0, 2, 3, 5],
        "edges": [[0, 2], [3, 5], [5, 0]],
    }
    assert (second["language"], second["edges"]) == ("java", [[1, 3]])


def test_the_listing_gives_each_sources_line_and_names_a_problem(tmp_path, capsys):
    assert main([write(tmp_path, "a.txt", "a = 1\nb = a\nif (:"), "--language", "py"]) == 0
    out, err = capsys.readouterr()
    assert "2  a <- a:1" in out
    assert "syntax error" in err


def test_extract_dataflow_takes_python_by_default():
    assert extract_dataflow("a = 1").edges == [(0, 2)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("a.txt", "x", "--language"), ("a.py", "\0\0\0x", "binary"), ("a.java", "while (a) " * 300 + "f();", "limit")],
    ids=["ending", "binary", "limit"],
)
def test_bad_input_gets_one_message_with_the_file(tmp_path, capsys, name, text, cause):
    assert main([write(tmp_path, name, text)]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert name in message
    assert cause in message


def test_the_picture_draws_every_edge_and_keeps_code_as_text(tmp_path):
    code = 's = "</text><script>alert(1)</script>"\nt = s  # \x07'
    assert main([write(tmp_path, "a&b.py", code), "--svg", str(tmp_path / "flow.svg")]) == 0
    elements = list(ElementTree.parse(tmp_path / "flow.svg").iter())
    assert sum("edge" in element.get("class", "") for element in elements) == 3
    assert code.splitlines()[0] in [element.text for element in elements]
    assert not any(element.tag.endswith("script") for element in elements)


def test_the_encoding_flag_reads_a_file_that_declares_none(tmp_path, capsys):
    assert main([write(tmp_path, "a.py", 's = "张伟"', "gbk"), "--encoding", "gbk"]) == 0
    assert 's = "张伟"' in capsys.readouterr().out


def test_escape_codes_in_a_file_name_do_not_reach_the_terminal(tmp_path, capsys):
    assert main([write(tmp_path, "\x1b[2J.py", "if (:")]) == 0
    for text in capsys.readouterr():
        assert "\\x1b[2J.py" in text
        assert "\x1b" not in text


def test_the_manuals_examples_give_what_it_says(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "languages.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for name in ("solution.py", "A.java", "b.cpp", "answer.txt"):
        write(tmp_path, name, "a = 1\nb = a\n")
    commands = re.findall(r"^python dfg_parser.py (.*)", page, re.MULTILINE)
    assert [main(shlex.split(line, comments=True)) for line in commands] == [0] * 4
    assert capsys.readouterr().out.startswith(re.search(r"```text\n(.*?)```", page, re.DOTALL)[1])
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(re.sub(r"(?m)^(.*)  # (\[.*\]).*", r"assert \1 == \2", example))
