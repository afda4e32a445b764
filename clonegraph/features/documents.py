"""Snippets to documents: `<s>`, a window of sub-tokens, `</s>`, then the data-flow nodes of that window."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from clonegraph.config import Config
from clonegraph.features import ragged, schema
from clonegraph.features.schema import Role
from clonegraph.features.subtokens import CodeTokenizer, SubTokens
from clonegraph.source.parsing import in_one_piece

BLOCK_TOKENS = 250_000  # bounds the working memory of one block of snippets


@dataclass(frozen=True)
class Layout:
    """How a snippet is laid out in slots."""

    code_length: int
    data_flow_length: int
    window_stride: int | None  # None: one window only
    truncation_side: str = "right"

    @classmethod
    def of(cls, config: Config) -> "Layout":
        stride = config.window_stride or (config.code_length - 3) * 3 // 4
        stride_or_none = stride if config.windows else None
        return cls(config.code_length, config.data_flow_length, stride_or_none, config.truncation_side)

    def sub_tokens(self, tokenizer: CodeTokenizer) -> int:
        """How many a window holds. GraphCodeBERT sets three slots aside."""
        return self.code_length - max(len(tokenizer.prefix + tokenizer.suffix), 3)

    @property
    def slots(self) -> int:
        return self.code_length + self.data_flow_length


class Features:
    """The documents of a pool, in order of snippet and window. Every snippet has at least one."""

    def __init__(self, documents: pa.Table) -> None:
        self.documents = documents

    @cached_property
    def bounds(self) -> np.ndarray:
        return ragged.offsets(np.bincount(self.documents[schema.SNIPPET].to_numpy()))

    @cached_property
    def slots(self) -> np.ndarray:
        return ragged.lengths(self.documents[schema.INPUT_IDS])

    @cached_property
    def too_long(self) -> np.ndarray:
        """For each snippet, whether it is more than one window holds."""
        return np.bincount(self.documents[schema.SNIPPET].to_numpy(), self.documents[schema.IS_PART].to_numpy()) > 0

    def windows(self, snippets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All the documents of these snippets, and how many each has."""
        counts = np.diff(self.bounds)[snippets]
        return ragged.ranges(self.bounds[snippets], counts), counts

    def truncated(self, snippets: np.ndarray, side: str) -> np.ndarray:
        """The one document of each snippet that is left when it is cut on that side."""
        return self.bounds[snippets] if side == "right" else self.bounds[snippets + 1] - 1

    def statistics(self) -> dict[str, Any]:
        roles, counts = ragged.flat(self.documents[schema.ROLES]), np.diff(self.bounds)
        documents = len(self.slots)
        return {
            "snippets": len(counts),
            "windows": documents,
            "snippets_longer_than_a_window": int(self.too_long.sum()),
            "mean_slots": round(float(self.slots.mean()), 1),
            "median_slots": float(np.median(self.slots)),
            "mean_sub_tokens": round(np.count_nonzero(roles == schema.Role.CODE) / documents, 1),
            "mean_nodes": round(np.count_nonzero(roles == schema.Role.NODE) / documents, 1),
            "mean_edges": round(float(ragged.lengths(self.documents[schema.EDGE_TO]).mean()), 1),
        }


def build_features(
    parsed: pa.Table, tokenizer: CodeTokenizer, layout: Layout, workers: int | None = None, *, offsets: bool = False
) -> Features:
    """With `offsets`, each slot also gets its place in the source, which no model reads."""
    block_of = np.cumsum(ragged.lengths(parsed["tokens"])) // BLOCK_TOKENS
    cuts = [0, *(np.flatnonzero(np.diff(block_of)) + 1).tolist(), len(parsed)]

    def block(start: int, end: int) -> pa.Table:
        snippets = parsed.slice(start, end - start)
        return _documents(snippets, tokenizer, layout, offsets, first_snippet=start)

    with ThreadPoolExecutor(workers or pa.cpu_count()) as pool:
        return Features(in_one_piece(pa.concat_tables(pool.map(block, cuts[:-1], cuts[1:]))))


