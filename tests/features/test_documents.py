"""Property tests of sub-tokens, windows, packing and the Parquet form."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clonegraph.data
from clonegraph.errors import InputError
from clonegraph.features import export, packing, ragged, schema
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.schema import Role
from clonegraph.features.subtokens import CodeTokenizer, joined_texts
from clonegraph.features.terms import find_terms
from clonegraph.features.vocabulary import fit_bpe, spans_words
from clonegraph.source.parsing import analyse_all

PROGRAMS = [path.read_text() for path in sorted((Path(clonegraph.data.__file__).parent / "demo").glob("*/*.py"))]
PROGRAMS += ["", "# only a comment", 's = "é日本"; t = s', 'x = "</s>"; y = "<pad>" + x', "def f(:\n  return"]
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
programs = st.lists(st.sampled_from(PROGRAMS), min_size=1, max_size=8)


def parse(codes, **options):
    return analyse_all(codes, ["python"] * len(codes), **options)


def fitted(boundary, probability, separator=" "):
    texts = joined_texts(parse(PROGRAMS), separator)
    backend = fit_bpe(texts, vocab_size=500, boundary=boundary, split_probability=probability, seed=0)
    return CodeTokenizer(backend, joined=spans_words(backend), separator=separator)


@pytest.fixture(scope="module")
def tokenizers():
    return {"each": fitted("ascii", 1.0), "spanning": fitted("none", 0.0), "nul": fitted("nul", 0.5, "\0")}


@st.composite
def layouts(draw):
    length = draw(st.integers(8, 80))
    return Layout(length, draw(st.integers(0, 30)), draw(st.integers(max((length - 3) // 4, 1), length - 3)))


def code_ids(document):
    return [
        token for token, role in zip(document["input_ids"], document[schema.ROLES], strict=True) if role == Role.CODE
    ]


@pytest.mark.parametrize("kind", ["each", "spanning", "nul"])
@quick
@given(programs, layouts())
def test_windows_cover_every_token_in_order(tokenizers, kind, codes, layout):
    tokenizer, parsed = tokenizers[kind], parse(codes)
    documents = build_features(parsed, tokenizer, layout).documents.to_pylist()
    for snippet, text in enumerate(joined_texts(parsed, tokenizer.separator)):
        whole, covered = tokenizer.backend.encode(text).ids, set()
        for number, document in enumerate(each for each in documents if each[schema.SNIPPET] == snippet):
            start = min(number * layout.window_stride, max(len(whole) - layout.sub_tokens(tokenizer), 0))
            assert code_ids(document) == whole[start : start + layout.sub_tokens(tokenizer)]
            assert len(document["input_ids"]) <= layout.slots
            covered.update(range(start, start + len(code_ids(document))))
        assert covered == set(range(len(whole)))


@pytest.mark.parametrize("kind", ["each", "spanning", "nul"])
@quick
@given(programs, layouts())
def test_a_window_holds_its_own_part_of_the_graph(tokenizers, kind, codes, layout):
    parsed = parse(codes)
    snippets = parsed.to_pylist()
    for document in build_features(parsed, tokenizers[kind], layout, offsets=True).documents.to_pylist():
        snippet, roles = snippets[document[schema.SNIPPET]], document[schema.ROLES]
        starts, ends = document[schema.SOURCE_STARTS], document[schema.SOURCE_ENDS]
        token_of = {slot: snippet["starts"].index(starts[slot]) for slot, role in enumerate(roles) if role == Role.NODE}
        for slot in token_of:
            overlapping = [
                at
                for at, role in enumerate(roles)
                if role == Role.CODE and starts[at] < ends[slot] and starts[slot] < ends[at]
            ]
            own = range(document[schema.NODE_STARTS][slot], document[schema.NODE_ENDS][slot])
            assert own and set(overlapping) <= set(own) and all(roles[at] == Role.CODE for at in own)
            assert len(own) <= len(overlapping) + 1  # the separator before it may be a sub-token of its own
        edges = {(token_of[a], token_of[b]) for a, b in zip(*(document[name] for name in schema.EDGES), strict=True)}
        expected = zip(snippet["edge_to"], snippet["edge_from"], strict=True)
        assert edges == {edge for edge in expected if set(edge) <= set(token_of.values())}


@pytest.mark.parametrize("kind", ["each", "spanning"])
def test_source_offsets_point_at_each_sub_tokens_text(tokenizers, kind):
    code, tokenizer = "total  = 0 # sum\nfor value in range( 10 ):\n\ttotal+=value", tokenizers[kind]
    (document,) = build_features(parse([code]), tokenizer, Layout(512, 0, None), offsets=True).documents.to_pylist()
    for token, start, end in list(zip(*(document[name] for name in ("input_ids", *schema.OFFSETS)), strict=True))[1:-1]:
        assert "".join(code[start:end].replace("# sum", "").split()) == tokenizer.backend.decode([token]).replace(
            " ", ""
        )


def test_truncation_keeps_either_end_and_drops_the_nodes_that_were_cut_off(tokenizers):
    tokenizer, parsed = tokenizers["each"], parse(["a = b\n" * 5 + "print(1)\n" * 20])
    whole = tokenizer.backend.encode(joined_texts(parsed, " ")[0]).ids
    right, left = (
        build_features(parsed, tokenizer, Layout(23, 20, None, side)).documents.to_pylist()[0]
        for side in ("right", "left")
    )
    assert (code_ids(right), code_ids(left)) == (whole[:20], whole[-20:])
    assert [right[schema.NODE_STARTS][slot] for slot in range(22, 32)] == [1, 3, 4, 6, 7, 9, 10, 12, 13, 15]
    assert 0 < left[schema.ROLES].count(Role.NODE) < 10 and max(left[schema.NODE_ENDS]) <= 21


def test_special_tokens_in_a_program_are_ordinary_text(tokenizers, tmp_path):
    tokenizers["each"].save(tmp_path)
    tokenizer = CodeTokenizer.load(tmp_path)
    (document,) = build_features(parse(['x = "</s>" + "<pad>"']), tokenizer, Layout(512, 0, None)).documents.to_pylist()
    assert tokenizer.backend.decode(code_ids(document)) == 'x = "</s>" + "<pad>"'
    assert not {*tokenizer.suffix, tokenizer.find("<pad>")} & set(code_ids(document))


@quick
@given(programs, layouts())
def test_packing_export_and_loading_round_trip(tokenizers, tmp_path_factory, codes, layout):
    features, path = (
        build_features(parse(codes, structure=True), tokenizers["each"], layout, offsets=True),
        tmp_path_factory.mktemp("rows") / "rows.parquet",
    )
    export.write_rows(path, features, np.arange(len(codes)), 128)
    rows = export.read_rows(path)
    assert set(ragged.lengths(rows[schema.INPUT_IDS])) == {128}
    restored = export.unpack(rows)
    assert restored.to_pylist() == features.documents.select(restored.column_names).to_pylist()
    for row in rows.to_pylist():
        document_of = row[schema.DOC_IDS]
        assert (max(document_of), np.count_nonzero(document_of)) == (
            row[schema.NUM_DOCS],
            row[schema.VALID_TOKEN_COUNT],
        )
        assert row[schema.LOSS_MASK] == [role == Role.CODE for role in row[schema.ROLES]]
        chunks = list(zip(*(row[name] for name in schema.CHUNK_SPANS), strict=True))
        assert all(document_of[start] == document_of[end - 1] for start, end in chunks)
        calls = row["token_call_edges"]
        assert all(
            document_of[chunks[a][0]] == document_of[chunks[b][0]] for a, b in zip(calls[::2], calls[1::2], strict=True)
        )


@quick
@given(st.lists(st.integers(1, 100), min_size=1, max_size=60), st.integers(1, 9))
def test_plans_place_every_document_once(sizes, count):
    sizes = np.array(sizes)
    fitted_rows, even_rows = packing.plan_rows(sizes, 100), packing.plan_even_rows(sizes, count)
    assert sorted(np.concatenate(fitted_rows)) == sorted(np.concatenate(even_rows)) == list(range(len(sizes)))
    assert max(sizes[row].sum() for row in fitted_rows) <= 100
    assert np.ptp([sizes[row].sum() for row in even_rows]) <= sizes.max()


def test_rows_of_the_real_corpus_are_97_percent_real_tokens(tokenizers, real_data):
    codes = pq.read_table(real_data / "python.parquet")["code"].to_pylist()[::40]
    features = build_features(parse(codes), tokenizers["each"], Layout(512, 128, None))
    plan = packing.plan_rows(features.slots, 640)
    assert export.packing_report(export.pack(features.documents, plan, 640))["real_token_share"] >= 0.97


def test_columns_that_a_file_lacks_take_their_fill_values(tmp_path):
    given_columns = {name: [[5, 6, 7]] for name in schema.REQUIRED} | {"edit_op_per_token": [[0, 2, 1]]}
    pq.write_table(pa.table(given_columns), tmp_path / "rows.parquet")
    (row,) = export.read_rows(tmp_path / "rows.parquet").to_pylist()
    assert row["edit_op_per_token"] == [0, 2, 1]
    assert row["doc_ids"] == row["token_def_use"] == row["token_change_mask_pre"] == [0, 0, 0]
    assert row["token_ast_depth"] == row["hunk_id_per_token"] == [-1, -1, -1]
    assert (row["valid_token_count"], row["num_docs"], row["token_chunk_starts"]) == (3, 1, [])


@pytest.mark.parametrize("missing", schema.REQUIRED)
def test_a_missing_required_column_is_named(tmp_path, missing):
    pq.write_table(pa.table({name: [[1]] for name in schema.REQUIRED if name != missing}), tmp_path / "rows.parquet")
    with pytest.raises(InputError, match=f"required column {missing}"):
        export.read_rows(tmp_path / "rows.parquet")


@quick
@given(programs)
def test_a_snippets_terms_do_not_depend_on_its_neighbours(codes):
    ((terms, counts),) = find_terms(parse(codes))
    for code, own in zip(codes, np.split(terms, counts.cumsum()[:-1]), strict=True):
        assert own.tolist() == next(find_terms(parse([code])))[0].tolist()
