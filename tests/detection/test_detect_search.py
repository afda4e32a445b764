import itertools
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from clonegraph import Detector
from clonegraph.detection import index as index_module
from clonegraph.detection.index import Index
from clonegraph.detection.matches import EXACT, RENAMED
from clonegraph.detection.terminal import probability
from clonegraph.errors import InputError
from clonegraph.source.parsing import analyse_all


def names(match):
    return Path(match.a.path).name, Path(match.b.path).name


@pytest.fixture
def folder(write, programs):
    return write({"primes.py": programs.primes, "words.py": programs.words, "gcd.py": programs.gcd})


@pytest.fixture
def encoded(detector, monkeypatch):
    """How many snippets each call to the model was given."""
    counts, embed = [], detector.run.embedder.embed
    monkeypatch.setattr(detector.run.embedder, "embed", lambda parsed: counts.append(len(parsed)) or embed(parsed))
    return counts


@pytest.mark.parametrize("run", ["tiny_run", "tiny_pair_run"])
def test_a_search_gives_what_comparing_every_pair_gives(request, run, folder):
    detector = Detector.load(request.getfixturevalue(run))
    found = detector.search(folder, threshold=0).matches
    every = detector.compare_all(list(itertools.combinations(sorted(folder.iterdir()), 2)))
    assert {names(m): m.score for m in found} == pytest.approx({names(m): m.score for m in every}, abs=1e-4)
    assert [m.score for m in found] == sorted((m.score for m in found), reverse=True)


def test_copies_come_first_and_are_told_apart(detector, programs, folder, write):
    write({"q_commented.py": programs.primes_commented, "q_renamed.py": programs.primes_renamed})
    findings = detector.search(folder, threshold=0)
    assert [(*names(match), match.verdict) for match in findings.matches[:2]] == [
        ("primes.py", "q_commented.py", EXACT),
        ("primes.py", "q_renamed.py", RENAMED),
    ]
    assert not any(match.copy for match in findings.matches[2:])


def test_identical_files_give_a_pair_each_and_do_not_crowd_out_others(detector, programs, write, encoded):
    files = {f"{number}.py": programs.primes for number in range(300)}
    root = write({**files, "x.py": programs.gcd, "y.py": programs.gcd})
    findings = detector.search(root, rank_by="overlap")
    assert (len(findings.matches), sum(encoded)) == (300, 2)
    assert [len(cluster) for cluster in findings.clusters] == [300, 2]
    assert ("x.py", "y.py") in map(names, findings.highlights(5))


def test_an_edited_copy_is_found_by_overlap(detector, programs, folder, write):
    edited = "import sys\nspare = 0\n" + programs.primes_renamed.replace("[True] * limit", "limit * [True]")
    write({"suspect.py": edited})
    assert list(map(names, detector.search(folder, rank_by="overlap").matches)) == [("primes.py", "suspect.py")]


def test_a_chain_of_matches_is_not_one_cluster(detector, write):
    lines = [f"print(f{n}({n}, '{n}'))\n" for n in range(60)]
    root = write({f"{start:02}.py": "".join(lines[start : start + 20]) for start in range(0, 40, 2)})
    findings = detector.search(root, rank_by="overlap")
    assert len(findings.matches) >= 19
    assert 2 <= max(map(len, findings.clusters)) <= 5


def test_functions_match_neither_their_parents_nor_when_trivial(detector, programs, write):
    inner = textwrap.indent(programs.primes, "    ")
    code = f"def outer():\n{inner}\ndef stub({', '.join(f'p{n}: int = 0' for n in range(12))}): return p0\n"
    findings = detector.search(write({"a.py": code, "b.py": "\n\n" + code}), by="function", threshold=0)
    assert [(m.a.name, m.a.first_line, m.a.last_line, m.b.first_line) for m in findings.matches] == [("outer", 1, 9, 3)]
    assert len(findings.skipped["under 40 tokens"]) == 2


def test_a_file_checked_against_its_own_folder_does_not_match_itself(detector, programs, folder, write):
    write({"twin.py": programs.gcd})
    found = detector.search(folder / "gcd.py", folder, rank_by="overlap").matches
    assert list(map(names, found)) == [("gcd.py", "twin.py")]


def test_two_places_give_pairs_across_them_only(detector, programs, folder, write):
    other = write({"one.py": programs.words, "two.py": programs.words}, "other")
    found = detector.search(other, folder, threshold=0).matches
    assert {(Path(m.a.path).parent, Path(m.b.path).parent) for m in found} == {(other, folder)}
    assert len(found) == 6


def test_a_saved_index_gives_the_same_results_as_its_folder(detector, programs, folder, write, tmp_path):
    query = write({"new.py": programs.primes_renamed}, "new") / "new.py"
    detector.index(folder, tmp_path / "saved", by="function")
    results = [
        detector.search(query, tmp_path / "saved", threshold=0),
        detector.search(query, folder, by="function", threshold=0),
    ]
    assert results[0].matches == results[1].matches
    assert results[0].matches[0].verdict == RENAMED


