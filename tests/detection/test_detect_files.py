import os
import shutil
import zipfile
from pathlib import Path

import pytest

from clonegraph.detection import files
from clonegraph.detection.files import Skipped, read_file, read_files
from clonegraph.errors import InputError

TREE = {
    ".gitignore": "build/\nout\\\n*_pb2.py\n",
    "a.py": "print(1)\n",
    "a_pb2.py": "print(2)\n",
    "build/b.py": "print(3)\n",
    "lib/.gitignore": "!keep_pb2.py\n/local.py\n",
    "lib/keep_pb2.py": "print(4)\n",
    "lib/local.py": "print(5)\n",
    "lib/Main.java": "class Main {}\n",
    "__MACOSX/._a.py": b"\0\5\26\7",
    "picture.py": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
    "huge.py": "x = 1\n" * 400_000,
    "notes.txt": "notes",
}


@pytest.mark.parametrize("zipped", [False, True])
def test_folders_and_zips_skip_the_same_files_and_count_them(write, zipped):
    root = write(TREE)
    if zipped:
        root = Path(shutil.make_archive(str(root), "zip", root))
    skipped = Skipped()
    found = read_files(root, skipped)
    assert [(Path(each.path).relative_to(root).as_posix(), each.language) for each in found] == [
        ("a.py", "python"),
        ("lib/Main.java", "java"),
        ("lib/keep_pb2.py", "python"),
    ]
    counts = {reason: len(names) for reason, names in skipped.items()}
    assert counts == {"ignored": 4, "binary": 1, "larger than 2 MB": 1, "of unknown type": 3}


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("utf-8-sig", "é日本"), ("utf-16", "é日本"), ("latin-1", "café crème"), ("cp932", "こんにちは世界")],
)
def test_a_file_reads_the_same_in_any_encoding_and_with_any_line_ends(write, encoding, word):
    code = f'name = "{word}"\nprint(name)\n'
    assert read_file(write({"a.py": code.replace("\n", "\r\n").encode(encoding)}) / "a.py").code == code


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX")
def test_links_are_not_followed_and_pipes_are_not_read(write):
    root, outside = write({"a.py": "print(1)"}), write({"private.py": "print(2)"}, "outside")
    (root / "link.py").symlink_to(outside / "private.py")
    (root / "folder").symlink_to(outside)
    os.mkfifo(root / "pipe.py")
    skipped = Skipped()
    assert len(read_files(root, skipped)) == 1
    assert {reason: len(names) for reason, names in skipped.items()} == {"symbolic link": 2, "unreadable": 1}


def test_finding_no_file_says_why(write):
    with pytest.raises(InputError, match=r"no source file.*1 of unknown type.*essay\.docx"):
        read_files(write({"essay.docx": "x"}), Skipped())


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_ZIP_ENTRIES", "4 files"), ("MAX_ZIP_DEPTH", "deep"), ("MAX_ZIP_SOURCE_BYTES", "of source")],
)
def test_a_zip_past_a_limit_is_refused(tmp_path, monkeypatch, limit, message):
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for number in range(5):
            archive.writestr(f"a/b/c/d/e/{number}.py", "print(1)")
    monkeypatch.setattr(files, limit, 4)
    with pytest.raises(InputError, match=message):
        read_files(tmp_path / "many.zip", Skipped())


def test_a_cut_off_zip_is_refused(write):
    root = write({"a.py": "print(1)"})
    path = Path(shutil.make_archive(str(root), "zip", root))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cannot read the zip"):
        read_files(path, Skipped())
