import ast
from pathlib import Path

import pytest

import clonegraph.data
from clonegraph.source.analysis import parse
from clonegraph.source.layout import gap_text, gaps


def laid_out(code, language):
    syntax = parse(code, language)
    return "".join(gap_text(gap) + text.decode() for gap, text in zip(gaps(syntax), syntax.texts, strict=False))


def test_python_laid_out_anew_is_the_same_program():
    codes = [path.read_text() for path in (Path(clonegraph.data.__file__).parent / "demo").glob("*/*.py")]
    codes += ["@a\ndef f(x):\n if x:\n  for i in x: pass\n else: y = 1\n try: y\n finally: del y\nf(- -1)"]
    for code in codes:
        assert ast.dump(ast.parse(laid_out(code, "python"))) == ast.dump(ast.parse(code))


@pytest.mark.parametrize(
    ("language", "standard"),
    [
        ("java", "class A {\n    List<Integer> f(int[] a) {\n        if (!b) {\n            i++;\n        }\n    }\n}"),
        ("c", "int main() {\n    for (int i = 0; i < n; ++i) {\n        a[i] = -1;\n    }\n}"),
        ("javascript", "function f(a) {\n    switch (a) {\n        case 1:\n            return a.b(2);\n    }\n}"),
    ],
)
def test_braces_and_statements_get_their_lines_whatever_the_source_had(language, standard):
    assert laid_out("/* note */ " + " ".join(standard.split()).replace("(", " ( "), language) == standard
