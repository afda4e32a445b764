from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import clonegraph.data
from clonegraph.source.parsing import analyse_all
from clonegraph.source.renaming import Renamer

PROGRAMS = [path.read_text() for path in sorted((Path(clonegraph.data.__file__).parent / "demo").glob("*/*.py"))]
PROGRAMS += ["", "ans1 = a * b", "i = 1\nprint(i, n, x)"]


def parse(codes, language="python"):
    return analyse_all(codes, [language] * len(codes))


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(*[st.lists(st.sampled_from(PROGRAMS), min_size=1, max_size=6)] * 2, st.sampled_from([0.5, 1.0]), st.integers(0))
def test_renaming_is_one_to_one_and_changes_nothing_but_variables(donors, codes, share, seed):
    parsed = parse(codes)
    renamed = Renamer(parse(donors))(parsed, np.random.default_rng(seed), share)
    assert renamed.drop_columns("tokens") == parsed.drop_columns("tokens")
    for before, after in zip(parsed.to_pylist(), renamed["tokens"].to_pylist(), strict=True):
        old_of, new_of = {}, {}
        for old, new, variable in zip(before["tokens"], after, before["variables"], strict=True):
            assert new == (new_of.setdefault(variable, new) if variable else old)
            assert old_of.setdefault(new, old) == old


def test_variables_stay_apart_when_the_donors_have_one_name():
    renamed = Renamer(parse(["i = 0"]))(parse(["a = b = c = 1"]), np.random.default_rng(0))["tokens"][0].as_py()
    assert len(set(renamed[:5:2]) - set("abc")) == 3


def test_a_name_that_a_string_uses_stays():
    renamed = Renamer(parse(["k = 0"]))(parse(['a = b = 1\nprint(f"{a}")']), np.random.default_rng(0))
    assert renamed["tokens"][0].as_py()[:3] == ["a", "=", "k"]


def test_a_variable_keeps_its_sigil():
    renamed = Renamer(parse(["k = 0"]))(parse(["@total = 1"], "ruby"), np.random.default_rng(0))
    assert renamed["tokens"][0].as_py()[0] in ("@k", "@total")
