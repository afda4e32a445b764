"""Bytes to text."""

import io
import re
import tokenize
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clonegraph.errors import InputError

MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")  # the byte order marks of UTF-16 and UTF-32
WESTERN = "cp1252"  # what Excel saves in Western Europe and the Americas
# Detectors cannot tell code pages apart by a few names, so text is taken for Western only if it is spelled so.
WORD = re.compile(r"[^\0-@\[-`{-\x7f\xa0\u2018\u2019“”„«»\u2013—…•\xb4·€°²ºª©®™\xd7¿¡]+")
ALPHABETS = "àâæçéèêëîïôœùûüÿ äöüßé áéíñóúü áâãàçéêíóôõúü àèéìòù åäæéöøü áæðéíóöúýþ äöšž àçèéíïòóúü £ ¥ § µ ± ½"
UNLIKE_WESTERN = re.compile(
    r"""[À-ÿ]{4} | (?<![A-Za-zÀ-ÿ])[À-ÿŠŽ]{2,}(?![A-Za-zÀ-ÿ]) | [\u2018\u2019“”\u2013—•°-»]{2}[À-ÿ]  # other scripts
    | [A-Za-z][ŠŽŸ][a-z] | [a-z][ŠŽŸ§] | [A-Z]š[^aeiout] | [a-zA-Z][„”\u2018•£¥±µ][a-z]  # Mac and DOS
    | [èÈ][aeiou] | [ìù][a-z] | [aeioy]æ\b | [a-z][øœ]\b | Œ[^uUi] | ê[bdgk] | [a-zó]¿[a-z] | £[a-z]  # Central European
    | [b-df-hj-np-tv-xz]ë | õ[^e]  # Baltic and Hungarian""",
    re.VERBOSE,
)
TURKISH = re.compile(r"[ðýþÝÞ]")  # or Icelandic, which has its own vowels too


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
    if guess in (None, "utf-8", WESTERN):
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
    guess = "utf-8" if _is_utf8(data) else WESTERN if _is_western(data) else _guess(data)
    return Decoded(data.decode(guess, "replace"), guess)


def _is_utf8(data: bytes) -> bool:
    """But for a stray byte, after which detectors rule UTF-8 out."""
    text = data.decode(errors="ignore")
    stray, beyond_ascii = len(data) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
    return beyond_ascii > 3 * (stray - 1)


def _guess(data: bytes) -> str:
    import chardet

    found = chardet.detect(_evidence(data), encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    return found["encoding"] or "latin-1"


def _is_western(data: bytes) -> bool:
    """Whether each word keeps to one Western alphabet."""
    text = _evidence(data).decode(WESTERN, "replace")
    accents = {frozenset(letter for letter in word.lower() if letter > "~") for word in set(WORD.findall(text))}
    if UNLIKE_WESTERN.search(text) or (TURKISH.search(text) and not re.search("[áíóúÁÍÓÚ]|sson", text)):
        return False
    return all(any(letters.issubset(alphabet) for alphabet in ALPHABETS.split()) for letters in accents)


def _evidence(data: bytes) -> bytes:
    return b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