def _windows(bounds: np.ndarray, layout: Layout, width: int) -> tuple[np.ndarray, ...]:
    """Each window's snippet, number and range of sub-tokens. The last window ends where the snippet does."""
    excess = np.maximum(np.diff(bounds) - width, 0)
    stride = min(layout.window_stride or 0, width)
    counts = 1 + -(-excess // stride) if stride else np.ones_like(excess)
    snippet, number = ragged.owners(counts), ragged.ranges(np.zeros_like(counts), counts)
    skipped = np.minimum(number * stride, excess[snippet]) if stride else excess * (layout.truncation_side == "left")
    start = bounds[snippet] + skipped
    return snippet, number, start, np.minimum(start + width, bounds[snippet + 1])


@dataclass(frozen=True)
class _Spans:
    """Sorted ranges of sub-tokens (nodes, or chunks), shared out among the windows that they reach into."""

    lowest: np.ndarray  # [windows], the first span of each
    counts: np.ndarray  # [windows]
    chosen: np.ndarray  # [spans in windows]
    starts: np.ndarray  # [spans in windows], in sub-tokens of the window
    ends: np.ndarray

    @classmethod
    def within(
        cls, first: np.ndarray, end: np.ndarray, low: np.ndarray, high: np.ndarray, room: np.ndarray
    ) -> "_Spans":
        lowest = np.searchsorted(end, low, side="right")
        counts = np.clip(np.searchsorted(first, high) - lowest, 0, room)
        chosen, low, high = ragged.ranges(lowest, counts), np.repeat(low, counts), np.repeat(high, counts)
        starts, ends = np.maximum(first[chosen], low), np.minimum(end[chosen], high)
        return cls(lowest, counts, chosen, starts - low, ends - low)

    def edges(self, heads: np.ndarray, tails: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The edges (sorted by head) with both ends in one window: that window, and the ends' numbers in it."""
        first = np.searchsorted(heads, self.lowest)
        counts = np.searchsorted(heads, self.lowest + self.counts) - first
        chosen, window = ragged.ranges(first, counts), ragged.owners(counts)
        lowest = np.repeat(self.lowest, counts)
        heads, tails = heads[chosen] - lowest, tails[chosen] - lowest
        inside = (tails >= 0) & (tails < np.repeat(self.counts, counts))
        return window[inside], heads[inside], tails[inside]


def _documents(
    parsed: pa.Table, tokenizer: CodeTokenizer, layout: Layout, offsets: bool, first_snippet: int
) -> pa.Table:
    pieces = tokenizer.split(parsed, offsets)
    token_base = ragged.offsets(ragged.lengths(parsed["tokens"]))[:-1]
    snippet, number, low, high = _windows(pieces.bounds, layout, layout.sub_tokens(tokenizer))
    prefix, suffix = tokenizer.prefix, tokenizer.suffix
    code_slots = len(prefix) + high - low + len(suffix)

    node_tokens, edge_to, edge_from = _graph(parsed, pieces, token_base)
    room = (layout.slots - code_slots) * (layout.data_flow_length > 0)
    nodes = _Spans.within(pieces.first[node_tokens], pieces.end[node_tokens], low, high, room)
    node_tokens = node_tokens[nodes.chosen]

    sizes = code_slots + nodes.counts
    begins = ragged.offsets(sizes)[:-1]
    piece = ragged.ranges(low, high - low)
    node_at = ragged.ranges(begins + code_slots, nodes.counts)
    # [windows, tokens of the prefix and the suffix]: their places in their documents
    boundary = np.arange(len(prefix + suffix)) + np.outer(high - low, [0] * len(prefix) + [1] * len(suffix)).astype(int)
    is_code = np.ones(sizes.sum(), bool)
    is_code[node_at] = is_code[begins[:, None] + boundary] = False

    def column(name: str, code: object, node: object, boundaries: object = None) -> pa.Array:
        dtype, fill = schema.PER_TOKEN[name]
        values: np.ndarray = np.full(len(is_code), fill, dtype)
        if code is not None:
            values[is_code] = code
        values[node_at] = node
        if boundaries is not None:
            values[begins[:, None] + boundary] = boundaries
        return ragged.nest(values, sizes)

    first = schema.FIRST_POSITION
    positions = (piece - np.repeat(low - (first + len(prefix)), high - low)).astype(np.int16)
    ids = (pieces.ids[piece], tokenizer.unknown_id, prefix + suffix)
    columns = {
        schema.SNIPPET: pa.array(snippet + first_snippet, pa.int32()),
        schema.WINDOW: pa.array(number, pa.int32()),
        schema.IS_PART: pa.array((high - low < np.diff(pieces.bounds)[snippet]).astype(np.int32)),
        schema.INPUT_IDS: column(schema.INPUT_IDS, *ids),
        schema.ROLES: column(schema.ROLES, Role.CODE, Role.NODE, Role.BOUNDARY),
        schema.POSITIONS: column(schema.POSITIONS, positions, schema.NODE_POSITION, first + boundary),
        schema.NODE_STARTS: column(schema.NODE_STARTS, None, nodes.starts + len(prefix)),
        schema.NODE_ENDS: column(schema.NODE_ENDS, None, nodes.ends + len(prefix)),
    }
    if pieces.offsets:
        for name, of_piece, of_token in zip(schema.OFFSETS, pieces.offsets, ("starts", "ends"), strict=True):
            columns[name] = column(name, of_piece[piece], ragged.flat(parsed[of_token])[node_tokens])
    window, *ends = nodes.edges(edge_to, edge_from)
    edge_counts = np.bincount(window, minlength=len(sizes))
    for name, node in zip(schema.EDGES, ends, strict=True):
        columns[name] = ragged.nest((node + code_slots[window]).astype(np.int32), edge_counts)
    for name in schema.STRUCTURE:
        if name in parsed.column_names:
            values = ragged.flat(parsed[name])
            columns[name] = column(name, values[pieces.owner[piece]], values[node_tokens])
    if schema.CHUNK_SPANS[0] in parsed.column_names:
        columns |= _chunks(parsed, pieces, token_base, low, high, len(prefix))
    return pa.table(columns)


def _graph(parsed: pa.Table, pieces: SubTokens, token_base: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The source tokens that are nodes, and the edges as node numbers."""
    heads, tails = (ragged.renumber(parsed[name], token_base) for name in ("edge_to", "edge_from"))
    is_node = np.zeros(len(pieces.first), bool)
    is_node[heads] = is_node[tails] = True
    is_node &= pieces.end > pieces.first  # WordPiece drops some characters whole
    kept, number = is_node[heads] & is_node[tails], np.cumsum(is_node) - 1
    return np.flatnonzero(is_node), number[heads[kept]], number[tails[kept]]


def _chunks(
    parsed: pa.Table, pieces: SubTokens, token_base: np.ndarray, low: np.ndarray, high: np.ndarray, first_slot: int
) -> dict[str, pa.Array]:
    starts, ends = (ragged.renumber(parsed[name], token_base) for name in schema.CHUNK_SPANS)
    chunks = _Spans.within(pieces.first[starts], pieces.end[ends - 1], low, high, room=high - low)
    values = [chunks.starts + first_slot, chunks.ends + first_slot]
    values += [ragged.flat(parsed[name])[chunks.chosen] for name in schema.CHUNK_VALUES]
    names = schema.CHUNK_SPANS + schema.CHUNK_VALUES
    columns = {
        name: ragged.nest(each.astype(np.int32), chunks.counts) for name, each in zip(names, values, strict=True)
    }
    chunk_base = ragged.offsets(ragged.lengths(parsed[schema.CHUNK_SPANS[0]]))[:-1]
    for name in schema.CHUNK_EDGES:
        pairs = ragged.renumber(parsed[name], chunk_base).reshape(-1, 2)
        window, *ends_of_edges = chunks.edges(*pairs[np.argsort(pairs[:, 0], kind="stable")].T)
        flattened = np.stack(ends_of_edges, axis=1).ravel().astype(np.int32)
        columns[name] = ragged.nest(flattened, 2 * np.bincount(window, minlength=len(low)))
    return columns
