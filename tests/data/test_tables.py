import contextlib
import csv
import gzip
import io
import json
import random

import numpy as np
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import feather

from clonegraph.config import Config
from clonegraph.data import interning, tables
from clonegraph.data.columns import find_columns
from clonegraph.data.readers import read_column, read_pool
from clonegraph.data.sources import find_source
from clonegraph.data.tables import read_rows, read_table
from clonegraph.errors import InputError

HEADER = ["id1", "id2", "code1", "code2", "label"]
ROWS = [
    ["007", "2921e060", "None", "NA", "1"],
    ["1", "1.0", '  a = "é; ü";\n\n\tb = a, a\n', "x = 1;\n" * 30_000, "0"],
    ["2", "3", "print('café', 'naïve')", "y|z", "0"],
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def json_lines(end="\n"):
    return "".join(json.dumps(dict(zip(HEADER, row, strict=True)), ensure_ascii=False) + end for row in ROWS)


def relabelled(true, false):
    return delimited([HEADER, *([*row[:4], true if row[4] == "1" else false] for row in ROWS)]).encode()


def read(path, **settings):
    return read_pool(find_source(str(path)), Config(dataset_name=str(path), **settings))


FORMS = {
    "clean.csv": delimited().encode(),
    "mark.csv": delimited().encode("utf-8-sig"),
    "crlf.csv": delimited(lineterminator="\r\n").encode(),
    "utf16.txt": delimited(delimiter="\t").encode("utf-16"),
    "semicolons.csv": delimited(delimiter=";").encode(),
    "hint.csv": ("sep=;\n" + delimited(delimiter=";")).encode(),
    "tabs.tsv": delimited(delimiter="\t").encode(),
    "HEADERS.CSV": delimited([["ID 1", "Id_2", " Code 1", "CODE_2 ", "Labels"], *ROWS]).encode(),
    "functions.csv": delimited([["id1", "id2", "func1", "func2", "similar"], *ROWS]).encode(),
    "title.csv": delimited([["Pairs, term 1"], ["Exported", "today", "", "", ""], [], HEADER, *ROWS]).encode(),
    "gaps.csv": delimited([HEADER, [], ROWS[0], [""] * 5, HEADER, *ROWS[1:], []]).encode(),
    "margin.csv": delimited([["", *row, ""] for row in (HEADER, *ROWS)]).encode(),
    "floats.csv": relabelled("1.0", "0.0"),
    "exponents.csv": relabelled("1E+00", "0,0"),
    "words.csv": relabelled("TRUE", " false"),
    "packed.csv.gz": gzip.compress(delimited().encode(), mtime=0),
    "lines.jsonl": json_lines().encode(),
    "windows.jsonl": json_lines("\r\n\r\n").encode("utf-8-sig"),
    "array.json": f"[{json_lines(',')[:-1]}]".encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    pool = read(tmp_path / name)
    ids, code = pool.snippets["id"].to_pylist(), pool.snippets["code"].to_pylist()
    assert [[ids[a], ids[b], code[a], code[b], str(label)] for a, b, label in pool.parts[""].pairs] == ROWS
    assert pool.report["rows"] - sum(pool.report["rows_dropped"].values()) == len(ROWS)


def test_read_table_keeps_every_column_and_text_as_text(tmp_path):
    (path := tmp_path / "pairs.csv").write_bytes(FORMS["title.csv"])
    table = read_table(path)
    assert [list(row.values()) for row in table.to_pylist()] == ROWS
    assert find_columns(table.column_names, "code", path, sides=2) == ("code1", "code2")


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_an_excel_sheet_is_read_as_it_is_shown(tmp_path):
    rows = [
        ["Term 1"],
        [],
        ["id", "code1", "code2", "label"],
        ["007", "a = 1\r\n\tb", " é", 1],
        [],
        [8, "c", "d", False],
    ]
    path = write_workbook(tmp_path / "pairs.xlsx", notes=[["Read me"]], pairs=rows)
    found = read_rows(path)
    assert [list(row.values()) for row in found.table.to_pylist()] == [
        ["007", "a = 1\r\n\tb", " é", "1"],
        ["8", "c", "d", "False"],
    ]
    assert found.numbers == [4, 6]
    assert read(path).parts[""].pairs[:, 2].tolist() == [1, 0]
    with pytest.raises(InputError, match="could each be the table"):
        read(write_workbook(path, spring=rows, autumn=rows))
    with pytest.raises(InputError, match="row 7: Excel cut a cell off"):
        read(write_workbook(path, pairs=[*rows, [9, "x" * 32_767, "y", 1]]))


@pytest.mark.parametrize("name", ["pairs.feather", "pairs.arrow"])
def test_a_feather_file_is_read(tmp_path, samples, name):
    feather.write_feather(table := pa.Table.from_pylist(samples.pairs(rows=5)), tmp_path / name)
    assert read_table(tmp_path / name).equals(table)


@pytest.mark.parametrize(
    ("name", "text", "numbers"),
    [
        ("a.csv", "\ncode1,code2\na,b\n,\n\nc,d\n\n\n", [3, 4, 5, 6]),
        ("a.jsonl", '{"code1": "a"}\n\n\n{"code1": "c"}\n\n', [1, 2, 3, 4]),
    ],
)
def test_blank_rows_can_be_kept_in_their_places(tmp_path, name, text, numbers):
    (tmp_path / name).write_text(text)
    rows = read_rows(tmp_path / name, keep_blank_rows=True)
    assert ([cell or "" for cell in rows.table["code1"].to_pylist()], rows.numbers) == (["a", "", "", "c"], numbers)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1252", "Pérez"), ("cp1251", "Иванов"), ("gbk", "王小明"), ("big5", "陳大文"), ("euc-kr", "김민준")],
)
def test_a_legacy_table_is_read_right_or_asks_for_its_encoding(tmp_path, encoding, name):
    (path := tmp_path / "a.csv").write_bytes(f"group,code\n{name},x = 1\n".encode(encoding))
    assert read(path, encoding=encoding).snippets["group"].to_pylist() == [name]
    if encoding == "cp1252":
        assert read_table(path)["group"].to_pylist() == [name]
    else:
        with pytest.raises(InputError, match=r"a\.csv: .*--encoding"):
            read_table(path)


def test_labels_that_cannot_be_right_are_left_out_and_named(tmp_path):
    (path := tmp_path / "a.csv").write_text("code1,code2,label\na,b,1\nb,a,0\nc,c,0\nc,c,1\na,c,0\na,c,0\n")
    pool = read(path)
    assert pool.report["rows_dropped"] == {"contradictory_labels": 2, "self_pairs_labelled_0": 1}
    assert pool.parts[""].pairs[:, 2].tolist() == [1, 0, 0]
    assert "contradictory labels" in pool.report["notes"][0]
    path.write_text("id,code,group\nx,a,1\ny,a,2\nz,b,2\n")
    assert read(path).report["notes"] == ["1 program(s), such as 'x', are listed under more than one problem."]


@pytest.mark.parametrize(
    "text", ["code,group,Kind\n,1,gone\na,1,a\nb,2,b\n", "code1,code2,label,Kind\n,a,1,gone\nb,a,1,ba\na,c,0,ac\n"]
)
def test_a_further_column_follows_its_rows_into_the_pool(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(text)
    sides, values = read_column(Config(dataset_name=str(path)), "kind")
    code = read(path).snippets["code"].to_pylist()
    assert ["".join(code[side] for side in row) for row in sides] == values.to_pylist()
    assert len(values) == 2
    with pytest.raises(InputError, match="has no column 'level'"):
        read_column(Config(dataset_name=str(path)), "level")


def test_unusual_column_names_can_be_given(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("Our pairs;;\nmine;yours;verdict\na = 1, 2;b = 2, 3;yes\n")
    pool = read(path, code_column="mine,yours", label_column="Verdict")
    assert pool.snippets["code"].to_pylist() == ["a = 1, 2", "b = 2, 3"]


def test_parquet_columns_of_other_types_read_alike(tmp_path):
    table = {
        "code1": pa.array(["a", "b"], pa.large_string()),
        "code2": pa.array(["b", "c"]).dictionary_encode(),
        "label": [True, False],
        "group1": [1.0, 1.0],
        "group2": pa.array(["1", "2"]).dictionary_encode(),
    }
    pa.parquet.write_table(pa.table(table), tmp_path / "pairs.parquet")
    pool = read(tmp_path / "pairs.parquet")
    assert pool.parts[""].pairs.tolist() == [[0, 1, 1], [1, 2, 0]]
    assert pool.snippets["group"].to_pylist() == ["1", "1", "2"]


def test_rows_with_no_code_are_counted(tmp_path, samples):
    rows = samples.snippets()
    rows[0]["code"], rows[1]["code"] = None, " \n"
    pool = read(samples.write(tmp_path / "rows.parquet", rows))
    assert (len(pool.snippets), pool.report["rows_dropped"]) == (46, {"empty_code": 2})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "code1,other,label\na,b,1\n", r"a\.csv: expected the columns code1 and code2"),
        ("a.csv", "code1,code2\na,b\n", "no label column"),
        ("a.csv", "id,code\n1,a\n", "no group column"),
        ("a.csv", "code1,code2,label,similar\na,b,1,0\n", "could each be the label column"),
        ("a.csv", 'Title\ncode1,code2,label\n"a\nb",c,1\n\na,b,maybe\n', r"a\.csv, row 5: unknown label 'maybe'"),
        ("a.csv", "code1,code2,label\na,b,0.5\n", "row 2: unknown label"),
        ("a.csv", "code1,code2,label\na,b,1\na,b\n", "row 3: the label .* is empty"),
        ("a.csv", "code1,code2,label\na,f(b,c),1\n", "row 2: 4 cells under a header of 3"),
        ("a.csv", 'code1,code2,label\na,b,1\na,"b', "row 3: .*cut off"),
        ("a.csv", "code,group,language\na,1,python\nb,1,cobol\n", "row 3: .*cobol"),
        ("a.csv", "code1,code2,similar,code1_group,code2_group\na,b,1,5,5\na,c,1,5,6\n", "row 3: the label is 1"),
        ("a.csv", "code,group\n", "has no rows"),
        ("a.csv", "", "is empty"),
        ("a.jsonl", '{"code": "a", "group": 1}\n\n{"code": "b", "gro', "row 3: not valid JSON"),
        ("a.jsonl", '{"code": "a", "group": 1}\n{"code": "b"}\n', "row 2: the problem .* is empty"),
        ("a.parquet", "PAR1 and then nothing", r"a\.parquet cannot be read; it may be cut off"),
        ("a.xlsx", "PK", r"a\.xlsx cannot be read"),
        ("a.docx", "PK", "is not a table"),
    ],
)
def test_a_wrong_table_is_refused_with_its_file_row_and_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_streaming_in_small_batches_gives_the_rows_of_a_plain_read(tmp_path, samples, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 37)
    monkeypatch.setattr(interning, "PENDING_BYTES", 1)
    rows = samples.pairs()
    pool = read(samples.write(tmp_path / "pairs.parquet", rows))
    code, group = pool.snippets["code"].to_pylist(), pool.snippets["group"].to_pylist()
    assert len(code) == len(set(code))
    assert [(code[a], code[b], label, group[b]) for a, b, label in pool.parts[""].pairs] == [
        (row["code1"], row["code2"], row["similar"], str(row["code2_group"])) for row in rows
    ]


