import functools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from clonegraph.errors import InputError
from clonegraph.features import vocabulary
from clonegraph.features.vocabulary import SPECIAL_TOKENS, fit_bpe, fit_words, read_glove, spans_words

LINES = ["for i in range ( n ) :", "total += i", "print ( total )", 's = "é日本   x"', "<s> <pad> </s> <unk> <mask>"]
CUTS = [("ascii", 1), ("unicode", 1), ("ascii", 0.5), ("ascii", 0), ("none", 1), ("nul", 1), ("nul", 0.5)]

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
fragments = st.sampled_from([*SPECIAL_TOKENS, "for", "total", "(", " ", "  ", "\n", "\0"]) | st.text(max_size=3)
any_text = st.lists(fragments, max_size=8).map("".join)


def texts(joiner=" "):
    rng = random.Random(0)
    return [joiner.join(rng.choices(LINES, k=6)) for _ in range(60)]


def fit(corpus, boundary="ascii", probability=1, vocab_size=400, seed=0):
    return fit_bpe(corpus, vocab_size=vocab_size, boundary=boundary, split_probability=probability, seed=seed)


def reloaded(tokenizer):
    copy = Tokenizer.from_str(tokenizer.to_str())
    copy.encode_special_tokens = True
    return copy


@functools.cache
def bpe(boundary="ascii", probability=1):
    return reloaded(fit(texts("\0" if boundary == "nul" else " "), boundary, probability))


@functools.cache
def words():
    return reloaded(fit_words(texts(), vocab_size=100, min_frequency=1, extra_words=SPECIAL_TOKENS))


def in_id_order(tokenizer):
    return [tokenizer.id_to_token(index) for index in range(tokenizer.get_vocab_size())]


@pytest.mark.parametrize("cutting", CUTS)
@seeded
@given(any_text)
def test_bpe_gives_back_any_text_and_uses_no_special_id(cutting, text):
    ids = bpe(*cutting).encode(text).ids
    assert bpe(*cutting).decode(ids) == text
    assert all(index >= len(SPECIAL_TOKENS) for index in ids)


@pytest.mark.parametrize("special", SPECIAL_TOKENS)
def test_no_merge_spells_a_special_token(special):
    tokenizer = fit([special + "\n" * count + special + "x" for count in range(1, 20)])
    for text in (special, special + "x"):
        assert min(tokenizer.encode(text).ids) >= len(SPECIAL_TOKENS)
        assert tokenizer.decode(tokenizer.encode(text).ids) == text


def test_no_word_is_read_as_a_special_token():
    assert min(words().encode(" ".join(SPECIAL_TOKENS)).ids) >= len(SPECIAL_TOKENS)


@pytest.mark.parametrize("make", [bpe, words])
def test_special_tokens_come_first_and_ids_have_no_holes(make):
    tokens = in_id_order(make())
    assert tokens[:5] == ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    assert None not in tokens
    assert make().decode([0, *make().encode("total").ids, 2, 1]) == "total"


@pytest.mark.parametrize("make", [bpe, functools.partial(bpe, "unicode"), words])
@seeded
@given(st.lists(any_text, min_size=1, max_size=5))
def test_source_tokens_one_by_one_give_the_ids_of_the_joined_text(make, tokens):
    tokenizer = make()
    assert not spans_words(tokenizer)
    spaced = [tokens[0], *(" " + token for token in tokens[1:])]
    assert [index for text in spaced for index in tokenizer.encode(text).ids] == tokenizer.encode("".join(spaced)).ids


def test_a_space_costs_no_token_of_its_own():
    assert len(bpe().encode(LINES[0]).ids) == len(LINES[0].split())


@pytest.mark.parametrize("cutting", CUTS[2:])
def test_fewer_cuts_learn_tokens_across_words(cutting):
    text = ("\0" if cutting[0] == "nul" else " ").join(LINES[:3])
    assert spans_words(bpe(*cutting))
    assert len(bpe(*cutting).encode(text).ids) < len(bpe().encode(" ".join(LINES[:3])).ids)


