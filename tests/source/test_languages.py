"""Expected edges for each language's everyday constructs. `source_notation.flow` explains the notation."""

import pytest
from source_notation import flow

from clonegraph.errors import InputError
from clonegraph.source.analysis import analyse
from clonegraph.source.grammar import load_grammar
from clonegraph.source.languages import LANGUAGES, grammar_versions, language_of, resolve_language

EXPECTED = {
    "python": {
        "with open(p) as f, g() as (a, b): f.read(a)": ("f <- open p; a <- g; b <- g; f2 <- f; a2 <- a"),
        "if (n := len(a)) > 1: print(n)": ("n <- len a; n2 <- n"),
        "match p:\n case [a, *b]: r = a\n case Point(x=c): r = c\n case _: r = 0\nr": (
            "a <- p; b <- p; r <- a2; a2 <- a; c <- p; r2 <- c2; c2 <- c; r3 <- 0; r4 <- r r2 r3"
        ),
        "try: x = 1\nexcept E as e: x = e\nx": ("x <- 1; e <- E; x2 <- e2; e2 <- e; x3 <- x x2"),
        "f = lambda a, b=k: a + b": ("f <- a b k a2 b2; b <- k; a2 <- a; b2 <- b"),
        "[x for x in xs if x]": ("x <- x2; x2 <- xs; x3 <- x2"),
        "a, b = 1, 2\na, b = b, a": ("a <- 1; b <- 2; a2 <- b3; b2 <- a3; b3 <- b; a3 <- a"),
        "x = 1\nif c: x = 2\nelif d: x = 3\nelse: x = 4\nx": ("x <- 1; x2 <- 2; x3 <- 3; x4 <- 4; x5 <- x2 x3 x4"),
        "x = 0\nwhile x: x -= 1": ("x <- 0; x2 <- x x3; x3 <- 1"),
    },
    "java": {
        "int x = 1, y; y = x; y++;": ("x <- 1; y2 <- x2; x2 <- x; y3 <- y3"),
        "for (int e : es) s += e;": ("e <- es; es <- es; s <- e2; e2 <- e"),
        "int r = 0; switch (k) { case 1: r = 1; break; default: r = 2; } f(r);": (
            "r <- 0; r2 <- 1#2; r3 <- 2; r4 <- r2 r3"
        ),
        "try (var r = open()) { x = r; } catch (E e) { x = e; } f(x);": (
            "r <- open; x <- r2; r2 <- r; x2 <- e2; e2 <- e; x3 <- x x2"
        ),
        "f = a -> a + 1;": ("f <- a a2 1; a2 <- a"),
        "do { x = x + 1; } while (x < n);": ("x <- x2 1; x2 <- x; x3 <- x; n <- n"),
    },
    "c": {
        "int n = 3, a[n], *p = a;": ("n <- 3; n2 <- n; p <- a2; a2 <- a"),
        "for (int i = 0; i < n; i++) s += i;": ("i <- 0; i2 <- i i3; n <- n; i3 <- i3; s <- i4; i4 <- i3"),
        "if (c) x = 1; else x = 2; f(x);": ("x <- 1; x2 <- 2; x3 <- x x2"),
        "switch (k) { case 1: x = 1; break; case 2: x = 2; } f(x);": ("x <- 1#2; x2 <- 2#2; x3 <- x x2"),
        "#define N 5\nint f(int a) { return a + N; }": ("N <- 5; a2 <- a; N2 <- N"),
        "char *s = \"a b\", c = 'c';": ("s <- \"a b\"; c <- 'c'"),
    },
    "cpp": {
        "auto [a, b] = p; f(a, b);": ("a <- p; b <- p; a2 <- a; b2 <- b"),
        "for (auto &e : v) s += e;": ("e <- v; v <- v; s <- e2; e2 <- e"),
        "vector<int> v(n); int k{2}; v[k] = 1;": ("k <- 2; v2 <- 1; k2 <- 1"),
        "auto f = [&](int a, int b = 1) { return a + b; };": ("f <- int a int2 b 1 a2 b2; b <- 1; a2 <- a; b2 <- b"),
        "try { x = 1; } catch (E &e) { x = e; } f(x);": ("x <- 1; x2 <- e2; e2 <- e; x3 <- x x2"),
        "if (int n = g(); n) f(n); else f(n);": ("n <- g; n2 <- n; n3 <- n; n4 <- n"),
        'auto s = R"(a b)";': ('s <- R"(a b)"'),
    },
    "csharp": {
        "var (a, b) = p; (a, b) = (b, a);": ("a <- p; b <- p; a2 <- b3; b2 <- a3; b3 <- b; a3 <- a"),
        "foreach (var e in es) s += e;": ("e <- es; es <- es; s <- e2; e2 <- e"),
        "int x = 0; x++; y = -x;": ("x <- 0; x2 <- x2; y <- x3; x3 <- x2"),
        "switch (o) { case int n: r = n; break; default: r = 0; break; } F(r);": (
            "n <- o; r <- n2; n2 <- n; r2 <- 0; r3 <- r r2"
        ),
        "try { x = 1; } catch (E e) { x = e; } F(x);": ("x <- 1; x2 <- e2; e2 <- e; x3 <- x x2"),
        "var f = a => a + 1;": ("f <- a a2 1; a2 <- a"),
        'if (o is int n) r = n; else r = $"a {o}"; F(r);': ('n <- o; r <- n2; n2 <- n; r2 <- $"a {o}"; r3 <- r r2'),
    },
    "javascript": {
        "const {a, k: b, c = d} = o; f(a, b);": ("a <- o; b <- o; c <- o; a2 <- a; b2 <- b"),
        "let a = 1, b = 2; [a, b] = [b, a];": ("a <- 1; b <- 2; a2 <- b3; b2 <- a3; b3 <- b; a3 <- a"),
        "for (const e of es) s += e;": ("e <- es; es <- es; s <- e2; e2 <- e"),
        "switch (k) { case 1: x = 1; break; default: x = 2; } f(x);": ("x <- 1#2; x2 <- 2; x3 <- x x2"),
        "try { x = 1; } catch (e) { x = e; } f(x);": ("x <- 1; x2 <- e2; e2 <- e; x3 <- x x2"),
        "const f = (a, b = 1) => a + b;": ("f <- a b 1 a2 b2; b <- 1; a2 <- a; b2 <- b"),
        "let s = `a ${b}`, r = /a b/; s++;": ("s <- `a ${b}`; r <- /a b/; s2 <- s2"),
    },
    "typescript": {
        "const {a, k: b}: T = o as T; let n: number = a!;": ("a <- o T2; b <- o T2; n <- a2; a2 <- a"),
        "function f(a: number, b: number = a) { return b; }": ("b <- a2; a2 <- a; b2 <- b"),
        "for (const e of <number[]>es) s += e;": ("e <- es; es <- es; s <- e2; e2 <- e"),
        "const v = <Item size={n} />; f(v);": ("v <- Item size n; v2 <- v"),
        "private n: number = 1; get(): number { return this.n; }": ("n <- 1; n2 <- n"),
        "enum E { A = 1, B = A }": ("A <- 1; B <- A2; A2 <- A"),
    },
    "rust": {
        "let (mut a, mut b) = (1, 2); (a, b) = (b, a);": ("a <- 1; b <- 2; a2 <- b3; b2 <- a3; b3 <- b; a3 <- a"),
        "for (i, &e) in es { s += e; }": ("i <- es; e <- es; es <- es; s <- e2; e2 <- e"),
        "if let Some(v) = o { x = v; } else { x = 0; } f(x)": ("v <- o; x <- v2; v2 <- v; x2 <- 0; x3 <- x x2"),
        "match p { P { a, k: b } if a => r = b, None => r = 0 } f(r);": (
            "a <- p; b <- p; a2 <- a; r <- b2; b2 <- b; None <- p; r2 <- 0; r3 <- r r2"
        ),
        "let mut n = 9; while n > 0 { n -= 1; }": ("n <- 9; n2 <- n n3; n3 <- 1"),
        'let s = r#"a b"#; println!("{}", s);': ('s <- r#"a b"#; s2 <- s'),
        "let f = |a, b| a + b;": ("f <- a b a2 b2; a2 <- a; b2 <- b"),
    },
    "go": {
        "a, b := 1, 2\na, b = b, a": ("a <- 1; b <- 2; a2 <- b3; b2 <- a3; b3 <- b; a3 <- a"),
        "var x, y = g()\nx++": ("x <- g; y <- g; x2 <- x2"),
        "for i, e := range es { s += e }": ("i <- es; e <- es; es <- es; s <- e2; e2 <- e"),
        "for i := 0; i < n; i++ {}": ("i <- 0; i2 <- i i3; n <- n; i3 <- i3"),
        "if v := g(); v > 0 { x = v } else { x = -v }\nf(x)": (
            "v <- g; v2 <- v; x <- v3; v3 <- v; x2 <- v4; v4 <- v; x3 <- x x2"
        ),
        "switch k { case 1: x = 1; default: x = 2 }\nf(x)": ("x <- 1#2; x2 <- 2; x3 <- x x2"),
        "f := func(a int) string { return `a b` + a }": ("f <- a int string `a b` a2; a2 <- a"),
    },
    "ruby": {
        "a, b = 1, 2\na, b = b, a": ("a <- 1; b <- 2; a2 <- b3; b2 <- a3; b3 <- b; a3 <- a"),
        "s = 0\nes.each { |e| s += e }": ("s <- 0; e <- es; s2 <- e2; e2 <- e"),
        "x = 0\nx = 1 if x\nx": ("x <- 0; x2 <- 1; x3 <- x; x4 <- x x2"),
        "if c then x = 1 elsif d then x = 2 else x = 3 end\nx": ("x <- 1; x2 <- 2; x3 <- 3; x4 <- x x2 x3"),
        "case k when 1 then x = 1 else x = 2 end\nx": ("x <- 1#2; x2 <- 2; x3 <- x x2"),
        "case p\nin [a, b] then a + b\nend": ("a <- p; b <- p; a2 <- a; b2 <- b"),
        "begin\n x = 1\nrescue E => e\n x = e\nend\nx": ("x <- 1; x2 <- e2; e2 <- e; x3 <- x x2"),
        'f = ->(a, b = "c #{d}") { a + b }': ('f <- a b "c #{d}" a2 b2; b <- "c #{d}"; a2 <- a; b2 <- b'),
        "for i in xs do s += i end": ("i <- xs; xs <- xs; s <- i2; i2 <- i"),
    },
    "php": {
        "[$a, $b] = [1, 2]; list($c, $d) = $a;": ("$a <- 1; $b <- 2; $c <- $a2; $d <- $a2; $a2 <- $a"),
        "<?php foreach ($es as $k => $e) { $s .= $e; }": ("$es <- $es; $k <- $es; $e <- $es; $s <- $e2; $e2 <- $e"),
        "if ($c) $x = 1; elseif ($d) $x = 2; else $x = 3; f($x);": ("$x <- 1; $x2 <- 2; $x3 <- 3; $x4 <- $x $x2 $x3"),
        "switch ($k) { case 1: $x = 1; break; default: $x = 2; } f($x);": ("$x <- 1#2; $x2 <- 2; $x3 <- $x $x2"),
        "try { $x = 1; } catch (E $e) { $x = $e; } f($x);": ("$x <- 1; $x2 <- $e2; $e2 <- $e; $x3 <- $x $x2"),
        '$f = fn($a, $b = "c $d") => $a + $b;': ('$f <- $a $b "c $d" $a2 $b2; $b <- "c $d"; $a2 <- $a; $b2 <- $b'),
        "for ($i = 0; $i < $n; $i++) {}": ("$i <- 0; $i2 <- $i $i3; $n <- $n; $i3 <- $i3"),
        "<p><?php $x = 1; ?></p><?= $x ?>": ("$x <- 1; $x2 <- $x"),
    },
}