@pytest.mark.parametrize("seed", range(5))
def test_rows_get_the_same_number_exactly_when_they_are_equal(seed):
    rng = np.random.default_rng(seed)
    columns = [rng.permutation(np.arange(200, dtype=np.int32) % 20), *rng.integers(2, size=(2, 200), dtype=np.int32)]
    ids, positions = interning.number_rows(columns)
    rows = np.stack(columns, axis=1)
    assert np.array_equal(rows[positions][ids], rows)
    assert len(positions) == len(np.unique(rows, axis=0))


@pytest.mark.parametrize("name", ["pairs.csv", "pairs.jsonl", "pairs.parquet"])
def test_a_damaged_table_is_read_or_refused_but_never_crashes(tmp_path, samples, name):
    path, rows, rng = tmp_path / name, samples.pairs(rows=4), random.Random(0)
    texts = {
        "pairs.csv": delimited([rows[0], *(row.values() for row in rows)]),
        "pairs.jsonl": "\n".join(map(json.dumps, rows)),
    }
    whole = texts[name].encode() if name in texts else samples.write(path, rows).read_bytes()
    refused = 0
    for _ in range(80):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(len(damaged))] = rng.choice(b'\0\r\n",;[{\\\xff0')
        path.write_bytes(damaged)
        refused += 1
        with contextlib.suppress(InputError):
            read(path).snippets.validate(full=True)
            refused -= 1
    assert 0 < refused < 80
