"""cases.zip holds model-written inputs, each after a situation that users of other clone detectors have reported."""

import shutil
import subprocess
from pathlib import Path

import pytest

from clonegraph.detection.matches import DIFFERENT, EXACT

CLASS, COPIES = "--by submission", "--rank_by overlap"
FUNCTIONS = f"{COPIES} --by function"


@pytest.fixture
def cases(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("cases.zip"), tmp_path)
    return lambda name: monkeypatch.chdir(tmp_path / name)


def verdicts(found):
    return [(Path(p["path_a"]).name, Path(p["path_b"]).name, p["verdict"]) for p in found.pairs]


@pytest.mark.parametrize(
    ("case", "words", "expected"),
    [
        ("own-attempts", f"class {CLASS}", [("s1", "s2", "edited copy")]),
        ("same-student-files", f"class {CLASS}", []),
        ("notebooks", f"class {CLASS}", [("s1.ipynb", "s2.ipynb", "renamed copy")]),
        (
            "zip-of-zips",
            f"all_zipped.zip {CLASS}",
            [("s1_assignsubmission_file", "s2_assignsubmission_file", "renamed copy")],
        ),
        ("zip-of-zips", f"mixed.zip {CLASS}", [("s1", "s2", "renamed copy")]),
        ("unknown-endings", f"class {CLASS} --language python", [("s1.txt", "s2.txt", "renamed copy")]),
        ("typescript", f"class {CLASS}", [("s1", "s2", "renamed copy")]),
        ("encodings", f"ru {COPIES}", [("cp1251.py", "utf8.py", "exact copy")]),
        ("encodings", f"zh {COPIES}", [("gbk.py", "utf8.py", "exact copy")]),
        ("virtual-env", f"class {CLASS}", []),
        ("virtual-env", f"class {COPIES}", []),
        ("imports-java", f"src {COPIES}", []),
        ("abstract-classes", f"src {COPIES}", []),
        ("starter-identical", f"class {COPIES} --starter starter", [("Lab.java", "Lab.java", "exact copy")]),
        ("starter-identical", f"class {CLASS} --starter starter", [("s1", "s2", "exact copy")]),
        ("python-dedent", f"src {FUNCTIONS} --min_tokens 10", [("a.py", "b.py", "exact copy")]),
        ("java-final-pattern", f"a.java b.java {COPIES}", [("a.java", "b.java", "renamed copy")]),
        (
            "same-file-callbacks",
            f"src {FUNCTIONS}",
            [("routes.js", "routes.js", "exact copy"), ("routes.js", "routes.js", "edited copy")],
        ),
        ("c-vs-cpp-ending", f"class {CLASS}", [("s1.c", "s2.cpp", "exact copy")]),
        ("c-vs-cpp-ending", f"lib {COPIES}", [("util.c", "util.h", "exact copy")]),
        ("std-prefix", f"a.cpp b.cpp {COPIES}", [("a.cpp", "b.cpp", "edited copy")]),
    ],
)
def test_the_right_pairs_are_reported_without_a_model(cases, searched, case, words, expected):
    cases(case)
    found = searched(*words.split())
    assert (verdicts(found), found.status) == (expected, int(bool(expected)))


def test_one_file_split_into_four_is_still_the_same_work(cases, searched):
    cases("split-files")
    [pair] = searched("class", "--by", "submission").pairs
    assert pair["overlap"] > 0.95


def test_a_function_after_a_macro_with_a_comment_is_searched(cases, searched):
    cases("define-block-comment")
    assert searched("src", *FUNCTIONS.split(), "--min_tokens", 10).searched == 4


def test_short_starter_files_are_only_starter_code(cases, searched):
    cases("starter-identical")
    skipped = searched("class", *COPIES.split(), "--starter", "starter").skipped
    assert sorted(Path(name).name for name in skipped["only starter code"]) == ["Oops.java"] * 3 + ["Tiny.java"] * 3


def test_unrelated_interfaces_are_not_reported_by_a_model_either(cases, detector):
    cases("abstract-classes")
    assert not detector.search("src", threshold=0).matches


def test_shared_imports_do_not_make_two_classes_do_the_same_thing(cases, detector):
    cases("imports-java")
    [match] = detector.compare_all([(Path("src/Greeter.java"), Path("src/Tax.java"))], threshold=0)
    assert match.verdict == DIFFERENT


def test_one_liners_differ_whatever_the_model_says(cases, detector):
    cases("one-liners")
    pairs = [(Path("a.py"), Path("c.py")), (Path("a.py"), Path("b.py")), ("print(input())", "s = input()\nprint(s)")]
    different, copy, same = detector.compare_all(pairs, threshold=0)
    assert (different.verdict, copy.verdict, same.clone) == (DIFFERENT, EXACT, True)


def test_a_student_cannot_hide_a_copy_behind_a_gitignore(searched, programs, write):
    root = write({"s1/a.py": programs.primes, "s2/a.py": programs.primes_renamed, "s2/.gitignore": "*.py\n"})
    assert verdicts(searched(root, "--by", "submission")) == [("s1", "s2", "renamed copy")]


@pytest.mark.parametrize("rules", ["*\n!*/\n!src/*.py\n", "src/**\n!src/a.py\n!src/b.py\n", "src/**/\n", "[z-a].py\n"])
@pytest.mark.parametrize("in_repository", [False, True])
def test_files_that_git_keeps_are_searched(searched, programs, write, rules, in_repository):
    root = write({".gitignore": rules, "src/a.py": programs.primes, "src/b.py": programs.primes})
    if in_repository:
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    assert verdicts(searched(root, *COPIES.split())) == [("a.py", "b.py", "exact copy")]


def test_a_shared_table_of_literals_is_no_evidence(searched, programs, write):
    table = f"TABLE = {[n * n % 251 for n in range(300)]}\n"
    roots = [
        write({"a.py": given + programs.primes, "b.py": given + programs.words}, str(len(given)))
        for given in ("", table)
    ]
    without, with_table = (searched(root, *COPIES.split(), "--threshold", 0).pairs[0]["overlap"] for root in roots)
    assert with_table == pytest.approx(without, abs=0.05)


def test_all_fifty_copies_of_a_file_are_listed_and_a_cap_is_mentioned(searched, programs, write, monkeypatch):
    places = write({"new.py": programs.primes}, "new"), write({f"{n}.py": programs.primes for n in range(50)})
    assert len(searched(*places, *COPIES.split()).pairs) == 50
    monkeypatch.setattr("clonegraph.detection.search.PAIRS", 1)
    capped = searched(*places, *COPIES.split())
    assert len(capped.pairs) == 10
    assert "at most 10 matches, and 1 had more" in capped.printed


def test_what_could_not_be_read_as_it_is_gets_counted(searched, programs, write):
    broken = "def first(a, b:\n    return [a, b\n\n" + "".join(f"    value = ({n} +\n" for n in range(5))
    files = {
        "a.py": programs.primes,
        "b.py": broken,
        "c.kt": "fun main() {}",
        "d.py": "print('Pérez')".encode("cp1252"),
    }
    printed = searched(write(files), *FUNCTIONS.split()).printed
    assert "with code that a syntax error hides" in printed
    assert "(.kt)" in printed
    assert "Encoding guessed for 1" in printed


def test_a_named_encoding_is_used(searched, write):
    code = "for n in range(3):\n    print('да', n)\n"
    root = write({"a.py": code, "b.py": code.encode("koi8_r")})
    found = searched(root, *COPIES.split(), "--encoding", "koi8_r")
    assert (verdicts(found), found.notes) == ([("a.py", "b.py", "exact copy")], [])
