import gzip
import json
import random
import re

import pyarrow.parquet as pq
import pytest
from source_notation import flow

from clonegraph.source.analysis import analyse, parse
from clonegraph.source.plan import CHOOSE, READ, WRITE, plan


def test_unpacking_a_call_takes_every_value_on_the_right():
    assert flow("a, b = map(int, input().split())", "python") == "a <- map int input split; b <- map int input split"


def test_text_beyond_ascii_keeps_tokens_whole():
    code = 's = "é日本"; t = s'
    analysis = analyse(code, "python")
    assert analysis.tokens == ["s", "=", '"é日本"', ";", "t", "=", "s"]
    spans = zip(analysis.starts, analysis.ends, strict=True)
    assert [code.encode()[start:end].decode() for start, end in spans] == analysis.tokens


def test_a_for_with_else_walks_both_parts():
    edges = flow("for i in r:\n    a = i\nelse:\n    b = a", "python")
    assert edges == "i <- r; r <- r; a <- i2; i2 <- i; b <- a2; a2 <- a"


def test_a_java_string_is_one_token():
    assert analyse('String s = "a b";', "java").tokens == ["String", "s", "=", '"a b"', ";"]


def test_a_java_flag_set_to_a_keyword_keeps_its_edge_but_is_not_listed():
    analysis = analyse("ok = true; f(ok);", "java")
    assert (analysis.nodes, analysis.edges) == ([6], [(6, 0)])


def test_nested_loops_are_not_exponential():
    code = "x = 0\n" + "".join(f"{' ' * level}for i{level} in r:\n" for level in range(100)) + " " * 100 + "x = x + 1"
    assert flow(code, "python").endswith("x2 <- x3 1; x3 <- x x2")


def test_comments_and_docstrings_are_left_out():
    assert analyse('def f():\n    """doc"""\n    # note\n    pass', "python").tokens == [
        "def",
        "f",
        "(",
        ")",
        ":",
        "pass",
    ]


@pytest.mark.parametrize("code", ["int f(int a) { return a; }", "public Point(int a) { g(a); }"])
def test_a_bare_java_method_or_constructor_parses(code):
    analysis = analyse(code, "java")
    assert (analysis.problem, analysis.starts[0], analysis.ends[-1]) == (None, 0, len(code))
    assert flow(code, "java") == "a2 <- a"


def test_broken_code_keeps_what_graph_can_be_had():
    code = "a = 1\nb = a\nif (:\n"
    assert analyse(code, "python").problem == "syntax_error"
    assert flow(code, "python") == "a <- 1; b <- a2; a2 <- a"


@pytest.mark.parametrize("code", ["", " \n", "# only a comment"])
def test_a_snippet_without_code_is_called_empty(code):
    assert analyse(code, "python").problem == "empty"


@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("\n", "\r"), ("    ", "\t"), ("for", "\ufefffor")])
def test_line_ends_tabs_and_a_byte_order_mark_change_nothing(old, new):
    code = 'for i in r:\n    s = """a\nb"""\n    if s:\n        f(i)\n        g(s)\nh(s)\n'
    plain, saved = analyse(code, "python"), analyse(code.replace(old, new), "python")
    assert (saved.tokens, saved.edges, saved.copy_key) == (plain.tokens, plain.edges, plain.copy_key)


def plain_run(steps, syntax, state, edges):
    """The rules as they are written: every branch copies the map, and every loop runs twice."""
    for action, what, *sources in steps:
        if action == READ:
            for token in what:
                edges |= {(token, source) for source in state.get(syntax.texts[token], ())}
                if token not in syntax.literals:
                    state.setdefault(syntax.texts[token], {token})
        elif action == WRITE:
            for token in what:
                edges |= {(token, source) for source in syntax.values[slice(*sources)]}
                state[syntax.texts[token]] = {token}
        elif action == CHOOSE:
            ends = [plain_run(branch, syntax, dict(state), edges) for branch in what]
            state = {name: set().union(*(end.get(name, ()) for end in ends)) for end in ends for name in end}
        else:
            state = plain_run(what, syntax, plain_run(what, syntax, state, edges), edges)
    return state


def random_block(rng, depth):
    lines = []
    for _ in range(rng.randint(1, 3)):
        a, b, c = rng.choices("abcde1", k=3)
        forms = [[f"while {a}:"], [f"for e in {b}:"], [f"if {a}:"], [f"if {a}:", f"elif {b}:", "else:"]]
        if depth and rng.random() < 0.5:
            for head in rng.choice(forms):
                lines += [head, *(" " + line for line in random_block(rng, depth - 1))]
        else:
            lines.append(rng.choice([f"{rng.choice('abcd')} = {b} + {c}", f"f({a})", f"d[{a}] += {b}"]))
    return lines


def test_the_fast_walk_gives_the_plain_walks_edges():
    rng = random.Random(0)
    for _ in range(200):
        code = "\n".join(random_block(rng, 4))
        syntax, edges = parse(code, "python"), set()
        plain_run(plan(syntax), syntax, {}, edges)
        assert analyse(code, "python").edges == sorted(edges), code


def test_graphs_match_graphcodeberts_extractor(real_data):
    with gzip.open(real_data / "dataflow.jsonl.gz") as lines:
        expected = [json.loads(line) for line in lines]
    codes = {}
    for name in ("python", "atcoder"):
        table = pq.read_table(real_data / f"{name}.parquet", filters=[("id", "in", [row["id"] for row in expected])])
        codes |= zip(table["id"].to_pylist(), table["code"].to_pylist(), strict=True)
    for row in expected:
        code = codes[row["id"]]
        analysis = analyse(code, row["language"])
        assert analysis.tokens == row["tokens"], row["id"]
        # That extractor turns some indenting tabs into single spaces, which moves statements out of their blocks.
        if not (row["language"] == "python" and re.search(r"(?m)^ *\t", code)):
            assert (analysis.nodes, analysis.edges) == (row["nodes"], list(map(tuple, row["edges"]))), row["id"]