def test_only_changed_files_are_encoded_again(detector, programs, folder, write, tmp_path, encoded):
    detector.index(folder, tmp_path / "saved")
    write({"gcd.py": programs.gcd + "print(b)\n"})
    (folder / "words.py").unlink()
    detector.index(folder, tmp_path / "saved")
    assert sum(encoded) == 3 + 1
    np.testing.assert_allclose(Index.load(tmp_path / "saved").vectors, detector.index(folder).vectors, atol=1e-4)


def test_an_index_refuses_another_model_scope_or_format(detector, tiny_pair_run, folder, tmp_path, monkeypatch):
    saved = tmp_path / "saved"
    detector.index(folder, saved)
    with pytest.raises(InputError, match="another model"):
        Detector.load(tiny_pair_run).search(saved)
    with pytest.raises(InputError, match="other --by"):
        detector.search(saved, by="function")
    monkeypatch.setattr(index_module, "FORMAT", 3)
    with pytest.raises(InputError, match="format version 2"):
        detector.search(saved)


@pytest.mark.parametrize("damage", ["cut", "vector", "code"])
def test_a_damaged_index_is_refused_and_can_be_built_again(detector, folder, tmp_path, damage):
    saved = tmp_path / "saved"
    vector = detector.index(folder, saved).vectors[0].tobytes()
    data = saved.read_bytes()
    damaged = {
        "cut": data[:-99],
        "vector": data.replace(vector, vector[::-1]),
        "code": data.replace(b"sieve", b"steve"),
    }
    saved.write_bytes(damaged[damage])
    with pytest.raises(InputError, match="damaged"):
        detector.search(saved)
    detector.index(folder, saved)
    assert len(Index.load(saved)) == 3


def test_saving_an_index_never_overwrites_another_kind_of_file(detector, programs, folder):
    with pytest.raises(InputError, match="not a clonegraph index"):
        detector.index(folder, folder / "gcd.py")
    assert (folder / "gcd.py").read_text() == programs.gcd


def test_a_search_reports_what_stands_out_among_code_that_all_looks_alike(detector, write):
    index = detector.index(write({f"{n:03}.py": f"print(f{n}({n}), g{n}(x), [{n}, y], z.h{n})" for n in range(200)}))
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(index.vectors.shape) / np.sqrt(index.vectors.shape[1])
    vectors = noise * 0.2 + np.eye(noise.shape[1])[0]
    vectors[1] = vectors[0] + noise[1] * 0.03
    alike = replace(index, vectors=(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32))
    fitted, unfitted = (detector.search(alike, threshold=t) for t in (None, detector.run.calibration.search_threshold))
    assert list(map(names, fitted.matches)) == [("000.py", "001.py")]
    assert "do not stand out" in fitted.notes[0]
    assert len(unfitted.matches) > 10_000
    assert unfitted.matches[0].score == fitted.matches[0].score


def test_scores_near_one_are_told_apart():
    scores = [0.9994, 0.9996, 0.99971, 0.99998, 0.999995]
    assert [float(probability(score)) for score in scores] == pytest.approx(scores, abs=5e-4)
    assert len(set(map(probability, scores))) == len(scores)
    assert max(float(probability(score)) for score in scores) < 1


def test_the_model_reads_a_php_method_token_by_token(detector, write):
    code = "<?php class A { public function f($x) { return $x + g($x); }\n private function h() { return k(1); } }"
    index = detector.index(write({"a.php": code + "\n$f = fn($y) => m($y);"}), by="function", min_tokens=0)
    texts = list(map(index.text, range(len(index))))
    parsed = analyse_all([text.own_code() for text in texts], ["php"] * len(texts))
    assert len(texts) >= 2
    assert list(map(len, parsed["tokens"].to_pylist())) == [len(text.profile.words) for text in texts]
    assert index.vectors[0].tolist() != index.vectors[1].tolist()


@pytest.mark.parametrize(
    "wrong", [{"place": "nowhere"}, {"place": []}, {"starter": "nowhere"}, {"by": "functions"}, {"rank_by": "copies"}]
)
def test_bad_input_from_python_is_an_input_error(write, programs, wrong):
    root = write({"a.py": programs.primes, "b.py": programs.words})
    with pytest.raises(InputError):
        Detector.load().search(**{"place": root, "rank_by": "overlap"} | wrong)


def test_one_glob_or_starter_needs_no_list(write, programs):
    root = write({"a.py": programs.primes, "b.py": programs.primes, "b_test.py": programs.primes, "c.py": programs.gcd})
    findings = Detector.load().search(root, rank_by="overlap", exclude="*_test.py", starter=str(root / "c.py"))
    assert findings.searched == 2 and set(findings.skipped) == {"excluded", "only starter code"}
