import io
import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from clonegraph.detection import entries
from clonegraph.detection.files import ReadOptions, read_file, read_sources
from clonegraph.errors import InputError

CODE = "print(1)\n"
TREE = {
    ".gitignore": "build/\nout\\\n*_pb2.py\n",
    "a.py": "print(1)\n",
    "a_pb2.py": "print(2)\n",
    "build/b.py": "print(3)\n",
    "lib/.gitignore": "!keep_pb2.py\n/local.py\n",
    "lib/keep_pb2.py": "print(4)\n",
    "lib/local.py": "print(5)\n",
    "lib/Main.java": "class Main {}\n",
    "env/pyvenv.cfg": "home = /usr/bin\n",
    "env/lib/dependency.py": "print(6)\n",
    "__MACOSX/._a.py": b"\0\5\26\7",
    "picture.py": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
    "huge.py": "x = 1\n" * 400_000,
    "notes.txt": "notes",
    "Main.kt": "fun main() {}",
    "Lib.kt": "fun one() {}",
    "old.rar": "Rar!",
}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(name), content.encode() if isinstance(content, str) else content
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def notebook(*cells, **metadata):
    cells = [{"cell_type": "code", "source": cell.splitlines(keepends=True), "outputs": []} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Week 3"}, *cells], "metadata": metadata})


def names(root, **options):
    return [Path(file.path).relative_to(root).as_posix() for file in read_sources([root], ReadOptions(**options)).files]


def counts(sources):
    return {reason: len(names) for reason, names in sources.skipped.items()}


def owners(sources):
    return sorted(Path(file.submission).name for file in sources.files)


@pytest.mark.parametrize("form", [None, "zip", "tar", "gztar", "bztar", "xztar"])
def test_folders_and_archives_skip_the_same_files_and_count_them(write, form):
    root = write(TREE)
    if form:
        root = Path(shutil.make_archive(str(root), form, root))
    assert names(root) == ["a.py", "lib/Main.java", "lib/keep_pb2.py"]
    assert counts(read_sources([root])) == {
        "ignored by git": 3,
        "of a tool": 1,
        "of a virtual environment": 1,
        "binary": 1,
        "larger than 2 MB": 1,
        "not source code": 2,
        "of unknown type (.txt)": 1,
        "in a language that cannot be read (.kt)": 2,
        "in an archive that cannot be opened (.rar)": 1,
    }


@pytest.mark.parametrize(
    ("saved_as", "named", "guessed"),
    [("utf-8-sig", None, 0), ("utf-16", None, 0), ("cp1251", "cp1251", 0), ("cp1251", None, 1)],
)
def test_only_files_whose_encoding_was_guessed_are_counted(write, saved_as, named, guessed):
    code = '# Программа печатает приветствие\nname = "Здравствуй, мир"\nprint(name)\n'
    root = write({"a.py": code.replace("\n", "\r\n").encode(saved_as), "b.py": code})
    sources = read_sources([root], ReadOptions(encoding=named))
    assert len(sources.guessed) == guessed
    assert guessed or [file.code for file in sources.files] == [code, code]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX")
@pytest.mark.parametrize("as_tar", [False, True])
def test_links_are_not_followed_and_pipes_are_not_read(write, as_tar):
    root, outside = write({"a.py": CODE}), write({"private.py": "print(2)"}, "outside")
    (root / "link.py").symlink_to(outside / "private.py")
    (root / "folder").symlink_to(outside)
    os.mkfifo(root / "pipe.py")
    sources = read_sources([Path(shutil.make_archive(str(root), "tar", root)) if as_tar else root])
    assert len(sources.files) == 1
    assert counts(sources) == {"symbolic link": 2, "unreadable": 1}


def test_finding_no_file_says_why(write):
    with pytest.raises(InputError, match=r"no source file.*1 in a language that cannot be read \(\.kt\).*Main\.kt"):
        read_sources([write({"Main.kt": "x"})])


def test_a_language_is_given_to_unknown_endings_but_not_to_documents_or_other_languages(write):
    others = ["README", "LICENSE.txt", "requirements.txt", "notes.md", "data.json", "run.sh", ".env"]
    root = write(dict.fromkeys(["a.txt", "b", "c.py.bak", "D.java", *others], CODE))
    found = read_sources([root], ReadOptions("Python3")).files
    assert {Path(file.path).name: file.language for file in found} == {
        **dict.fromkeys(["a.txt", "b", "c.py.bak"], "python"),
        "D.java": "java",
    }
    assert read_file(root / "notes.md", "python").code == CODE
    with pytest.raises(InputError, match="--language"):
        read_file(root / "a.txt")


def test_an_environment_made_in_the_project_itself_does_not_hide_the_project(write):
    assert names(write({"pyvenv.cfg": "", "lib/x.py": CODE, "bin/y.py": CODE, "src/a.py": CODE})) == ["src/a.py"]


def test_several_paths_give_each_file_once_and_count_the_rest(write, monkeypatch):
    monkeypatch.chdir(root := write({"src/a.py": CODE, "src/deep/b.py": CODE, "c.py": CODE, "README.md": ""}))
    sources = read_sources([Path("src"), root / "src/deep", Path("src/a.py"), Path("c.py"), Path("README.md")])
    assert [file.path for file in sources.files] == ["src/a.py", "src/deep/b.py", "c.py"]
    assert counts(sources) == {"not source code": 1}


@pytest.mark.parametrize(
    ("globs", "left_out"),
    [
        (["tests"], "bc"),
        (["tests/*"], "bc"),
        (["*/tests/*"], "bc"),
        (["**/tests/**"], "bc"),
        (["./tests/"], "b"),
        (["src/app/tests"], "c"),
        (["./src/app"], "cd"),
        (["{root}/src/app/d.py"], "d"),
        (["[ab].py", "d.*"], "abd"),
        (["*.py", "!c.py"], "abd"),
    ],
)
def test_exclude_takes_globs_as_people_write_them(write, monkeypatch, globs, left_out):
    root = write(dict.fromkeys(["src/a.py", "src/tests/b.py", "src/app/tests/c.py", "src/app/d.py"], CODE))
    monkeypatch.chdir(root)
    exclude = tuple(glob.format(root=root) for glob in globs)
    for place, shown_from in [(Path("src"), None), (root / "src", root)]:
        found = read_sources([place], ReadOptions(exclude=exclude, root=shown_from)).files
        assert {Path(file.path).stem for file in found} == set("abcd") - set(left_out)


def test_archives_inside_archives_are_read_whatever_their_endings_claim(write):
    inner = {"s1.tgz": tarred({"./hw.zip": zipped({"a.py": CODE})}), "s2.zip": tarred({"b.py": CODE}, "w")}
    root = write({"class.ZIP": zipped(inner | {"s3.tar": tarred({"x.zip": zipped({"../c.py": CODE})}, "w")})})
    assert names(root) == ["class.ZIP/s1.tgz/hw.zip/a.py", "class.ZIP/s2.zip/b.py", "class.ZIP/s3.tar/x.zip/c.py"]


def test_two_entries_with_one_name_are_both_read(write):
    root = write({"a.zip": zipped({"a.py": "print(1)", "./a.py": "print(2)", "a.py/b.py": "print(3)"})})
    assert sorted(file.code for file in read_sources([root]).files) == ["print(1)", "print(2)", "print(3)"]


def test_names_in_a_zip_from_macos_are_not_garbled(write):
    unmarked = zipped({"P??rez.py": CODE}).replace(b"??", "é".encode())
    assert names(write({"a.zip": unmarked})) == ["a.zip/Pérez.py"]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("limit", "message"),
    [("FILES", "4 files"), ("FOLDER_DEPTH", "deep"), ("SOURCE_BYTES", "of source"), ("UNPACKED_BYTES", "to unpack")],
)
def test_an_archive_past_a_limit_is_refused(write, monkeypatch, pack, limit, message):
    root = write({"many.zip": pack({f"a/b/c/d/e/{number}.py": CODE for number in range(5)})})
    monkeypatch.setattr(entries, f"MAX_{limit}", 4)
    with pytest.raises(InputError, match=f"{message}.*unpack it"):
        read_sources([root / "many.zip"])


