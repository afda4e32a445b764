import os
import shutil

import numpy as np
import pytest
import torch
from both_ways import (
    ATTENTION_TOLERANCE,
    attention_error,
    compare,
    embed,
    embedder_of,
    features_of,
    network_of,
    settings,
)

from clonegraph.errors import InputError
from clonegraph.features import packing, ragged, schema
from clonegraph.model.batch import attention_mask, collate
from clonegraph.model.graph_encoder import stored_names


def padded_rows(documents):
    plan = packing.plan_rows(ragged.lengths(documents[schema.INPUT_IDS]), 256)
    yield np.concatenate(plan), collate(documents, plan, 256)


def vectors(programs, folder, **changes):
    return embed(embedder_of(folder, **changes), programs)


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
    together = vectors(programs, folder, windows=True)
    alone = torch.cat([vectors([program], folder, windows=True) for program in programs[-5:]])
    torch.testing.assert_close(alone, together[-5:], atol=1e-5, rtol=0)


def test_layers_rounded_for_scoring_give_nearly_the_vectors_of_fp32(programs, checkpoints):
    folder = checkpoints["roberta"]
    rounded, exact = (vectors(programs, folder, precision=each) for each in ("bf16", "fp32"))
    assert torch.cosine_similarity(rounded, exact).min() > 0.9995 and not torch.equal(rounded, exact)


def test_no_attention_crosses_documents_and_no_row_is_empty(programs, checkpoints):
    documents = features_of(programs, checkpoints["bert"], settings(checkpoints["bert"], windows=True)).documents
    batch = next(padded_rows(documents))[1]
    mask = attention_mask(batch)
    assert not (mask & (batch.document[:, :, None] != batch.document[:, None, :])).any()
    assert mask.any(dim=2).all()


def test_every_encoder_weight_comes_from_a_folder_in_graphcodeberts_form(checkpoints):
    folder = checkpoints["roberta"]
    assert {path.name for path in folder.iterdir()} == {"config.json", "pytorch_model.bin", "vocab.json", "merges.txt"}
    stored = torch.load(folder / "pytorch_model.bin", weights_only=True)
    used = set()
    for name, parameter in network_of(folder).encoder.named_parameters():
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
        network_of(folder)


def test_loading_a_model_executes_nothing_from_it(checkpoints, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = shutil.copytree(checkpoints["roberta"], tmp_path / "model")
    torch.save({"weight": Trap()}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than tensors"):
        network_of(folder)
    assert not (tmp_path / "ran").exists()


def test_a_length_beyond_the_models_positions_is_refused(checkpoints):
    with pytest.raises(InputError, match="only 512 positions"):
        settings(checkpoints["bert"], code_length=600)


def test_structure_embeddings_change_nothing_at_first_and_can_tell_blocks_apart(checkpoints):
    twins = ["if True:\n    print(1)\n    exit()\n", "if True:\n    print(1)\nexit()\n"]
    embedder = embedder_of(checkpoints["roberta"], structure_embeddings=True)
    at_first = embed(embedder, twins)
    torch.testing.assert_close(at_first, vectors(twins, checkpoints["roberta"]))
    torch.testing.assert_close(at_first[0], at_first[1])
    torch.nn.init.normal_(embedder.network.encoder.structure[0])
    assert not torch.allclose(*embed(embedder, twins), atol=1e-3)


def test_long_files_that_differ_only_after_600_tokens_get_different_vectors(checkpoints):
    folder, shared = checkpoints["roberta"], "a = b\n" * 200
    files = [shared + "print(sorted(a))\n" * 10, shared + "while a: a -= 1\n" * 10]
    sizes = {"code_length": 512, "data_flow_length": 128}
    assert not torch.allclose(*vectors(files, folder, windows=True, **sizes), atol=1e-3)
    torch.testing.assert_close(*vectors(files, folder, data_flow_length=0))


def test_the_attention_check_tells_a_reversed_graph_from_rounding():
    assert attention_error(torch.device("cpu"), torch.bfloat16) < ATTENTION_TOLERANCE
    assert attention_error(torch.device("cpu"), torch.bfloat16, reverse_edges=True) > 10 * ATTENTION_TOLERANCE
