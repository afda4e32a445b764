"""Bytes to text."""

import codecs
from pathlib import Path

from clonegraph.errors import InputError

# After a byte order mark, the first of these that fits. Statistical detectors misread source code: it has too few
# non-ASCII characters to go by, and they even take valid UTF-8 for something else. Latin-1 fits anything.
ENCODINGS = ["utf-8", "shift_jis", "cp1252", "cp932", "latin-1"]
EMPTY = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode(data: bytes) -> str:
    if data in EMPTY:  # the library takes an empty result for a failure
        return ""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup or ""


def read_text(path: str | Path) -> str:
    text = decode(Path(path).read_bytes())
    if text.count("\0") * 4 > len(text):
        raise InputError(f"{path} is binary, or UTF-16 without a byte order mark; save it as UTF-8")
    return text
