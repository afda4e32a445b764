"""Bytes to text, whatever the encoding."""

from pathlib import Path

from clonegraph.errors import InputError

# Left to choose among all code pages, the detector takes short Western text for something rarer.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp932"]
ENCODINGS += ["euc_jp", "gb18030", "cp949", "big5", "cp1251", "latin_1"]


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=ENCODINGS).best()
    if match is None:
        raise InputError("not text in any known encoding")
    return str(match)


def read_text(path: str | Path) -> str:
    try:
        return decode(Path(path).read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
