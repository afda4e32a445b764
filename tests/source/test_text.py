import pytest

from clonegraph.errors import InputError
from clonegraph.source.text import decode_source, decode_table, read_text

FILLER = "for i in range(10):\n    total = total + i\n" * 8


def table(names):
    return "name,code\n" + "".join(f'{name},"{FILLER}"\n' for name in names.split(", "))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["", 's = "é日本😀\x1b[0m"\n'])
@pytest.mark.parametrize("flag", [None, "cp1251"])
def test_unicode_is_no_guess_and_needs_no_flag(encoding, text, flag):
    assert decode_source(text.encode(encoding), flag) == (text, None)
    assert decode_table(text.encode(encoding), flag) == text


@pytest.mark.parametrize("filler", ["", FILLER * 1000], ids=["short", "long"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("latin-1", "# déjà vu à côté\n"),
        ("latin-1", 's = "Größe"  # año\n'),
        ("shift_jis", 'print("日本")  # 入力を読む\n'),
        ("cp932", "# ①の入力、ソート\n"),
        ("cp1251", 'print("Введите числа")\n'),
        ("gbk", 'line = input("请输入成绩")\nprint("总分是")\n'),
        ("big5", 'print("請輸入成績")  # 計算總分\n'),
        ("euc-kr", 'print("점수를 입력하세요")\n'),
    ],
)
def test_a_code_page_is_guessed_and_the_caller_can_tell(encoding, text, filler):
    decoded = decode_source((filler + text).encode(encoding))
    assert decoded.text.removeprefix(filler) == text
    assert decoded.guess


@pytest.mark.parametrize(("encoding", "word"), [("koi8-r", "да"), ("gbk", "张"), ("latin-1", "Ã©")])
def test_a_coding_line_wins(encoding, word):
    text = f"#!/usr/bin/python\n# -*- coding: {encoding} -*-\ns = '{word}'\n"
    assert decode_source(text.encode(encoding), "cp1250") == (text, None)


@pytest.mark.parametrize("name", ["utf-8", "ascii", "nonsense", "rot13"])
def test_a_coding_line_that_cannot_be_true_is_passed_over(name):
    text = f"# coding: {name}\nprint('Введите числа')\n"
    assert decode_source(text.encode("cp1251")).text == text


@pytest.mark.parametrize(("encoding", "text"), [("gbk", "张伟"), ("mac-roman", "Pérez"), ("utf-16-le", "x = 1")])
def test_the_flag_wins_over_a_guess(encoding, text):
    assert decode_source(text.encode(encoding), encoding) == (text, None)
    assert decode_table(text.encode(encoding), encoding) == text


@pytest.mark.parametrize("text", ["s = 'é'\n", "s = 'Привет'\n", "s = '日本語'\n"])
def test_one_bad_byte_spoils_one_character(text):
    data = text.encode() + b"# \xe9\n"
    assert decode_source(data).text == decode_table(data) == text + "# \ufffd\n"


@pytest.mark.parametrize(
    "names",
    [
        "Pérez",
        "Hélène, Zoë",
        "Müller, Größe, Åsa Øberg",
        "Conceição, Simões",
        "Niccolò",
        "O\u2019Neil “5 €” £3",
    ],
)
def test_a_table_from_western_excel_is_read_right(names):
    assert decode_table(table(names).encode("cp1252")) == table(names)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", "Иванов"),
        ("cp1251", "Ян"),
        ("gbk", "张伟"),
        ("big5", "陳大文"),
        ("euc-kr", "김민준"),
        ("cp932", "山田太郎"),
        ("cp1250", "Dvořák"),
        ("cp1250", "Wałęsa"),
        ("cp1254", "Şahin Doğan"),
        ("mac-roman", "Pérez"),
        ("cp850", "Pérez"),
    ],
)
def test_any_other_table_is_refused_until_its_encoding_is_given(encoding, names):
    data = table(names).encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        decode_table(data)
    assert decode_table(data, encoding) == table(names)


@pytest.mark.parametrize(("flag", "cause"), [("utf-8", "not in the encoding"), ("nope", "unknown"), ("hex", "unknown")])
def test_a_wrong_flag_is_named(flag, cause):
    with pytest.raises(InputError, match=cause):
        decode_table(table("Pérez").encode("cp1252"), flag)


def test_binary_data_is_refused(tmp_path):
    (tmp_path / "a.py").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=r"a\.py is binary"):
        read_text(tmp_path / "a.py")
