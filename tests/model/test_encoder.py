import os
import shutil

import numpy as np
import pytest
import torch
from both_ways import compare, features_of, settings

from clonegraph.errors import InputError
from clonegraph.features import packing, ragged, schema
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.features.syntax_columns import parse_for_model
from clonegraph.model.batch import attention_mask, collate
from clonegraph.model.engine import Engine
from clonegraph.model.inference import encode
from clonegraph.model.weights import pretrained_network, stored_names


def padded_rows(documents):
    plan = packing.plan_rows(ragged.lengths(documents[schema.INPUT_IDS]), 256)
    yield np.concatenate(plan), packing.pack(documents, plan, 256)


def vectors(programs, folder, config):
    engine = Engine.choose(config.precision, Layout.of(config).slots)
    network = pretrained_network(config).for_scoring(engine)
    return encode(network, engine, features_of(programs, folder, config), np.arange(len(programs)))


@pytest.mark.parametrize("layout", ["roberta", "bert"])
@pytest.mark.parametrize(
    "changes", [{}, {"data_flow_length": 0}, {"objective": "pair"}], ids=["graph", "no graph", "pair"]
)
@pytest.mark.parametrize("passes", [None, padded_rows], ids=["as the device packs", "padded rows"])
def test_outputs_and_gradients_match_the_plain_method(programs, checkpoints, layout, changes, passes):
    assert max(compare(programs, checkpoints[layout], settings(checkpoints[layout], **changes), passes)) < 1e-4


def test_the_full_640_slots_match_the_plain_method(programs, checkpoints):
    config = settings(checkpoints["roberta"], code_length=512, data_flow_length=128)
    assert max(compare([programs[-1] * 3, programs[0]], checkpoints["roberta"], config)) < 1e-4


def test_a_vector_does_not_depend_on_what_shares_its_batch(programs, checkpoints):
    folder = checkpoints["roberta"]
    together = vectors(programs, folder, settings(folder, windows=True))
    alone = torch.cat([vectors([program], folder, settings(folder, windows=True)) for program in programs[-5:]])
    torch.testing.assert_close(alone, together[-5:], atol=1e-5, rtol=0)


def test_layers_rounded_for_scoring_give_nearly_the_vectors_of_fp32(programs, checkpoints):
    folder = checkpoints["roberta"]
    rounded, exact = (vectors(programs, folder, settings(folder, precision=each)) for each in ("bf16", "fp32"))
    assert torch.cosine_similarity(rounded, exact).min() > 0.9995 and not torch.equal(rounded, exact)


def test_no_attention_crosses_documents_and_no_row_is_empty(programs, checkpoints):
    documents = features_of(programs, checkpoints["bert"], settings(checkpoints["bert"], windows=True)).documents
    batch = collate(next(padded_rows(documents))[1])
    mask = attention_mask(batch)
    assert not (mask & (batch.document[:, :, None] != batch.document[:, None, :])).any()
    assert mask.any(dim=2).all()


def test_every_encoder_weight_comes_from_a_folder_in_graphcodeberts_form(checkpoints):
    folder = checkpoints["roberta"]
    assert {path.name for path in folder.iterdir()} == {"config.json", "pytorch_model.bin", "vocab.json", "merges.txt"}
    stored = torch.load(folder / "pytorch_model.bin", weights_only=True)
    used = set()
    for name, parameter in pretrained_network(settings(folder)).named_parameters():
        names = [f"roberta.{each}" for each in stored_names(name)]
        assert torch.equal(parameter, torch.cat([stored[each] for each in names]))
        used.update(names)
    assert used == {name for name in stored if name.startswith("roberta.")}


def test_a_missing_weight_is_refused_rather_than_left_random(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["roberta"], tmp_path / "model")
    stored = torch.load(folder / "pytorch_model.bin", weights_only=True)
    del stored["roberta.encoder.layer.1.output.dense.bias"]
    torch.save(stored, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"lack encoder\.layer\.1\.output\.dense\.bias"):
        pretrained_network(settings(folder))


def test_loading_a_model_executes_nothing_from_it(checkpoints, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = shutil.copytree(checkpoints["roberta"], tmp_path / "model")
    torch.save({"weight": Trap()}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than tensors"):
        pretrained_network(settings(folder))
    assert not (tmp_path / "ran").exists()


def test_a_length_beyond_the_models_positions_is_refused(checkpoints):
    with pytest.raises(InputError, match="only 512 positions"):
        pretrained_network(settings(checkpoints["bert"], code_length=600))


def test_structure_embeddings_change_nothing_at_first_and_can_tell_blocks_apart(checkpoints):
    folder, engine = checkpoints["roberta"], Engine.choose("fp32", 160)
    twins = ["if True:\n    print(1)\n    exit()\n", "if True:\n    print(1)\nexit()\n"]
    config = settings(folder, structure_embeddings=True)
    features = build_features(
        parse_for_model(twins, ["python"] * 2, config), CodeTokenizer.load(folder), Layout.of(config)
    )
    network = pretrained_network(config).to(engine.device)
    at_first = encode(network, engine, features, np.arange(2))
    torch.testing.assert_close(at_first, vectors(twins, folder, settings(folder)))
    torch.testing.assert_close(at_first[0], at_first[1])
    torch.nn.init.normal_(network.encoder.structure[0])
    assert not torch.allclose(*encode(network, engine, features, np.arange(2)), atol=1e-3)


def test_long_files_that_differ_only_after_600_tokens_get_different_vectors(checkpoints):
    folder, shared = checkpoints["roberta"], "a = b\n" * 200
    files = [shared + "print(sorted(a))\n" * 10, shared + "while a: a -= 1\n" * 10]
    sizes = {"code_length": 512, "data_flow_length": 128}
    assert not torch.allclose(*vectors(files, folder, settings(folder, windows=True, **sizes)), atol=1e-3)
    torch.testing.assert_close(*vectors(files, folder, settings(folder, data_flow_length=0)))
