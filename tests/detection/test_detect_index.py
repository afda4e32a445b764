import shutil
from pathlib import Path

import pytest

import detect
from clonegraph import Detector
from clonegraph.detection.index import Index
from clonegraph.detection.matches import EXACT, RENAMED
from clonegraph.errors import InputError

STORED = Path(__file__).with_name("stored")


def paths(index):
    return sorted("/".join(Path(snippet.path).parts[-2:]) for snippet in index.snippets)


def test_another_folder_is_added_and_the_same_one_brought_up_to_date(detector, programs, write, tmp_path, monkeypatch):
    saved = tmp_path / "saved"
    first = write({"a.py": programs.primes, "b.py": programs.gcd}, "2025/class")
    write({"a.py": programs.words}, "2026/class")
    for year in ("2025", "2026"):
        monkeypatch.chdir(tmp_path / year)
        detector.index("class", saved)
    assert paths(Index.load(saved)) == ["class/a.py", "class/a.py", "class/b.py"]
    (first / "b.py").unlink()
    detector.index(first, saved)
    assert {snippet.code for snippet in Index.load(saved).snippets} == {programs.primes, programs.words}
    with pytest.raises(InputError, match="holds other places too"):
        detector.index(first, saved, by="function")
    assert len(Index.load(saved)) == 2


def test_a_copy_handed_in_at_a_path_that_the_index_holds_is_reported(detector, programs, write, tmp_path):
    root = write({"a.py": programs.primes, "b.py": programs.gcd})
    detector.index(root, tmp_path / "saved")
    write({"a.py": programs.primes_renamed})
    findings = detector.search(root, tmp_path / "saved", rank_by="overlap")
    assert [match.verdict for match in findings.matches] == [RENAMED]
    assert "b.py" in findings.notes[0]


def test_an_index_made_without_a_model_can_be_searched_with_one(detector, programs, write, tmp_path):
    root = write({"a.py": programs.primes, "b.py": programs.gcd})
    Detector.load().index(root, tmp_path / "saved", rank_by="overlap")
    assert detector.search(tmp_path / "saved", threshold=0).matches == detector.search(root, threshold=0).matches


def test_a_version_1_index_still_knows_its_starter_code(programs, write, tmp_path):
    """It holds primes + words and primes + gcd, with primes as the starter."""
    saved = shutil.copy(STORED / "starter-v1.index", tmp_path)
    new = write({"new.py": programs.primes + programs.words, "other.py": programs.primes + "print(sorted(input()))"})
    for starter in ([], [write({"given.py": programs.primes}, "starter")]):
        [match] = Detector.load().search(new, saved, rank_by="overlap", starter=starter).matches
        assert (match.verdict, match.b.path) == (EXACT, "class/a.py")
        assert (
            match.tokens
            == Detector.load().index(write({"w.py": programs.words}, "w"), rank_by="overlap").profiles[0].tokens
        )
    [within] = Detector.load().search(saved, rank_by="overlap", threshold=0).matches
    own = write({"a.py": programs.words, "b.py": programs.gcd}, "own")
    assert within.overlap == Detector.load().search(own, rank_by="overlap", threshold=0).matches[0].overlap


def test_a_stored_index_gives_the_results_of_its_code_and_is_kept_on_adding(real_data, programs, write, tmp_path):
    stored = real_data.parent / "stored" / "v1"
    detector, saved = Detector.load(stored / "contrastive"), shutil.copyfile(stored / "code.index", tmp_path / "saved")
    old, new = (
        {(m.a.code, m.b.code): m.score for m in detector.search(place, threshold=0).matches}
        for place in (saved, shutil.copytree(stored / "code", tmp_path / "stored"))
    )
    assert len(old) == 18 * 17 // 2
    assert old == pytest.approx(new, abs=1e-3)
    assert len(detector.index(write({"a.py": programs.primes}), saved)) == len(Index.load(saved)) == 19


def test_no_output_replaces_an_input_and_an_unwritable_one_is_noticed_first(tiny_run, programs, write, capsys):
    root = write({"a.py": programs.primes, "b.py": programs.gcd})
    Detector.load().index(root, root / "index.json", rank_by="overlap")
    run_file = Path(tiny_run, "run.json")
    before = run_file.read_bytes(), (root / "index.json").read_bytes()
    for place, output in [(root / "index.json",) * 2, (root, root / "index.json"), (root, run_file)]:
        assert detect.main([str(place), "--rank_by", "overlap", "--output", str(output)]) == 2
    assert (run_file.read_bytes(), (root / "index.json").read_bytes()) == before
    assert detect.main([str(root), "--run", "runs/none", "--output", str(root / "a.py" / "out.csv")]) == 2
    assert "cannot write" in capsys.readouterr().err.splitlines()[-1]
