"""The bag of words, the centres of languages, and code unlike the training data."""

import numpy as np
import pytest
import torch

from clonegraph.model.embedding_head import EmbeddingHead
from clonegraph.model.familiarity import STRICT_THRESHOLD, Familiarity, are_functions
from clonegraph.model.whitening import Whitening
from clonegraph.model.words import WordModel
from clonegraph.source.parsing import analyse_all


def parse(*codes, language="python"):
    return analyse_all(codes, [language] * len(codes)).append_column("language", [[language] * len(codes)])


def test_rare_words_count_most_however_a_language_spells_them():
    words = WordModel.standard(1024)
    python = words(parse("def f(a): return zebra_stripes(a)", "def f(a): return walrus_tusks(a)"))
    java = words(parse("int f(int a) { return zebraStripe(a); }", language="java"))[0]
    assert python[0] @ java > 0.7 > 0.4 > python[0] @ python[1]
    torch.testing.assert_close(words(parse("def f(a): return walrus_tusks(a)", ""))[0], python[1])


def test_programs_are_not_alike_for_sharing_a_language():
    generator = torch.Generator().manual_seed(0)
    meanings, accents = torch.randn(200, 32, generator=generator), 3 * torch.randn(2, 32, generator=generator)
    vectors, languages = torch.cat([meanings + accent for accent in accents]), ["c"] * 200 + ["go"] * 200
    whitening = Whitening.from_tensors(Whitening.fit(vectors, torch.arange(200).repeat(2), languages).tensors())
    c, go = whitening(vectors, languages).chunk(2)
    assert ((c @ go.T).argmax(1) == torch.arange(200)).all() and abs((c @ c.T).mean()) < 0.1


def test_a_run_that_knows_only_whole_programs_judges_functions_more_strictly_and_short_ones_most():
    programs = parse("print(input())", "n = int(input())")
    familiarity = Familiarity.fit([(programs, np.array([0.0, 0.1]))], threshold=0.25)
    head = EmbeddingHead(Whitening.none(4), words=WordModel.standard(8), familiarity=familiarity)
    head = EmbeddingHead.from_tensors(head.tensors())
    parsed = parse("print(1)", "print(1)", "def f(a):\n" + " a += 1\n" * 30, "def f(input): return input")
    scales = head.scales(parsed, np.array([0.05, 0.9, 0.05, 0.05])) ** 2
    familiar, unknown_terms, function, short_function = scales[:, 0] + scales[:, -1]
    assert (familiar, function) == pytest.approx((1, 0.25 / STRICT_THRESHOLD))
    assert max(unknown_terms, short_function) < function / 2
    assert scales[2, -1] / scales[2, 0] > scales[0, -1] / scales[0, 0]


def test_a_run_that_knows_programs_and_functions_scales_every_function_alike():
    programs, functions = parse("print(input())"), parse("def f(a): return a", "def g(a):\n" + " a += 1\n" * 30)
    sources = [(programs, np.array([0.1])), (functions, np.array([0.1, 0.1])), (programs, np.array([0.5]))]
    familiarity = Familiarity.fit(sources, threshold=0.2)
    leaning, factors = familiarity(functions, np.array([0.1, 0.4]))
    assert leaning.tolist() == [0, 1] and factors == pytest.approx([0.2 / STRICT_THRESHOLD] * 2)
    assert familiarity(programs, np.array([0.1]))[1] == 1
    assert are_functions(np.sqrt(factors)[:, None], familiarity) and not are_functions(np.eye(2), familiarity)
    assert Familiarity.fit(sources[1:2], threshold=0.2)(functions, np.array([0.1, 0.1]))[1].tolist() == [1, 1]
