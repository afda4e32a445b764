import itertools

import numpy as np
import pyarrow.parquet as pq
import pytest

from clonegraph import Detector
from clonegraph.data.corpus import load_corpus
from clonegraph.detection.files import Snippet
from clonegraph.detection.matches import EDITED, EXACT, NO_RESULT, RENAMED

NOT_PROGRAMS = [
    ("python", "42"),
    ("python", "-3.5e3\n17\n"),
    ("python", "x"),
    ("python", "pass"),
    ("python", "import os"),
    ("python", "from os.path import (\n    join,\n    split,\n)\nimport sys; import re\n"),
    ("python", '{"a": [1, 2], "b": "c"}'),
    ("python", "This is fine"),
    ("python", "Copyright (c) 2000 Example.com. All Rights Reserved."),
    ("python", "The quick brown fox jumps over the lazy dog."),
    ("python", "Dear team, I couldn't finish the task (my laptop broke), so please return it to me. It's x = 3."),
    ("python", "Read an integer n (at most 100) and print the sum of its digits.\nThen stop."),
    ("python", "これはプログラムではありません。"),
    ("java", "import java.util.*;"),
    ("java", "This program reads a number (an integer) and then prints the square of that number."),
    ("c", "#include <stdio.h>"),
    ("cpp", "#include <vector>\nusing namespace std;"),
    ("csharp", "using System;"),
    ("javascript", "const fs = require('fs');"),
    ("go", 'package main\n\nimport (\n\t"fmt"\n)\n'),
    ("ruby", "require 'set'"),
    ("ruby", "this is only a note about the work (see the other file) that is left to do"),
    ("php", "<?php require_once('a.php');"),
]
PROGRAMS = [
    ("python", "print(int(input()) ** 3)"),
    ("python", 'print "Hello World"'),
    ("python", "import sys; print sum(map(int, sys.stdin))"),
    ("python", "n = input()\nexec 'print n;' * 3\nprint `n`, 0777"),
    ("python", "def f(a, b):\n    return a if a is not None else b"),
    ("python", "for i in range(int(input()):\n    print(i * i)\n"),
    ("java", "public static int twice(int x) { return 2 * x; }"),
    ("ruby", "puts gets.to_i ** 3"),
    ("php", "<?php echo 1 + 2;"),
    ("cpp", "#include <iostream>\nint main() { std::cout << 1; }"),
]


@pytest.fixture(scope="module", params=["tiny_run", "tiny_pair_run"])
def either(request):
    return Detector.load(request.getfixturevalue(request.param))


def test_scores_equal_those_of_evaluation(either):
    run = either.run
    corpus = load_corpus(run.config)
    pairs = corpus.splits["test"].pairs[:40]
    sides = [run.embedder.embed_corpus(corpus, pairs[:, side]) for side in (0, 1)]
    expected = run.calibration.probability(run.embedder.similarity.of_rows(*sides))
    codes = corpus.snippets["code"].to_pylist()
    matches = either.compare_all([(codes[a], codes[b]) for a, b, _ in pairs])
    np.testing.assert_allclose([match.score for match in matches], expected, atol=1e-4)


def test_swapping_changes_nothing(either, programs):
    for a, b in itertools.combinations([programs.primes, programs.words, programs.gcd], 2):
        one, other = either.compare(a, b), either.compare(b, a)
        assert (one.score, one.overlap, one.verdict) == (other.score, other.overlap, other.verdict)


def test_copies_are_clones_whatever_the_model_says(either, programs):
    pairs = [(programs.primes, programs.primes_commented), (programs.primes, programs.primes_renamed), ("42", "42 # n")]
    matches = either.compare_all(pairs, threshold=2)
    assert [(match.verdict, match.clone, match.overlap) for match in matches] == [
        (EXACT, True, 1),
        (RENAMED, True, 1),
        (EXACT, True, 1),
    ]


@pytest.mark.parametrize(("language", "text"), NOT_PROGRAMS)
def test_what_is_not_a_program_is_no_clone_whatever_the_model_says(detector, programs, language, text):
    [match] = detector.compare_all([(programs.gcd, Snippet(text, language))], threshold=0)
    assert (match.clone, match.score) == (False, None)
    assert match.verdict.startswith(f"{NO_RESULT} (B: ")


@pytest.mark.parametrize(("language", "code"), PROGRAMS)
def test_short_old_and_slightly_broken_programs_are_scored(detector, programs, language, code):
    assert 0 <= detector.compare(programs.gcd, Snippet(code, language)).score <= 1


@pytest.mark.parametrize("text", ["", " \n", "# to do\n", '"""Only a docstring."""\n'])
def test_a_file_without_code_has_no_result_even_against_itself(detector, text):
    match = detector.compare(text, text)
    assert (match.score, match.clone, match.verdict) == (None, False, "no result (A: no code; B: no code)")


def test_starter_code_counts_towards_neither_score_nor_overlap(detector, programs, write):
    starter = [write({"given.py": programs.primes})]
    own = programs.words, programs.gcd
    alone = detector.compare(*own)
    given = [programs.primes + code for code in own]
    discounted = detector.compare(*given, starter=starter)
    assert detector.compare(*given).overlap > alone.overlap + 0.1
    assert discounted.overlap == pytest.approx(alone.overlap)
    assert discounted.score == pytest.approx(alone.score, abs=1e-4)


def test_untouched_starter_code_is_not_a_copy(detector, programs, write):
    match = detector.compare(programs.primes, programs.primes, starter=[write({"given.py": programs.primes})])
    assert not match.clone
    assert "only starter code" in match.verdict


def test_encode_gives_a_row_for_each_snippet(detector, programs):
    both = detector.encode([programs.gcd, programs.words])
    np.testing.assert_allclose(detector.encode(programs.words)[0], both[1], atol=1e-4)


@pytest.mark.parametrize("threshold", [0, 1])
@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("** 0.5) + 1", "** 0.5) - 1", ["A 3", "B 3"]),
        ("range(2, limit)", "range(3, limit)", ["A 7", "B 7"]),
        ("    return", "    sieve[4] = True\n    return", ["B 7"]),
        ("limit, factor)", "factor, limit)", ["A 5", "B 5"]),
        ("    return", "        return", ["A 7", "B 7"]),
    ],
)
def test_a_small_edit_is_shown_and_never_said_to_do_the_same_thing(detector, programs, threshold, old, new, shown):
    [match] = detector.compare_all([(programs.primes, programs.primes.replace(old, new))], threshold=threshold)
    assert (match.verdict, match.clone) == (EDITED, True)
    assert [line.partition(":")[0] for line in match.differences] == shown


def test_renaming_throughout_is_not_among_the_differences(detector, programs):
    match = detector.compare(programs.primes, programs.primes_renamed.replace("= False", "= None"))
    assert [line.split()[-1] for line in match.differences] == ["False", "None"]


def test_real_programs_with_planted_bugs_are_edited_copies(detector, real_data):
    rows = pq.read_table(real_data / "near_misses.parquet", filters=[("kind", "=", "planted_bugs")]).to_pylist()
    pairs = [(Snippet(row["code1"], row["language"]), Snippet(row["code2"], row["language"])) for row in rows]
    assert sum(match.verdict == EDITED for match in detector.compare_all(pairs, threshold=0)) >= len(rows) - 1