def test_inner_archives_share_the_limits_and_one_too_large_leaves_room_for_the_rest(write, monkeypatch):
    monkeypatch.setattr(entries, "MAX_SOURCE_BYTES", 3 * len(CODE))
    lines = {"s1.zip": 2, "s2.zip": 2, "s3.zip": 1}
    root = write({"class.zip": zipped({name: zipped({"a.py": CODE * count}) for name, count in lines.items()})})
    sources = read_sources([root / "class.zip"], ReadOptions(submissions=True))
    assert owners(sources) == ["s1.zip", "s3.zip"]
    assert "of source code" in sources.unread[f"{root}/class.zip/s2.zip"]


def test_endless_nesting_and_a_huge_inner_archive_are_cut_short(write, monkeypatch):
    monkeypatch.setattr(entries, "MAX_ARCHIVE_BYTES", 1_000_000)
    deep = zipped({"a.py": CODE})
    for _ in range(20):
        deep = zipped({"in.zip": deep})
    root = write({"a.py": CODE, "deep.zip": deep, "large.tgz": tarred({"zeros.bin": bytes(2_000_000)})})
    assert counts(read_sources([root])) == {
        "an archive with archives more than 8 deep": 1,
        "an archive with more than 1 MB to unpack": 1,
    }


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_cut_off_archive_is_refused(write, pack):
    with pytest.raises(InputError, match="damaged"):
        read_sources([write({"a.zip": pack({"a.py": CODE})[:-30]}) / "a.zip"])


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: tarred(files, "w:xz")])
def test_no_damaged_byte_in_one_archive_stops_the_others_or_goes_unreported(write, pack):
    whole = pack({"hw/a.py": CODE})
    damaged = {f"{at}.zip": whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :] for at in range(len(whole))}
    sources = read_sources([write(damaged | {"good.py": CODE})], ReadOptions(submissions=True))
    assert {file.code for file in sources.files} == {CODE}
    assert len(sources.files) + len(sources.unread) == len(whole) + 1


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        ("%matplotlib inline\n!pip install x \\\n  y\nimport x", "import x"),
        ("%%time\nx = 1", "x = 1"),
        ("%%writefile a.py\nx = 1", "x = 1"),
        ("%%bash\nls -l", ""),
        ("%timeit -n 3 f(x)\ny = %time g(x)", "f(x)\ny = g(x)"),
        ("for x in y:\n    !echo it's {x}\nfiles = !ls\nlen?", "for x in y:\n    pass"),
        *((cell, cell) for cell in ["x = (a\n     %b\n     != c)", 's = """\n%d left\n!\n"""', "x = a \\\n  %b"]),
    ],
)
def test_a_notebook_is_its_code_cells_without_magics(write, cell, code):
    found = read_file(write({"a.ipynb": notebook(cell, "print(x)")}) / "a.ipynb")
    assert (found.code, found.language) == (f"{code}\n\nprint(x)\n".lstrip(), "python")


