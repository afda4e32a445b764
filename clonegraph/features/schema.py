"""The columns of documents and of packed rows. The collator and the export both take them from here."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from clonegraph.source import parsed_columns as source

FORMAT_VERSION = 1


class Role(IntEnum):
    PADDING = 0
    BOUNDARY = 1  # <s> and </s>, or whatever else the tokenizer puts around a text
    CODE = 2
    NODE = 3


# GraphCodeBERT's position numbers.
NODE_POSITION, PADDING_POSITION, FIRST_POSITION = 0, 1, 2

INPUT_IDS, TARGET_IDS, LOSS_MASK = "input_ids", "target_ids", "loss_mask"
DOC_IDS, VALID_TOKEN_COUNT, NUM_DOCS = "doc_ids", "valid_token_count", "num_docs"
ROLES, POSITIONS = "token_roles", "position_ids"
NODE_STARTS, NODE_ENDS = "node_token_starts", "node_token_ends"  # a node's sub-tokens, counted from its document's <s>
SOURCE_STARTS, SOURCE_ENDS = "source_starts", "source_ends"  # bytes of the snippet's UTF-8
EDGE_TO, EDGE_FROM = "flow_edge_to", "flow_edge_from"  # slots
SNIPPET, WINDOW, IS_PART = "doc_snippets", "doc_windows", "doc_is_part"  # one value for each document

REQUIRED = (INPUT_IDS, TARGET_IDS, LOSS_MASK)


class PerToken(NamedTuple):
    dtype: type
    fill: int


GRAPH = {
    ROLES: PerToken(np.int8, Role.PADDING),
    POSITIONS: PerToken(np.int16, PADDING_POSITION),
    NODE_STARTS: PerToken(np.int16, 0),
    NODE_ENDS: PerToken(np.int16, 0),
}
OFFSETS = {SOURCE_STARTS: PerToken(np.int32, -1), SOURCE_ENDS: PerToken(np.int32, -1)}
EMBEDDED_STRUCTURE = (source.AST_DEPTH, source.SIBLING_INDEX, source.AST_NODE_TYPE)
STRUCTURE = {name: PerToken(np.int32, -1 if name in EMBEDDED_STRUCTURE else 0) for name in source.TOKEN_COLUMNS}
EDITS = {
    "token_change_mask_pre": PerToken(np.int8, 0),
    "token_change_mask_post": PerToken(np.int8, 0),
    "hunk_id_per_token": PerToken(np.int32, -1),
    "edit_op_per_token": PerToken(np.int8, 0),
}
PER_TOKEN = {
    INPUT_IDS: PerToken(np.int32, 0),  # padding is known by its role, whatever its id
    TARGET_IDS: PerToken(np.int32, 0),
    LOSS_MASK: PerToken(np.int8, 0),
    DOC_IDS: PerToken(np.int32, 0),
    **GRAPH,
    **OFFSETS,
    **STRUCTURE,
    **EDITS,
}

CHUNK_SPANS = (source.CHUNK_STARTS, source.CHUNK_ENDS)
CHUNK_VALUES = (source.CHUNK_KINDS, source.CHUNK_DEP_LEVELS)
CHUNK_EDGES = (source.CALL_EDGES, source.TYPE_EDGES)  # flattened [from chunk, to chunk] pairs
NODE_SPANS, EDGES = (NODE_STARTS, NODE_ENDS), (EDGE_TO, EDGE_FROM)
PER_DOCUMENT = (SNIPPET, WINDOW, IS_PART)
LISTS = (*EDGES, *CHUNK_SPANS, *CHUNK_VALUES, *CHUNK_EDGES)
