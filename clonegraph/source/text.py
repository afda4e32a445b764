"""Bytes to text."""

import codecs
import io
import re
import tokenize
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clonegraph.errors import InputError

MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")  # the byte order marks of UTF-16 and UTF-32
WESTERN = "cp1252"  # what Excel saves in Western Europe and the Americas
WESTERN_ODDS = 0.25  # a few names say little, so the commonest code page stands unless another is far likelier
DOUBTFUL = re.compile("[ðýþÐÝÞŽŸ\\u201a‡\\u02c6\\ufffd]")  # as likely to be Turkish, Mac or DOS letters misread
BEYOND_ASCII = re.compile(rb"[A-Za-z]*[\x80-\xff][@-~\x80-\xff]*")  # the code around such words would drown them


class Decoded(NamedTuple):
    text: str
    guess: str | None = None  # the encoding, if neither the file nor the user named it


def check_encoding(name: str | None) -> None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise InputError(f"--encoding {name} is unknown; give a name such as cp1252, cp1251 or gbk") from None


def decode_source(data: bytes, encoding: str | None = None) -> Decoded:
    """`encoding` is for files that declare none and are not UTF-8, so a folder may hold both kinds."""
    decoded = _decode(data, encoding)
    if decoded.text.count("\0") > (0 if decoded.guess else len(decoded.text) / 4):
        raise InputError("binary")
    return decoded


def read_text(path: str | Path, encoding: str | None = None) -> str:
    check_encoding(encoding)
    try:
        return decode_source(Path(path).read_bytes(), encoding).text
    except InputError:
        raise InputError(f"{path} is binary, or UTF-16 without a byte order mark; give --encoding") from None


def decode_table(data: bytes, encoding: str | None = None) -> str:
    """A table's names are written out again, so a doubtful guess is refused."""
    text, guess = _decode(data, encoding)
    if guess in (None, "utf-8") or (guess == WESTERN and not DOUBTFUL.search(text)):
        if encoding and text.count("\ufffd") > data.count("\ufffd".encode()) and not _is_utf8(data):
            raise InputError(f"it is not in the encoding {encoding}; give another --encoding")
        return text
    raise InputError("its encoding is unclear; save it as UTF-8, or give --encoding, such as cp1251 or gbk")


def _decode(data: bytes, encoding: str | None) -> Decoded:
    check_encoding(encoding)
    with suppress(SyntaxError, LookupError, UnicodeError):
        declared, _ = tokenize.detect_encoding(io.BytesIO(b"" if data.isascii() else data).readline)  # or else UTF-8
        if not (encoding and b"\0" in data):
            return Decoded(data.decode(declared))
    if data.startswith(MARKS):
        return Decoded(data.decode("utf-32" if b"\0\0" in (data[:2], data[2:4]) else "utf-16", "replace"))
    if data.startswith(b"\xef\xbb\xbf"):
        return Decoded(data.decode("utf-8-sig", "replace"))
    if encoding:
        return Decoded(data.decode(encoding, "replace"))
    guess = "utf-8" if _is_utf8(data) else _guess(data)
    return Decoded(data.decode(guess, "replace"), guess)


def _is_utf8(data: bytes) -> bool:
    """But for a stray byte, after which detectors rule UTF-8 out."""
    text = data.decode(errors="ignore")
    stray, beyond_ascii = len(data) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
    return beyond_ascii > 3 * (stray - 1)


def _guess(data: bytes) -> str:
    import chardet

    words = b" ".join(BEYOND_ASCII.findall(data))
    found = chardet.detect_all(
        words, ignore_threshold=True, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    odds = {codecs.lookup(each["encoding"] or "latin-1").name: each["confidence"] for each in found}
    likeliest = max(odds, key=odds.__getitem__)
    return WESTERN if odds.get(WESTERN, 0) >= WESTERN_ODDS * odds[likeliest] else likeliest