def test_nul_keeps_tokens_within_a_line():
    text = "\0".join(LINES[:3] * 2)
    assert not any("\0" in text[start + 1 : end] for start, end in bpe("nul", 1).encode(text).offsets)


@pytest.mark.parametrize("cutting", CUTS)
def test_bpe_does_not_depend_on_the_order_of_its_texts(cutting):
    assert fit(texts(), *cutting).to_str() == fit(reversed(texts()), *cutting).to_str()


def test_a_large_corpus_is_sampled_by_the_seed(monkeypatch):
    monkeypatch.setattr(vocabulary, "MIN_SAMPLE_CHARACTERS", 200)
    monkeypatch.setattr(vocabulary, "SAMPLE_CHARACTERS_PER_TOKEN", 0)
    corpus = [f"name{index} " * 3 for index in range(1000)]
    assert fit(corpus, seed=1).to_str() == fit(corpus, seed=1).to_str() != fit(corpus, seed=2).to_str()


def test_vocab_size_is_a_maximum_and_too_small_a_one_is_named():
    assert fit(texts(), vocab_size=270).get_vocab_size() == 270
    assert fit([]).get_vocab_size() == 261
    with pytest.raises(InputError, match="vocab_size must be at least 261"):
        fit(texts(), vocab_size=260)
    with pytest.raises(InputError, match="vocab_size must be at least 6"):
        fit_words(texts(), vocab_size=5, min_frequency=1)


def test_words_are_ordered_by_count_then_spelling_and_rare_ones_are_unknown():
    tokenizer = fit_words(["z b a\nz", "z a b rare"], vocab_size=100, min_frequency=2)
    assert in_id_order(tokenizer)[5:] == ["z", "a", "b"]
    assert tokenizer.decode(tokenizer.encode("a rare z").ids, skip_special_tokens=False) == "a <unk> z"


@pytest.mark.parametrize(("vocab_size", "kept"), [(6, ["b"]), (8, ["b", "a", "y"]), (99, ["b", "a", "y", "x"])])
def test_extra_words_fill_the_room_that_the_corpus_leaves(vocab_size, kept):
    extra = ["a", "<unk>", ". . .", "y", "x"]
    assert in_id_order(fit_words(["b b a"], vocab_size=vocab_size, min_frequency=1, extra_words=extra))[5:] == kept


@pytest.mark.parametrize(
    "content",
    [
        "7 0.5 -1\né\xa0 2 3e-1\n",
        "\ufeff7 0.5 -1\r\né\xa0 2 3e-1\r\n\r\n",
        "\ufeff2 2\n7 0.5 -1 \né\xa0 2 3e-1 ",
        "\n7\t0.5\t-1\né\xa0  2  3e-1\n7 9 9\n",
    ],
)
def test_glove_files_read_alike_however_they_were_saved(tmp_path, content):
    (tmp_path / "vectors.txt").write_bytes(content.encode())
    found, vectors = read_glove(tmp_path / "vectors.txt")
    assert found == ["7", "é\xa0"]
    np.testing.assert_array_equal(vectors, np.float32([[0.5, -1], [2, 0.3]]), strict=True)


def test_a_glove_word_may_hold_spaces(tmp_path):
    (tmp_path / "vectors.txt").write_text("a 1 2\n. . . 3 4\n")
    assert read_glove(tmp_path / "vectors.txt")[0] == ["a", ". . ."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no word vectors"),
        (b"a,1,2\n", "line 1: expected a word and then numbers"),
        (b"a 1 2\n\nb 1\n", "line 3: expected 2 numbers after the word, found 1"),
        (b"a 1 2\nb 1 2 3\n", "line 2: expected 2 numbers after the word, found 3"),
        (b"a 1 2\nb 1 x\n", "line 2: could not convert"),
        (b"a 1 nan\n", "line 1: .* not finite"),
        (b"a 1 1e99\n", "line 1: .* not finite"),
        (b"a 1 2\n\xff 1 2\n", "line 2: .* UTF-8"),
        (None, "cannot read"),
    ],
)
def test_a_bad_glove_file_is_named_with_its_line_and_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"vectors\.txt.*{message}"):
        read_glove(tmp_path / "vectors.txt")
