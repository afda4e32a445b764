"""GraphCodeBERT the plain way: a stock transformers model, every slot filled, a dense mask, and Python loops.

It shares the data-flow graph with clonegraph and nothing else. It is the tests' oracle and the benchmarks' baseline.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from clonegraph.source.analysis import analyse


@dataclass(frozen=True)
class Inputs:
    ids: Tensor  # [snippets, slots]
    positions: Tensor  # [snippets, slots]
    mask: Tensor  # [snippets, slots, slots]


class PlainModel(nn.Module):
    def __init__(self, folder: Path, code_length: int = 512, data_flow_length: int = 128, dropout: float = 0) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
        dropouts: dict[str, Any] = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": 0.0}
        self.model = AutoModel.from_pretrained(folder, attn_implementation="sdpa", add_pooling_layer=False, **dropouts)
        self.code_length, self.has_graph, self.slots = code_length, data_flow_length > 0, code_length + data_flow_length

    def inputs(self, codes: Sequence[str], language: str) -> Inputs:
        columns = zip(*(self._one(code, language) for code in codes), strict=True)
        return Inputs(*(torch.stack(column).to(self.model.device) for column in columns))

    def _one(self, code: str, language: str) -> tuple[Tensor, Tensor, Tensor]:
        analysis, tokenizer = analyse(code, language), self.tokenizer
        pieces: list[int] = []
        spans = []
        for index, text in enumerate(analysis.tokens):
            start = len(pieces)
            pieces += tokenizer.encode(" " + text if index else text, add_special_tokens=False)
            spans.append((1 + start, 1 + min(len(pieces), self.code_length - 3)))
        first, last = tokenizer.encode("")
        ids = [first, *pieces[: self.code_length - 3], last]
        in_graph = sorted({end for edge in analysis.edges for end in edge}) if self.has_graph else []
        nodes = [token for token in in_graph if spans[token][0] < spans[token][1]][: self.slots - len(ids)]
        slot_of = {token: len(ids) + number for number, token in enumerate(nodes)}
        code_slots, used = len(ids), len(ids) + len(nodes)

        mask = torch.zeros(self.slots, self.slots, dtype=torch.bool)
        mask[:code_slots, :code_slots] = True
        mask[0, :used] = mask[code_slots - 1, :used] = True
        for token, slot in slot_of.items():
            start, end = spans[token]
            mask[slot, start:end] = mask[start:end, slot] = True
        for to, source in analysis.edges:
            if to in slot_of and source in slot_of:
                mask[slot_of[to], slot_of[source]] = True
        mask[used:, 0] = True  # a row with nothing in it has no softmax

        padding = self.slots - used
        positions = [*range(2, 2 + code_slots), *[0] * len(nodes), *[1] * padding]
        ids += [tokenizer.pad_token_id] * (len(nodes) + padding)
        return torch.tensor(ids), torch.tensor(positions), mask

    def forward(self, inputs: Inputs, pooling: str = "mean") -> Tensor:
        is_node, is_code = inputs.positions == 0, inputs.positions >= 2
        words = self.model.embeddings.word_embeddings(inputs.ids)
        own_tokens = (is_node[:, :, None] & is_code[:, None, :] & inputs.mask).float()
        means = own_tokens / own_tokens.sum(-1, keepdim=True).clamp(min=1) @ words
        positions = (
            inputs.positions if self.model.config.model_type == "roberta" else (inputs.positions - 2).clamp(min=0)
        )
        states = self.model(
            inputs_embeds=torch.where(is_node[..., None], means, words),
            attention_mask=inputs.mask[:, None],
            position_ids=positions,
            token_type_ids=torch.zeros_like(positions),
        ).last_hidden_state.float()
        if pooling == "first":
            return states[:, 0]
        is_real = (is_node | is_code)[..., None]
        return (states * is_real).sum(1) / is_real.sum(1)
