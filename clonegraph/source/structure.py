"""The structure columns: where each token stands in the tree, what it refers to, and the top-level chunks."""

from bisect import bisect_left, bisect_right
from functools import cache
from zlib import crc32

from clonegraph.source import parsed_columns as columns
from clonegraph.source.grammar import ATOM, CLASS, FUNCTION, Grammar
from clonegraph.source.names import Names
from clonegraph.source.plan import Steps, writes
from clonegraph.source.rules import Assign, Branch, Cases, Declare, Loop, Update, selector
from clonegraph.source.syntax import Syntax

# Structure ids; the first three are also the kinds of chunk.
IN_STATEMENTS, IN_FUNCTION, IN_CLASS, IN_LOOP, IN_BRANCH, IN_ASSIGNMENT = range(1, 7)
DEFINITION, USE = 1, 2
RULE_IDS = {Loop: IN_LOOP, Branch: IN_BRANCH, Cases: IN_BRANCH} | dict.fromkeys(
    (Assign, Declare, Update), IN_ASSIGNMENT
)


def describe(syntax: Syntax, names: Names, numbers: list[int], steps: Steps) -> dict[str, list[int]]:
    count, texts = syntax.count, syntax.texts
    result = _positions(syntax)
    starts, kinds = _chunks(syntax)
    ends = [*starts[1:], count] if starts else []

    home: dict[bytes, int] = {}  # a function's or class's name -> the chunk that defines it
    for token, role in names.definitions.items():
        if role in (FUNCTION, CLASS) and token < count:
            home.setdefault(texts[token], bisect_right(starts, token) - 1)
    written = {targets[0] for _, targets, _, _ in writes(steps) if targets}  # `a` in `a[i] = 0`
    calls, types, def_use = [0] * count, [0] * count, [0] * count
    call_edges: set[tuple[int, int]] = set()
    type_edges: set[tuple[int, int]] = set()
    for token in syntax.values[: syntax.value_count]:
        if not numbers[token]:
            continue
        name, defines = texts[token], token in names.definitions
        def_use[token] = DEFINITION if defines or token in written else USE
        if name in home and not defines:
            edge = (bisect_right(starts, token) - 1, home[name])
            if name in names.classes:
                types[token] = numbers[token]
                type_edges.add(edge)
            if texts[token + 1 : token + 2] == [b"("]:
                calls[token] = numbers[token]
                call_edges.add(edge)

    levels = _levels(len(starts), call_edges | type_edges)
    return result | {
        columns.DEP_LEVELS: [
            level for level, start, end in zip(levels, starts, ends, strict=True) for _ in range(end - start)
        ],
        columns.SYMBOL_IDS: numbers[:count],
        columns.CALL_TARGETS: calls,
        columns.TYPE_REFS: types,
        columns.DEF_USE: def_use,
        columns.CHUNK_STARTS: starts,
        columns.CHUNK_ENDS: ends,
        columns.CHUNK_KINDS: kinds,
        columns.CHUNK_DEP_LEVELS: levels,
        columns.CALL_EDGES: [chunk for edge in sorted(call_edges) if edge[0] != edge[1] for chunk in edge],
        columns.TYPE_EDGES: [chunk for edge in sorted(type_edges) if edge[0] != edge[1] for chunk in edge],
    }


def node_type(kind: str) -> int:
    """From the kind's name, not its id, so that it is the same in every grammar and every version."""
    return crc32(kind.encode()) % (columns.NODE_TYPES - 1) + 1


@cache
def _kind_tables(grammar: Grammar) -> tuple[dict[int, int], dict[int, int]]:
    ids = {kind: RULE_IDS[type(rule)] for kind, rule in grammar.flow.items() if type(rule) in RULE_IDS}
    ids |= dict.fromkeys(grammar.functions, IN_FUNCTION) | dict.fromkeys(grammar.classes, IN_CLASS)
    return {kind: node_type(name) for kind, name in grammar.kinds.items()}, ids


def _positions(syntax: Syntax) -> dict[str, list[int]]:
    """Comments and docstrings have no tokens, so they take no place among their siblings."""
    node_types, structure_ids = _kind_tables(syntax.grammar)
    actions, starts = syntax.grammar.careful_actions, [*syntax.starts[: syntax.count], len(syntax.source) + 1]
    rows: list[tuple[int, int, int, int]] = []
    top, error = node_type("module"), node_type("ERROR")
    stack, siblings, structure, parent, index, token = [], iter(syntax.top), IN_STATEMENTS, top, 0, 0
    while True:
        for node in siblings:
            end = node.end_byte
            if end <= starts[token]:
                continue
            kind = node.kind_id
            if actions[kind] < ATOM and node.child_count:
                stack.append((siblings, structure, parent, index + 1))
                siblings, index = iter(node.children), 0
                structure, parent = structure_ids.get(kind, structure), node_types.get(kind, error)
                break
            while starts[token] < end:
                rows.append((structure, len(stack) + 1, index, parent))
                token += 1
                index += 1
        else:
            if not stack:
                break
            siblings, structure, parent, index = stack.pop()
    wanted = (columns.STRUCTURE_IDS, columns.AST_DEPTH, columns.SIBLING_INDEX, columns.AST_NODE_TYPE)
    return dict(zip(wanted, map(list, zip(*rows, strict=True) if rows else [()] * 4), strict=True))


def _chunks(syntax: Syntax) -> tuple[list[int], list[int]]:
    """Each top-level function and class is a chunk, and so is each run of other statements between them."""
    grammar = syntax.grammar
    starts: list[int] = []
    kinds: list[int] = []
    covered = 0
    for node in syntax.noted[: syntax.noted_count]:
        is_function = node.kind_id in grammar.functions
        if is_function or (node.kind_id in grammar.classes and selector("body|type")(node)):
            first, last = (bisect_left(syntax.starts, offset, 0, syntax.count) for offset in node.byte_range)
            if covered <= first < last:
                if covered < first:
                    starts.append(covered)
                    kinds.append(IN_STATEMENTS)
                starts.append(first)
                kinds.append(IN_FUNCTION if is_function else IN_CLASS)
                covered = last
    if covered < syntax.count:
        starts.append(covered)
        kinds.append(IN_STATEMENTS)
    return starts, kinds


def _levels(count: int, edges: set[tuple[int, int]]) -> list[int]:
    """0 for a chunk that uses no other, else one more than the highest that it uses. A cycle is cut where it closes."""
    uses: list[list[int]] = [[] for _ in range(count)]
    for user, used in sorted(edges):
        uses[user].append(used)
    levels, entered = [-1] * count, set()
    pending = [(chunk, False) for chunk in reversed(range(count))]
    while pending:
        chunk, leaving = pending.pop()
        if leaving:
            levels[chunk] = 1 + max((levels[used] for used in uses[chunk]), default=-1)
        elif chunk not in entered:
            entered.add(chunk)
            pending += [(chunk, True), *((used, False) for used in uses[chunk])]
    return levels