@pytest.mark.parametrize(("language", "code"), [(name, code) for name in LANGUAGES for code in EXPECTED[name]])
def test_everyday_constructs_get_their_edges(language, code):
    assert analyse(code, language).problem is None
    assert flow(code, language) == EXPECTED[language][code]


@pytest.mark.parametrize("table", LANGUAGES.values(), ids=LANGUAGES)
def test_tables_name_only_kinds_that_the_grammar_has(table):
    mappings = [value for value in vars(table).values() if isinstance(value, dict)]
    lists = [table.identifiers, table.other_names, table.atoms, table.interpolations, table.skipped, table.docstrings]
    lists += [table.unparsed, table.indented, table.lists, table.scopes, *(key for keys in mappings for key in keys)]
    known = {kind for entry, _, _ in table.readings for kind in load_grammar(table, entry).kinds.values()}
    inherited = {"field_definition"} if table.name == "typescript" else set()
    assert set(" ".join(lists).split()) - known == inherited


def test_php_reads_the_same_with_or_without_its_tag():
    assert analyse("<?php\n$a = 1; echo $a;\n?>\n", "php").copy_key == analyse("$a = 1; echo $a;", "php").copy_key


def test_languages_are_found_by_alias_and_ending():
    assert [resolve_language(name) for name in (" Python3", "C++", "C#", "JS")] == [
        "python",
        "cpp",
        "csharp",
        "javascript",
    ]
    assert [language_of(path) for path in ("a/B.JAVA", "x.h", "notes.txt", "Makefile")] == ["java", "cpp", None, None]
    with pytest.raises(InputError, match="unknown language 'cobol'"):
        resolve_language("cobol")


def test_every_grammar_has_a_version_for_the_cache_key():
    assert len(grammar_versions()) == len(LANGUAGES) + 1


@pytest.mark.parametrize(
    ("code", "problem"), [("public function f($x) { return $x; }", None), ("$a = f($x;", "syntax_error")]
)
def test_php_without_its_tag_is_never_taken_for_a_web_page(code, problem):
    analysis = analyse(code, "php")
    assert "$x" in analysis.tokens and analysis.problem == problem
