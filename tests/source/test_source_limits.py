import random
import re

import pytest
from test_own_names import program

from clonegraph.source import limits
from clonegraph.source import parsed_columns as columns
from clonegraph.source.analysis import analyse
from clonegraph.source.languages import LANGUAGES
from clonegraph.source.outlines import outline_files, outline_functions
from clonegraph.source.parsing import analyse_all

N = 3000


def repeat(pattern, count=N):
    return "".join(pattern.replace("@", str(index)) for index in range(count))


LARGE = {
    "one line": ("python", repeat("x@ = y@;"), None),
    "operator chain": ("python", "x = " + repeat("a@ + ") + "1", None),
    "elif chain": ("python", "if a: x = 0\n" + repeat("elif a: x = b@\n") + "f(x)", None),
    "else if chain": ("java", repeat("if (a) x = b@; else ") + "x = 1; f(x);", None),
    "parentheses": ("c", "x = " + "(" * N + "1" + ")" * N + ";", None),
    "comment run": ("python", "if x:\n y = 1\n" + " # note\n" * 30_000 + " z = y", None),
    "nested defaults": ("javascript", "let [[a] = () => {" * 40 + "}] = b;" * 40, None),
    "wide assignment": ("python", repeat("a@, ") + "= f(" + repeat("b@, ") + ")", "dense_graph"),
    "assignment chain": ("python", repeat("a@ = ") + "0", "dense_graph"),
    "many definitions": ("python", repeat("if x: x = @\n"), "dense_graph"),
}
REFUSED = {
    "size": ("python", "#" * (limits.MAX_BYTES + 1), "too_large"),
    "depth": ("java", "x = " + "(" * limits.MAX_DEPTH + "1" + ")" * limits.MAX_DEPTH + ";", "too_deep"),
    "loops": ("java", "while (a) " * (limits.MAX_NESTING + 1) + "x = 1;", "too_deep"),
    "indents": ("python", "".join(" " * level + "if x:\n" for level in range(600)) + " " * 600 + "'a'", "too_deep"),
    "heredoc": ("ruby", "x = <<" + "A" * 1019 + "\ntext\n", "too_large"),
    "templates": ("javascript", "`${" * N + "x" + "}`" * N, "too_deep"),
    "patterns": ("javascript", "let " + "[" * N + "a" + "] = 1" * N, "too_deep"),
    "open comments": ("c", "/* " * 20_000, "too_tangled"),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_shapes_get_a_graph_in_proportion(name):
    language, code, problem = LARGE[name]
    analysis = analyse(code, language, structure=True)
    assert analysis.problem == problem
    assert 0 < len(analysis.edge_to) <= limits.FREE_EDGES + limits.EDGES_PER_TOKEN * len(analysis.starts)


def test_half_a_megabyte_of_data_is_analysed_exactly():
    analysis = analyse("table = [" + repeat("1@, ", 70_000) + "]\nprint(table)", "python")
    assert (analysis.problem, len(analysis.edge_to)) == (None, 70_001)


@pytest.mark.parametrize("name", REFUSED)
def test_past_a_limit_one_snippet_is_refused_and_a_corpus_goes_on(name):
    language, code, cause = REFUSED[name]
    with pytest.raises(limits.LimitError):
        analyse(code, language)
    table = analyse_all([code, "x = 1"], [language, "python"], workers=1, structure=True)
    assert table["problem"].to_pylist() == [cause, None]
    assert table["tokens"].to_pylist() == [[], ["x", "=", "1"]]


def test_lone_surrogates_and_nul_bytes_lose_no_code():
    analysis = analyse('a = "\ud800\0"\0\nb = a', "python")
    assert (analysis.tokens, analysis.problem) == (["a", "=", '"\ufffd\0"', "b", "=", "a"], None)


def test_characters_stay_whole_where_a_large_file_is_read_in_pieces():
    assert analyse('é = "😀日"\n' * 2000, "python").tokens == ["é", "=", '"😀日"'] * 2000


@pytest.mark.parametrize("language", LANGUAGES)
def test_damaged_code_always_gives_a_consistent_row(language):
    rng = random.Random(0)
    for _ in range(150):
        pieces = re.findall(r"\w+|\s+|.", program(language))
        for _ in range(rng.choice([1, 3, 10])):
            at = rng.randrange(len(pieces))
            pieces[at : at + rng.randrange(3)] = rng.choices([*pieces, *"\0\r\"'\\{}日"], k=rng.randrange(3))
        code = "".join(pieces)
        row = analyse(code, language, structure=True)
        count, bounds = len(row.tokens), [0, *(at for span in zip(row.starts, row.ends, strict=True) for at in span)]
        assert [*bounds, len(code.encode())] == sorted([*bounds, len(code.encode())]), code
        assert row.edges == sorted(set(row.edges))
        assert set(row.nodes) <= set(range(count))
        assert {len(row.variables), *(len(row.structure[name]) for name in columns.TOKEN_COLUMNS)} == {count}
        assert outline_files([(code, language)])[0].rows[0].analysis.renamed_key == row.renamed_key
        for function in outline_functions(code, language).rows:
            assert 0 <= function.analysis.starts[0] <= function.analysis.ends[-1] <= len(function.code.encode()), code
