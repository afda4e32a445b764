"""What a file's name says about it, when it names no language that can be parsed."""

import re
from pathlib import PurePosixPath

NOT_CODE = "not source code"
OTHER_LANGUAGE = "in a language that cannot be read"
SCRIPT = "in a script or page language that cannot be read"  # these come with programs, and are seldom the program
OTHER_ARCHIVE = "in an archive that cannot be opened"
UNKNOWN = "of unknown type"

ENDINGS = {
    NOT_CODE: """
        md rst tex log pdf doc docx odt rtf pages ppt pptx xls xlsx ods csv tsv json jsonl xml yaml yml toml ini cfg
        conf properties lock typed map iml sln csproj vcxproj mod sum pem png jpg jpeg gif svg ico bmp webp heic mp3
        mp4 mov wav ttf otf woff woff2 db sqlite parquet npy npz pkl pt safetensors pyc pyd class jar whl o obj a so
        dll dylib exe pdb mo po
    """,
    OTHER_LANGUAGE: """
        kt kts swift scala dart lua pl pm r rmd jl m mm hs ml fs vb ex exs erl clj lisp scm rkt groovy zig nim pas
        f f90 asm s v sv vhd vue svelte
    """,
    SCRIPT: "sql sh bash bat cmd ps1 html htm css scss gradle cmake",
    OTHER_ARCHIVE: "rar 7z gz bz2 xz zst",
}
KIND_OF_ENDING = {f".{ending}": kind for kind, endings in ENDINGS.items() for ending in endings.split()}
PROJECT_FILE = re.compile(r"\..*|(readme|licen[cs]e|copying|makefile|dockerfile|cmakelists|requirements[\w-]*)(\.txt)?")


def kind_of(name: str) -> tuple[str, str]:
    """One of the kinds above, and the words under which such a file is counted."""
    ending = PurePosixPath(name).suffix.lower()
    kind = NOT_CODE if PROJECT_FILE.fullmatch(name.lower()) else KIND_OF_ENDING.get(ending, UNKNOWN)
    return kind, kind if kind == NOT_CODE else f"{kind} ({ending or 'no ending'})"
