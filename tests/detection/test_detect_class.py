import subprocess
import sys
from pathlib import Path

import pytest
from classroom import make_class

import detect
from clonegraph import Detector


def name(path):
    return Path(path).name


def test_planted_copiers_are_ranked_first_and_nobody_else_is_named(searched, write, tmp_path):
    files, copiers = make_class()
    page = tmp_path / "report.html"
    found = searched(write(files | {"late.rar": b"Rar!"}), "--by", "submission", "--output", page)
    assert {frozenset((name(p["path_a"]), name(p["path_b"]))) for p in found.pairs} == set(
        map(frozenset, copiers.items())
    )
    assert all(pair["verdict"].endswith(" copy") for pair in found.pairs)
    assert {name(each["submission"]) for each in found.submissions[:14]} == {*copiers, *copiers.values()}
    assert len(found.submissions) == 40
    assert "NOT CHECKED  late.rar" in found.printed

    html = page.read_text(encoding="utf-8")
    order = [html.index(part) for part in ("late.rar", "Students: 14 of 40", "<svg", 'href="#pair-7"', 'id="pair-7"')]
    assert order[:3] == sorted(order[:3])
    assert order[3] < order[4]
    assert "<mark>" in html[order[4] :]
    assert "no sign of copying" not in html + found.printed


def test_a_class_is_checked_against_an_index_of_last_year(searched, programs, write, tmp_path):
    """Both were unpacked into the same folder."""
    root = write({"s1/a.py": programs.primes, "s2/a.py": programs.words})
    assert detect.main([str(root), "--by", "submission", "--save_index", str(tmp_path / "saved")]) == 0
    write({"s1/a.py": programs.primes_renamed})
    found = searched(root, tmp_path / "saved")
    assert [(name(p["path_a"]), name(p["path_b"]), p["verdict"]) for p in found.pairs] == [("s1", "s1", "renamed copy")]
    assert "Not matched with itself" in found.printed


def test_a_lone_readable_submission_is_refused_with_the_others_named(programs, write, capsys):
    root = write({"s1/a.py": programs.primes, "s2/a.kt": "fun main() {}"})
    assert detect.main([str(root), "--by", "submission"]) == 2
    assert "s2: 1 in a language that cannot be read (.kt)" in capsys.readouterr().err


def test_a_search_for_copies_imports_no_model_and_no_hub(programs, write, tmp_path):
    words = [str(write({"a.py": programs.gcd, "b.py": programs.gcd})), "--by=submission", f"--output={tmp_path}/a.html"]
    heavy = "{'torch', 'transformers', 'huggingface_hub', 'clonegraph.runs'}"
    code = f"import sys, detect; sys.exit(detect.main({words}) or list({heavy} & set(sys.modules)) or 0)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(detect.__file__).parent).returncode == 0


@pytest.mark.parametrize(("kind", "least"), [("irplag", 0.835), ("soco", 0.88), ("progpedia", 0.99)])
def test_real_copies_rank_high_and_few_honest_pairs_are_reported(real_data, write, kind, least):
    from sklearn.metrics import average_precision_score, roc_auc_score

    from benchmarks import plagiarism

    reported = []
    collections = plagiarism.irplag(real_data) if kind == "irplag" else plagiarism.students(real_data, kind)
    for number, (codes, _, pairs) in enumerate(collections):
        root = write({f"{row}.java": code for row, code in enumerate(codes)}, str(number))
        matches = Detector.load().search(root, by="submission").matches
        found = {frozenset(int(Path(side.path).stem) for side in (match.a, match.b)) for match in matches}
        reported += [frozenset((a, b)) in found for a, b, label in pairs.tolist() if not label]
    labels, overlaps, _ = plagiarism.ours(collections).T
    assert (roc_auc_score if kind == "irplag" else average_precision_score)(labels, overlaps) >= least
    assert sum(reported) <= 0.05 * len(reported)


def test_a_student_is_named_for_any_place_where_a_copy_could_hide(searched, write, programs):
    too_deep = "".join(" " * depth + "if x:\n" for depth in range(400)) + " " * 400 + "f()\n"
    hidden = {
        "s0/node_modules/real.py": programs.primes,
        "s1/real.py.bak": programs.primes,
        "s2/env/pyvenv.cfg": "",
        "s2/env/lib/real.py": programs.primes,
        "s3/real.py": programs.primes + too_deep,
    }
    harmless = {"s4/__pycache__/a.pyc": "", "s4/.git/HEAD": "", "s5/hw_s5_attempt_2026-01-02-03-04-05.txt": ""}
    usual = {f"s{n}/{name}": text for n in range(6) for name, text in (("a.py", programs.gcd), ("input.txt", "1 2"))}
    found = searched(write(hidden | harmless | usual | {"s9.rar": ""}), "--by", "submission")
    assert [name.rpartition("/")[2] for name in found.unread] == ["s9.rar", "s0", "s1", "s2", "s3"]
    assert found.printed.count("NOT CHECKED") == 5
