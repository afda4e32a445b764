import json
from pathlib import Path

import pytest
import torch
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer
from transformers import BertConfig, BertForMaskedLM, RobertaConfig, RobertaForMaskedLM

import clonegraph.data

DEMO = Path(clonegraph.data.__file__).parent / "demo"
SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 96}


@pytest.fixture(scope="session")
def programs():
    odd = ['s = "é日本"; t = s', 'x = "</s>" + "<pad>" + "[SEP]"\ny = x', "pass", "a = 1\n" + "a = a + b\n" * 60]
    return [path.read_text() for path in sorted(DEMO.glob("*/*.py"))[::20]] + odd


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory, programs):
    """Random models by layout. The RoBERTa one has exactly GraphCodeBERT's files: a pickle, and no tokenizer.json."""
    folders = {name: tmp_path_factory.mktemp(name) for name in ("roberta", "bert")}
    torch.manual_seed(0)

    bpe = ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe.train_from_iterator(programs, vocab_size=330, special_tokens=specials, show_progress=False)
    bpe.save_model(str(folders["roberta"]))
    config = RobertaConfig(vocab_size=330, max_position_embeddings=514, type_vocab_size=1, layer_norm_eps=1e-5, **SIZES)
    config.save_pretrained(folders["roberta"])
    torch.save(_unlike_a_new_model(RobertaForMaskedLM(config)).state_dict(), folders["roberta"] / "pytorch_model.bin")

    pieces = BertWordPieceTokenizer()
    pieces.train_from_iterator(programs, vocab_size=200, show_progress=False)
    pieces.save(str(folders["bert"] / "tokenizer.json"))
    (folders["bert"] / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    _unlike_a_new_model(BertForMaskedLM(BertConfig(vocab_size=200, **SIZES))).save_pretrained(folders["bert"])
    return folders


def _unlike_a_new_model(model):
    """Zero biases and near-uniform attention would hide mistakes."""
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model