def test_a_notebook_is_in_its_kernels_language_and_its_pictures_do_not_count(write):
    old = {"worksheets": [{"cells": [{"cell_type": "code", "input": ["f()"], "outputs": ["x" * 3_000_000]}]}]}
    files = {
        "a.ipynb": notebook("%maven a:b\n!done;", kernelspec={"language": "C++17"}),
        "b.ipynb": notebook("f();", language_info={"name": "Java"}),
        "c.ipynb": json.dumps(old),
        "r.ipynb": notebook("x <- 1", kernelspec={"language": "R"}),
        "cut.ipynb": notebook("f()")[:-9],
        "list.ipynb": "[]",
    }
    sources = read_sources([write(files)])
    assert [(f.code, f.language) for f in sources.files] == [
        ("!done;\n", "cpp"),
        ("f();\n", "java"),
        ("f()\n", "python"),
    ]
    assert counts(sources) == {"a damaged notebook": 2, "a notebook in a language that cannot be read (R)": 1}


CLASS = {"s1/a.py": CODE, "s1/src/b.py": CODE, "s2.zip": zipped({"hw/a.py": CODE, "b.py": CODE}), "s3.py": CODE}


@pytest.mark.parametrize(
    "export",
    [
        CLASS,
        {f"Week 3/handed in/{name}": code for name, code in CLASS.items()},
        {
            "export.zip": zipped(
                {f"hw/{name}": code for name, code in CLASS.items()} | {"__MACOSX/._hw": "", "a.csv": ""}
            )
        },
        {"export.tgz": tarred(CLASS), ".DS_Store": b"\0", ".idea/a.xml": "", "index.html": "", "README.txt": ""},
    ],
)
def test_submissions_are_found_below_any_wrapper(write, export):
    sources = read_sources([write(export)], ReadOptions(submissions=True))
    assert owners(sources) == ["s1", "s1", "s2.zip", "s2.zip", "s3.py"]
    assert not sources.unread and not sources.partly_read


