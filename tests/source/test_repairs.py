import pytest
from source_notation import find_functions, flow

from clonegraph.source.analysis import analyse

REP = "#define FOR(i, a, b) for (int i = a; i < b; i++)\n#define rep(i, n) FOR(i, 0, n)\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("language", "code", "plain"),
    [
        (
            "python",
            "def f(a):\n    if a:\n        a = (a +  # (\n  len('''\n)''') +\n1)\n    return a\n",
            "def f(a):\n    if a:\n        a = (a + len('''\n)''') + 1)\n    return a\n",
        ),
        (
            "c",
            '#define F(c) do { /* a\nb */ g(c, "a // b"); } while (0) // c\nint f() { return 1; }\n',
            '#define F(c) do { g(c, "a // b"); } while (0)\nint f() { return 1; }\n',
        ),
        ("c", "#include <a.h> \t\r\nint f() { return 1; }\n", "#include <a.h>\nint f() { return 1; }\n"),
        (
            "java",
            "int f(O o) { final int k = 1; return switch (o) { case final A a -> k; case B(final int b) -> b; }; }",
            "int f(O o) { final int k = 1; return switch (o) { case A a -> k; case B(int b) -> b; }; }",
        ),
        (
            "cpp",
            REP + 'void f() { rep(j, g(1, ")")) rep (k, j) s += "rep(a, b)"; }',
            REP + 'void f() { for (int j = 0; j < g(1, ")"); j++) for (int k = 0; k < j; k++) s += "rep(a, b)"; }',
        ),
        (
            "cpp",
            "#define nl << endl;\n#define ll long\nll f() { cout << 1 nl return 0; }",
            "#define nl << endl;\n#define ll long\nll f() { cout << 1 << endl; return 0; }",
        ),
    ],
    ids=["dedent", "comment in a macro", "blanks after a directive", "final pattern", "loop macro", "bare macro"],
)
def test_valid_code_that_a_grammar_misreads_is_analysed_like_its_plain_form(language, code, plain, newline):
    code = code.replace("\r\n", "\n").replace("\n", newline)
    repaired, expected = analyse(code, language), analyse(plain, language)
    assert (repaired.problem, repaired.tokens) == (None, expected.tokens)
    assert (repaired.edges, repaired.renamed_key) == (expected.edges, expected.renamed_key)
    (function,) = find_functions(code, language)
    assert code.rstrip().endswith(function.code)
    assert function.last_line == len(code.splitlines())


def test_an_expansion_stands_at_its_call_and_other_tokens_keep_their_places():
    code = REP + "void f() { rep(j, é) s += j; }"
    row = analyse(code, "c")
    spelled = [code.encode()[start:end].decode() for start, end in zip(row.starts, row.ends, strict=True)]
    assert spelled[-19:] == ["rep(j, é)", *[""] * 13, "s", "+=", "j", ";", "}"]
    assert "s <- j4; j4 <- j3" in flow(code, "c")


def test_code_that_parses_keeps_its_macros():
    assert analyse("#define BYE(c) exit(c);\nvoid f() { BYE(1); }", "c").tokens[-6:-1] == ["BYE", "(", "1", ")", ";"]


@pytest.mark.parametrize(
    "macros",
    [
        "#define m(a) for m(a) m(a)\n",
        "#define m0(a) ;a a a a\n"
        + "".join(f"#define m{n + 1}(a) m{n}(m{n}(m{n}(a)))\n" for n in range(30))
        + "#define m(a) m30(m30(a))\n",
    ],
    ids=["recursive", "exponential"],
)
def test_macros_cannot_blow_up(macros):
    code = macros + "void f() { m(x) y = 1; " + "m(" * 500
    assert len(analyse(code, "c").tokens) < 10_000 + 9 * len(code)
