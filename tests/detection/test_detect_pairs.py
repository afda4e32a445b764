import csv
import io

import pytest
import xlsxwriter

from clonegraph.detection.pairs import read_pairs
from clonegraph.errors import InputError

FILES = {"a.py": "print('a')\n", "b.py": "print('b')\n", "odd (1).txt": "print('odd')\n", "plain": "print('plain')\n"}


@pytest.fixture
def table(write):
    def table(rows, header=("code1", "code2"), encoding="utf-8"):
        csv.writer(text := io.StringIO()).writerows([header, *rows])
        return write(FILES | {"in.csv": text.getvalue().encode(encoding)}) / "in.csv"

    return table


def codes(path, language=None, encoding=None):
    return [[side.code for side in pair] for pair in read_pairs(path, None, language, encoding)[1]]


@pytest.mark.parametrize("odd", ["odd (1).txt", "plain", "gone.py", "gone", "gone (2).txt", "a.py,", "n/a", "."])
def test_one_odd_path_is_refused_by_its_row_and_turns_no_path_into_code(table, odd):
    with pytest.raises(InputError, match=r"in\.csv, row 4: "):
        codes(table([["a.py", "b.py"], ["", ""], ["a.py", odd]]))


def test_paths_with_unknown_endings_are_read_in_the_language_given(table):
    assert codes(table([['"a.py"', "odd (1).txt"]]), "python") == [[FILES["a.py"], FILES["odd (1).txt"]]]
    assert codes(table([["plain", "plain"]]), "python") == [[FILES["plain"]] * 2]


def test_paths_that_all_lead_nowhere_are_not_scored_as_code(table):
    with pytest.raises(InputError, match="no such file"):
        codes(table([["x/one.txt", "x/two.txt"]]))


def test_code_that_ends_like_a_file_name_is_code_and_a_file_among_code_is_read(table):
    rows = [["x = a.c", "return self.h"], ["print(1)", "f(" + "x" * 300 + ".y)"], ["pass", "if a:\n  b.go"]]
    assert codes(table([*rows, ["a.py", "g()"]])) == [*rows, [FILES["a.py"], "g()"]]


def test_blank_rows_are_kept(table):
    rows = [["a.py", "b.py"], ["", ""], [], ["b.py", ""]]
    assert codes(table(rows)) == [[FILES["a.py"], FILES["b.py"]], ["", ""], ["", ""], [FILES["b.py"], ""]]


@pytest.mark.parametrize(
    ("name", "saved_as", "named"),
    [("Pérez", "cp1252", None), ("Pérez", "utf-8-sig", None), ("Иванов", "cp1251", "cp1251"), ("王小明", "gbk", "gbk")],
)
def test_names_come_back_as_they_were_saved(table, name, saved_as, named):
    path = table([[name, "f()", "g()"]], ("student", "code1", "code2"), saved_as)
    assert read_pairs(path, None, None, named)[0]["student"].to_pylist() == [name]


def test_an_excel_workbook_of_paths_is_read(write):
    rows = [["student", "file1", "file2"], ["Pérez", "a.py", "b.py"], [], ["Li", "b.py", "a.py"]]
    with xlsxwriter.Workbook(path := write(FILES) / "in.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    assert read_pairs(path, None, None)[0]["student"].to_pylist() == ["Pérez", "", "Li"]
    assert codes(path)[2] == [FILES["b.py"], FILES["a.py"]]


def test_columns_of_files_are_not_scored_as_code_when_no_file_is_found(write):
    root = write({"odd.csv": "file1,file2\nhw (1).txt,hw (2).txt\n", "code.csv": "file1,file2\nprint(1),f(x.y)\n"})
    with pytest.raises(InputError, match="no such file"):
        read_pairs(root / "odd.csv", None, None)
    assert read_pairs(root / "code.csv", None, None)[1][0][1].code == "f(x.y)"