@pytest.mark.parametrize(
    "files",
    [
        ["ann_1234_55501_a.py", "ann_1234_55502_b.py", "bo_LATE_1235_55503_a.py"],
        [
            "Ann Li_12_assignsubmission_file_a.py",
            "Ann Li_12_assignsubmission_file_b.py",
            "Bo_13_assignsubmission_file_a.py",
        ],
        [f"hw_{who}_attempt_2026-01-02-03-04-05_{name}.py" for who, name in [("ann", "a"), ("ann", "b"), ("bo", "a")]],
        ["ann/a.py", "ann.zip", "bo/a.py"],
    ],
)
def test_the_loose_files_of_one_student_are_one_submission(write, files):
    root = write({name: zipped({"a.py": CODE}) if name.endswith("zip") else CODE for name in files})
    first, second, third = owners(read_sources([root], ReadOptions(submissions=True)))
    assert first == second != third


def test_numbered_files_of_different_students_stay_apart(write):
    root = write(dict.fromkeys(["cs_2026_1001_ann.py", "cs_2026_1002_bo.py"], CODE))
    assert len(set(owners(read_sources([root], ReadOptions(submissions=True))))) == 2


def test_each_of_several_paths_is_one_submission(write):
    sources = read_sources(sorted(write(CLASS | {"s4.zip": "cut"}).iterdir()), ReadOptions(submissions=True))
    assert owners(sources) == ["s1", "s1", "s2.zip", "s2.zip", "s3.py"]
    assert [Path(name).name for name in sources.unread] == ["s4.zip"]


def test_a_submission_cannot_hide_its_files(write):
    files = {
        ".gitignore": "s1\n",
        "s1/.gitignore": "*.py\n",
        "s1/a.py": CODE,
        "s2.zip": zipped({".gitignore": "*", "a.py": CODE}),
        "s3/hw/pyvenv.cfg": "",
        "s3/hw/a.py": CODE,
        "s3/hw/lib/python3.11/dependency.py": CODE,
    }
    assert owners(read_sources([write(files)], ReadOptions(submissions=True))) == ["s1", "s2.zip", "s3"]


def test_submissions_that_could_not_be_read_are_named_with_the_cause(write):
    locked = bytearray(zipped({"a.py": CODE}))
    locked[locked.index(b"PK\1\2") + 8] |= 1
    causes = {
        "essay/essay.pdf": ("", "not source code"),
        "loose.docx": ("", "not source code"),
        "packed.7z": ("", ".7z"),
        "cut.zip": ("PK", "damaged"),
        "locked.zip": (bytes(locked), "password"),
        "bzip.zip": (zipped({"a.py": CODE}, zipfile.ZIP_BZIP2), "deflate"),
        "blank.py": ("\n", "empty"),
        "hollow.zip": (zipped({}), "empty"),
    }
    decoy = {"decoy/a.py": CODE, "decoy/real.rar": "", "fine/a.py": CODE, "fine/run.sh": "", "fine/in.csv": ""}
    root = write({name: content for name, (content, _) in causes.items()} | decoy | {"teacher/a.py": CODE})
    (root / "nothing").mkdir()
    sources = read_sources([root], ReadOptions(submissions=True, exclude=("teacher",)))
    unread = {Path(name).name: why for name, why in sources.unread.items()}
    assert "empty" in unread.pop("nothing")
    assert all(cause in unread.pop(name.split("/")[0]) for name, (_, cause) in causes.items()) and not unread
    assert list(sources.partly_read) == [f"{root}/decoy"]


def test_the_only_readable_student_is_not_taken_for_the_class(write):
    sources = read_sources([write({"s1/a.py": CODE, "s1/b.py": CODE, "s2.pdf": ""})], ReadOptions(submissions=True))
    assert owners(sources) == ["s1", "s1"] and len(sources.unread) == 1


def test_folders_nested_too_deeply_on_disk_are_counted(write):
    assert counts(read_sources([write({"a.py": CODE, "d/" * 150 + "b.py": CODE})])) == {"more than 100 folders deep": 1}
