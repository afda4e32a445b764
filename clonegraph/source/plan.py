"""Turn the constructs that a table names into steps in evaluation order, which flow.py then runs."""

import sys
import threading
from bisect import bisect_left
from typing import Any

from tree_sitter import Node

from clonegraph.source.limits import MAX_DEPTH
from clonegraph.source.rules import Assign, Branch, Cases, Declare, First, Loop, Rule, Update, selector
from clonegraph.source.syntax import Syntax

# (READ, tokens), (WRITE, tokens, first source, end of sources), (CHOOSE, branches), (REPEAT, steps).
# Sources are a range of `Syntax.values`; copying them out would be quadratic in `a = b = c = ...`.
READ, WRITE, CHOOSE, REPEAT = range(4)
Steps = list[tuple[Any, ...]]

_DEEP = threading.Lock()  # the recursion limit belongs to the whole process


class Planner:
    """Works on byte ranges: what lies between the constructs in a range is simply read."""

    def __init__(self, syntax: Syntax) -> None:
        self.grammar = syntax.grammar
        self.values = syntax.values[: syntax.value_count]
        starts, flow = syntax.starts, self.grammar.flow
        self.offsets = [starts[token] for token in self.values]
        self.nodes = [node for node in syntax.noted[: syntax.noted_count] if node.kind_id in flow]
        self.node_starts = [node.start_byte for node in self.nodes]
        self.node_starts.append(len(syntax.source) + 1)

    def span(self, start: int, end: int, inside: int, steps: Steps) -> Steps:
        """Add the steps of a byte range. Constructs before index `inside` enclose it, or are over."""
        offsets, node_starts = self.offsets, self.node_starts
        position = bisect_left(offsets, start)
        index = bisect_left(node_starts, start, inside)
        while node_starts[index] < end:
            node = self.nodes[index]
            first = bisect_left(offsets, node_starts[index], position)
            if first > position:
                steps.append((READ, self.values[position:first]))
            rule = self.grammar.flow[node.kind_id]
            index += 1
            PLANS[type(rule)](self, rule, node, index, steps)
            stop = node.end_byte
            position = bisect_left(offsets, stop, first)
            index = bisect_left(node_starts, stop, index)
        last = bisect_left(offsets, end, position)
        if last > position:
            steps.append((READ, self.values[position:last]))
        return steps

    def around(self, start: int, end: int, holes: list[Node], inside: int, steps: Steps) -> None:
        for hole in holes:
            self.span(start, hole.start_byte, inside, steps)
            start = hole.end_byte
        self.span(start, end, inside, steps)

    def extent(self, nodes: list[Node]) -> tuple[int, int]:
        if not nodes:
            return 0, 0
        return bisect_left(self.offsets, nodes[0].start_byte), bisect_left(self.offsets, nodes[-1].end_byte)

    def pairs(self, targets: list[Node], values: list[Node]) -> list[tuple[list[Node], list[Node]]]:
        """Two bare comma lists of equal length pair up; otherwise all of one side goes with all of the other."""
        if values and (len(values) > 1 or values[0].kind_id in self.grammar.lists):
            left, right = self.items(targets), self.items(values)
            if len(left) == len(right):
                return [([target], [value]) for target, value in zip(left, right, strict=True)]
        return [(targets, values)]

    def items(self, nodes: list[Node]) -> list[Node]:
        if len(nodes) == 1 and nodes[0].kind_id in self.grammar.lists:
            nodes = nodes[0].named_children
        return [node for node in nodes if node.is_named and not node.is_extra]

    def assign(self, rule: Assign, node: Node, inside: int, steps: Steps) -> None:
        targets, values = selector(rule.target)(node), selector(rule.value)(node)
        if not targets:
            self.span(node.start_byte, node.end_byte, inside, steps)
            return
        if values:
            self.span(values[0].start_byte, values[-1].end_byte, inside, steps)
        for target, value in self.pairs(targets, values):
            first, last = self.extent(target)
            steps.append((WRITE, self.values[first:last], *self.extent(value)))

    def declare(self, rule: Declare, node: Node, inside: int, steps: Steps, end: int | None = None) -> None:
        targets = selector(rule.target)(node)
        values = selector(rule.value)(node) if rule.value else []
        pairs = [(self.grammar.bound(target), value) for target, value in self.pairs(targets, values)]
        names = [name for bound, _ in pairs for name in bound]
        self.around(node.start_byte, end or node.end_byte, names, inside, steps)
        for bound, value in pairs:
            tokens = [token for name in bound for token in self.values[slice(*self.extent([name]))]]
            steps.append((WRITE, tokens, *self.extent(value)))

    def update(self, rule: Update, node: Node, inside: int, steps: Steps) -> None:
        first, last = self.extent([node])
        steps.append((WRITE, self.values[first:last], first, last))

    def branch(self, rule: Branch, node: Node, inside: int, steps: Steps) -> None:
        others = selector(":" + rule.others)(node)
        cuts = [node.start_byte, *[other.start_byte for other in others], node.end_byte]
        branches = [self.span(cuts[i], cuts[i + 1], inside, []) for i in range(len(others) + 1)]
        if not others or others[-1].type != rule.otherwise or others[-1].start_byte == others[-1].end_byte:
            branches.append([])
        # An `else if` chain becomes one flat choice, so its length is not nesting.
        for index, branch in enumerate(branches):
            if index and len(branch) == 1 and branch[0][0] == CHOOSE:
                chain = branches.pop(index)[0][1]
                chain += branches
                branches = chain
                break
        steps.append((CHOOSE, branches))

    def cases(self, rule: Cases, node: Node, inside: int, steps: Steps) -> None:
        cases = selector(rule.cases)(node)
        start, end = node.byte_range
        if cases:
            self.span(start, cases[0].start_byte, inside, steps)
            steps.append((CHOOSE, [[], *[self.span(case.start_byte, case.end_byte, inside, []) for case in cases]]))
            start = cases[-1].end_byte
        self.span(start, end, inside, steps)

    def loop(self, rule: Loop, node: Node, inside: int, steps: Steps) -> None:
        start, end = node.byte_range
        body: Steps = []
        if rule.before and (before := selector(rule.before)(node)):
            self.span(start, before[-1].end_byte, inside, steps)
            start = before[-1].end_byte
        elif rule.needs_before:
            self.span(start, end, inside, steps)
            return
        if rule.each and (header := selector(rule.each.target)(node) + selector(rule.each.value or ".")(node)):
            start = max(part.end_byte for part in header)
            if isinstance(rule.each, Declare):
                self.declare(rule.each, node, inside, body, start)
            elif len(header) > 1:
                self.assign(rule.each, node, inside, body)
        after = selector(rule.after)(node) if rule.after else []
        stop = after[0].start_byte if after else end
        steps.append((REPEAT, self.span(start, stop, inside, body)))
        if after:
            self.span(stop, end, inside, steps)

    def first(self, rule: First, node: Node, inside: int, steps: Steps) -> None:
        parts = selector(rule.parts)(node)
        for part in parts:
            self.span(part.start_byte, part.end_byte, inside, steps)
        self.around(node.start_byte, node.end_byte, parts, inside, steps)


PLANS: dict[type[Rule], Any] = {
    Assign: Planner.assign,
    Declare: Planner.declare,
    Update: Planner.update,
    Branch: Planner.branch,
    Cases: Planner.cases,
    Loop: Planner.loop,
    First: Planner.first,
}


def plan(syntax: Syntax) -> Steps:
    planner = Planner(syntax)
    try:
        return planner.span(0, len(syntax.source), 0, [])
    except RecursionError:
        # Only long `else if` and `a = b = c` chains come here. Calls between Python functions use no C stack.
        with _DEEP:
            limit = sys.getrecursionlimit()
            sys.setrecursionlimit(limit + 4 * MAX_DEPTH)
            try:
                return planner.span(0, len(syntax.source), 0, [])
            finally:
                sys.setrecursionlimit(limit)
