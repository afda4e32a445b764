import pytest
from source_notation import find_functions
from test_own_names import every_language, program

from clonegraph.source import limits, parsing
from clonegraph.source.parsing import analyse_all, outline_all

SHARED = ["tokens", "starts", "ends", "variables", "problem", "copy_key", "renamed_key"]


def rows(*codes, language="python", **options):
    return outline_all(codes, [language] * len(codes), **options).table.to_pylist()


@every_language
def test_an_outline_agrees_with_the_full_analysis(language):
    codes = [program(language), "", "#" * (limits.MAX_BYTES + 1)]
    outlines = outline_all(codes, [language] * 3)
    assert outlines.table.select(SHARED) == analyse_all(codes, [language] * 3, workers=1).select(SHARED)
    assert outlines.problems == [None, "empty", "too_large"]


@every_language
def test_a_function_cut_from_its_file_agrees_with_the_function_parsed_alone(language):
    code = program(language).replace("public function", "function")  # alone, PHP would read that as page text
    table = outline_all(["", code.replace("\n", "\r\n")], [language] * 2, by_function=True).table
    assert table.select(SHARED) == analyse_all(table["code"].to_pylist(), [language] * len(table)).select(SHARED)
    assert set(table["file"].to_pylist()) == {1}


def test_nothing_to_outline_gives_an_empty_table():
    assert rows() == rows("x = 1", by_function=True) == []


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("javascript", "on('a', (e) => { f(e); }); on('b', function (e) { g(e); });", ["f ( e ) ;", "g ( e ) ;"]),
        ("javascript", "(function () { const h = () => { f(); }; x = 1; })();", ["f ( ) ;"]),
        (
            "javascript",
            "s(() => { t(() => { first(1000, 2000) }); t(() => { second(3000, 4000) }) })",
            ["first ( 1000 , 2000 )", "second ( 3000 , 4000 )"],
        ),
        ("javascript", "s(() => { t(() => { f() }) })", ["t ( ( ) => { f ( ) } )"]),
        ("java", "class A { Runnable r = () -> { f(); }; }", ["f ( ) ;"]),
        ("csharp", "app.Get(x => { f(x); });", ["f ( x ) ;"]),
        ("cpp", "auto h = [](int x) { f(x); };", ["f ( x ) ;"]),
        ("go", "var h = func(x int) { f(x) }", ["f ( x )"]),
        ("rust", "static H: F = |x| { f(x) };", ["f ( x )"]),
        ("ruby", "get('/a') { f(1) }", ["f ( 1 )"]),
        ("php", "on(function ($x) { f($x); });", ["f ( $x ) ;"]),
    ],
)
def test_anonymous_functions_are_found_and_wrappers_are_looked_through(language, code, expected):
    found = rows(code, language=language, by_function=True)
    assert [" ".join(row["tokens"][row["body"] + 1 : -1]) for row in found] == expected
    assert [row["name"] for row in found] == [function.name for function in find_functions(code, language)]


@pytest.mark.parametrize(
    ("language", "code", "rest"),
    [
        ("python", "import a\nfrom b import c\n@d\ndef f():\n 'x'\ndef g(): raise NotImplementedError('g')\nx", "x"),
        ("python", "def f(): ...\ndef g(): return 1", "def g ( ) : return 1"),
        ("java", "package a; import b.*; interface I { @A int f(int x); default void g() {} }", "interface I { }"),
        (
            "cpp",
            "#pragma once\n#include <a>\nusing namespace std;\nint *f(int);\nint g() { V v(n); }",
            "int g ( ) { V v ( n ) ; }",
        ),
        ("csharp", "using A; class B { int F() { throw new NotImplementedException(); } }", "class B { }"),
        ("javascript", "import a from 'a'; const {b} = require('b'); f(require('c'));", "f ( require ( 'c' ) ) ;"),
        ("typescript", "import a from 'a'; interface I { f(): void }", "interface I { }"),
        ("go", 'package a\nimport "b"\ntype I interface { F() }', "type I interface { }"),
        ("rust", "use a::b; trait T { fn f(); fn g() { todo!() } }", "trait T { }"),
        ("ruby", "require 'a'\ndef f\nend\nputs 1", "puts 1"),
        ("php", "<?php use A\\B; require_once 'a.php'; f();", "f ( ) ;"),
    ],
)
def test_imports_and_functions_without_a_real_body_are_boilerplate(language, code, rest):
    (row,) = rows(code, language=language)
    bounds = [0, *row["boilerplate"], len(row["tokens"])]
    kept = [token for first, end in zip(bounds[::2], bounds[1::2], strict=True) for token in row["tokens"][first:end]]
    assert " ".join(kept) == rest


def test_the_files_of_a_group_share_their_own_names_in_any_order_and_batch(monkeypatch):
    monkeypatch.setattr(parsing, "BATCH_CHARACTERS", 1)
    user = "from lexer import pieces\nimport lexer\nprint(pieces(LIMIT), lexer.Bag().weigh(), local)"
    lexer = "LIMIT = 1\ndef pieces(local): pass\nclass Bag:\n    def weigh(self): pass"
    found = rows(user, user, lexer, groups=[7, 3, 7])
    own = [[token for token, number in zip(row["tokens"], row["variables"], strict=True) if number] for row in found]
    assert own[:2] == [["pieces", "pieces", "LIMIT", "Bag", "weigh"], []]
    assert [row["file"] for row in found] == [0, 1, 2]


@pytest.mark.parametrize(
    ("language", "code", "hidden"),
    [
        ("python", "import a\ndef f(x):\n    y = x $ 1\n    return y\nprint(f(1))\n", 0),
        ("python", "def f(x):\n    return x\n\ndeff g(x)\n    y = x\n\n    return y\n", 3),
        ("c", "int f() {\n  if (a) g(); }\n  b = 1;\n  return b;\n}\nint g() { return 1; }\n", 3),
        ("java", "class A {\n  int k;\n  int f() {\n    return 1\n  }\n}\n", 0),
    ],
)
def test_the_lines_that_an_error_keeps_out_of_every_function_are_counted(language, code, hidden):
    outlines = outline_all([code], [language], by_function=True)
    assert (outlines.problems, outlines.hidden_lines) == (["syntax_error"], [hidden])
