"""Tiny random models of each kind, held to the vectors that transformers and sentence-transformers give."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from both_ways import embed, embedder_of, network_of, settings
from tokenizers import ByteLevelBPETokenizer, Tokenizer
from tokenizers.processors import TemplateProcessing
from transformers import AutoModel, AutoTokenizer, PreTrainedTokenizerFast

import evaluate
from clonegraph import Detector
from clonegraph.errors import InputError
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.model import default_model
from clonegraph.model.batch import collate
from clonegraph.model.embedder import Embedder
from clonegraph.model.graph_encoder import GraphEncoder
from clonegraph.model.int8 import Int8Linear
from clonegraph.model.modernbert import ModernBert
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.model.runtime import Runtime
from clonegraph.runs import Run
from clonegraph.source.languages import LANGUAGES
from train import train

TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
IDS = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
MODERN = TINY | IDS | {"cls_token_id": 0, "sep_token_id": 2, "local_attention": 8, "global_rope_theta": 500}
# The configuration's class and settings, the tokens around a text, and whether the graph encoder runs it.
KINDS = {
    "roberta with pad id 3": (
        "Roberta",
        TINY | {"pad_token_id": 3, "max_position_embeddings": 516},
        "<s> $A </s>",
        True,
    ),
    "xlm-roberta": ("XLMRoberta", TINY | {"max_position_embeddings": 514}, "<s> $A </s>", True),
    "bert as a decoder": ("Bert", TINY | {"is_decoder": True}, "<s> $A </s>", False),
    "bert with relu": ("Bert", TINY | {"hidden_act": "relu"}, "<s> $A </s>", False),
    "modernbert": ("ModernBert", MODERN, "<s> $A </s>", False),
    "modernbert with biases": ("ModernBert", MODERN | {"mlp_bias": True}, "<s> $A </s>", False),
    "mpnet": ("MPNet", TINY | {"max_position_embeddings": 514}, "<s> $A </s>", False),
    "gpt2": ("GPT2", IDS | {"n_embd": 32, "n_layer": 2, "n_head": 2}, "$A", False),
    "llama": ("Llama", TINY | IDS, "<s> $A", False),
    "t5": ("T5", {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 2, "num_heads": 2}, "$A </s>", False),
}
# Already in the standard layout, so that transformers can be given them as they are.
PROGRAMS = ["def f(a, b=1):\n    if a:\n        return -b\n    return a[1:]\nprint(f(2))", "x = 1", 'print("</s>", x)']


@pytest.fixture(scope="module")
def make(tmp_path_factory, programs):
    bpe = ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe.train_from_iterator(programs, vocab_size=330, special_tokens=specials, show_progress=False)

    def make(kind, more_tokens=(), **saving):
        name, sizes, template, _ = KINDS[kind]
        folder, backend = tmp_path_factory.mktemp("model"), Tokenizer.from_str(bpe.to_str())
        backend.add_special_tokens(list(more_tokens))
        backend.post_processor = TemplateProcessing(single=template, special_tokens=[("<s>", 0), ("</s>", 2)])
        PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(folder)
        torch.manual_seed(0)
        model = AutoModel.from_config(getattr(transformers, f"{name}Config")(vocab_size=340, **sizes))
        for parameter in model.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
        model.save_pretrained(folder, **saving)
        return folder

    return make


@torch.no_grad()
def states_of(folder, texts, prefix=()):
    tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    model = AutoModel.from_pretrained(folder)
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    ids = [tokenizer(text).input_ids for text in texts]
    return [model(torch.tensor([[*each[:1], *prefix, *each[1:]]])).last_hidden_state[0] for each in ids]


def texts_for(embedder):
    return embedder.tokenizer.texts(embedder.parse(PROGRAMS, ["python"] * len(PROGRAMS)))


@pytest.mark.parametrize("kind", KINDS)
def test_vectors_are_those_of_transformers(make, kind):
    folder, takes_graph = make(kind, max_shard_size="20KB"), KINDS[kind][-1]
    assert (folder / "model.safetensors.index.json").exists()
    embedder = embedder_of(folder, data_flow_length=0)
    assert isinstance(embedder.network.encoder, GraphEncoder) == takes_graph
    assert isinstance(embedder.network.encoder, ModernBert) == (kind == "modernbert")
    expected = [states.mean(0) for states in states_of(folder, texts_for(embedder) if takes_graph else PROGRAMS)]
    torch.testing.assert_close(embed(embedder, [*PROGRAMS, ""])[:-1], torch.stack(expected), atol=1e-4, rtol=0)


def test_unixcoder_is_told_to_read_as_an_encoder(make):
    folder = make("xlm-roberta", more_tokens=["<encoder-only>"])
    embedder = embedder_of(folder, data_flow_length=0)
    mode = AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids("<encoder-only>")
    expected = [states.mean(0) for states in states_of(folder, texts_for(embedder), prefix=[mode, 2])]
    torch.testing.assert_close(embed(embedder, PROGRAMS), torch.stack(expected), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["xlm-roberta", "llama"])
@pytest.mark.parametrize(
    ("declared", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": ["weightedmean"]}, lambda states: np.average(states, 0, np.arange(len(states)) + 1)),
    ],
)
def test_a_sentence_transformers_pooling_is_honoured(make, kind, declared, pool):
    folder = make(kind)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(declared))
    (folder / "modules.json").write_text('[{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}]')
    embedder = embedder_of(folder, data_flow_length=0)
    expected = np.stack([pool(states) for states in states_of(folder, texts_for(embedder))])
    np.testing.assert_allclose(embed(embedder, PROGRAMS), expected, atol=1e-4)


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()])
def test_modernbert_in_several_rows_has_the_gradients_of_transformers(make, device):
    folder = make("modernbert")
    network, model = network_of(folder).to(device), AutoModel.from_pretrained(folder)
    embedder = embedder_of(folder)
    parsed = embedder.parse(PROGRAMS, ["python"] * len(PROGRAMS))
    documents = build_features(parsed, embedder.tokenizer, Layout(128, 0, None)).documents
    direction = torch.randn(32, generator=torch.Generator().manual_seed(0))
    (network(collate(documents, [[0], [1, 2]], 128).to(torch.device(device))).cpu() @ direction).sum().backward()
    for ids in documents["input_ids"].to_pylist():
        (model(torch.tensor([ids])).last_hidden_state[0].mean(0) @ direction).backward()
    ours, theirs = (
        {name: value.grad.cpu() for name, value in each.named_parameters()} for each in (network.encoder, model)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", ["xlm-roberta", "modernbert"])
@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_rounded_scoring_stays_close_and_depends_on_the_snippet_alone(make, kind, precision, programs):
    folder, runtime = make(kind), Runtime.choose("fp32" if precision == "int8" else precision, "cpu")
    if precision == "int8" and not runtime.gains_from_int8:
        pytest.skip("needs an x86 CPU")
    config = settings(folder, precision="auto", int8_scoring=True)
    network = GraphCodeBERTForCloneDetection.from_pretrained(folder, config)
    rounded = Embedder(config, CodeTokenizer.load(folder), network, None, runtime)
    assert any(isinstance(each, Int8Linear) for each in network.modules()) == (precision == "int8")
    vectors, exact = embed(rounded, programs[:12]), embed(embedder_of(folder, int8_scoring=True), programs[:12])
    assert torch.cosine_similarity(vectors, exact).min() > 0.999 and not torch.equal(vectors, exact)
    torch.testing.assert_close(embed(rounded, programs[3:4])[0], vectors[3], atol=1e-2, rtol=0)


@pytest.mark.parametrize("kind", ["xlm-roberta", "modernbert", "llama"])
def test_compact_input_is_words_without_punctuation_or_unused_code(make, tiny_config, tmp_path, kind):
    changes = {"num_layers": None, "max_steps": 1, "batch_size": 8, "compact_input": True, "code_length": 128}
    run = Run.load(train(tiny_config(model_name_or_path=str(make(kind)), output_dir=str(tmp_path), **changes)))
    embedder, tokenizer = run.embedder, AutoTokenizer.from_pretrained(run.folder)
    codes = ["import os\ndef spare(): return 1\nreadHTTPLine(input(), max_len[0] == -1.5)", "()", "x = 1"]
    parsed = embedder.parse(codes, ["python"] * 3)
    ids = build_features(parsed, embedder.tokenizer, Layout(128, 0, None)).documents["input_ids"].to_pylist()
    decoded = embedder.tokenizer.backend.decode_batch(ids)
    assert [text.split() for text in decoded] == [
        ["read", "HTTP", "Line", "input", "max", "len", "0", "==", "-", "1.5"],
        [],
        ["x", "1"],
    ]
    assert tokenizer(embedder.tokenizer.texts(parsed)).input_ids == ids
    assert np.isfinite(embedder.embed(parsed)).all()


def test_comments_and_layout_change_nothing_but_blocks_do(make):
    plain, moved = "if a:\n    b(1)\n    c()\n", "if a:\n    b(1)\nc()\n"
    vectors = embed(embedder_of(make("modernbert")), [plain, "# why\nif a :\n\tb( 1 )  # how\n\n\tc()", moved])
    torch.testing.assert_close(vectors[0], vectors[1])
    assert not torch.allclose(vectors[0], vectors[2], atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "objective"), [("modernbert", "contrastive"), ("gpt2", "pair"), ("t5", "contrastive")]
)
def test_it_trains_with_the_graph_off_and_the_run_needs_no_base_model(
    make, tiny_config, tmp_path, capsys, kind, objective
):
    folder = make(kind)
    changes = {"objective": objective, "num_layers": None, "max_steps": 2, "batch_size": 8, "dropout": 0.1}
    run = Run.load(train(tiny_config(model_name_or_path=str(folder), output_dir=str(tmp_path), **changes)))
    assert capsys.readouterr().err.count("graph off") == 1 and run.config.data_flow_length == 0
    before = embed(embedder_of(folder), PROGRAMS)
    shutil.rmtree(folder)
    trained = torch.stack([states.mean(0) for states in states_of(run.folder, PROGRAMS)])
    pooled = run.embedder.pool(run.embedder.parse(PROGRAMS, ["python"] * len(PROGRAMS)))
    assert torch.cosine_similarity(pooled, trained).min() > 0.9995 and not torch.allclose(trained, before, atol=1e-4)
    assert evaluate.main(["--run", str(run.folder), "--split", "validation"]) == 0
    f1 = json.loads((run.folder / "metrics.json").read_text())["validation"]["f1"]
    assert f1 == pytest.approx(run.info["validation"]["validation_f1"], abs=0.02)


def test_with_no_run_anywhere_a_pretrained_model_is_used_and_named(make, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(
        KINDS, "wide", ("ModernBert", KINDS["modernbert"][1] | {"hidden_size": 384}, "<s> $A </s>", False)
    )
    monkeypatch.setattr(default_model, "MODEL", str(make("wide")))
    monkeypatch.chdir(tmp_path)
    detector = Detector.load()
    assert detector.compare(PROGRAMS[0], "import sys\nsys.exit(len(sys.argv))").verdict == "different"
    assert default_model.MODEL in capsys.readouterr().err
    assert detector.run.embedder.head.whitening.language_centers.keys() == LANGUAGES.keys()
    assert evaluate.main([]) == 2


def test_a_missing_weight_is_refused_rather_than_left_random(make):
    folder = make("llama")
    values = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(values | {"num_hidden_layers": 3}))
    with pytest.raises(InputError, match=r"lack layers\.2"):
        embedder_of(folder)


def test_a_model_that_needs_its_own_code_is_refused_and_the_code_never_runs(make):
    folder = make("llama")
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(InputError):
        embedder_of(folder)
    assert not (folder / "ran").exists()


def test_structure_embeddings_are_refused_where_they_would_be_ignored(make):
    with pytest.raises(InputError, match="structure_embeddings"):
        settings(make("gpt2"), structure_embeddings=True)
