"""Turn the constructs that a table names into steps in evaluation order, which flow.py then runs."""

import sys
import threading
from bisect import bisect_left
from collections.abc import Iterator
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
        for places in (self.offsets, self.node_starts):
            places.append(len(syntax.source) + 1)  # so that there is always a next one
        self.reached = 0  # the end of the construct planned last

    def span(self, start: int, end: int, inside: int, steps: Steps) -> Steps:
        """Add the steps of a byte range. Constructs before index `inside` enclose it, or are over."""
        offsets, node_starts = self.offsets, self.node_starts
        position = bisect_left(offsets, start)
        # Constructs mostly follow one another, so the next is seldom searched for.
        index = inside if node_starts[inside] >= start else bisect_left(node_starts, start, inside)
        while node_starts[index] < end:
            node = self.nodes[index]
            first = position
            if offsets[position] < node_starts[index]:
                first = bisect_left(offsets, node_starts[index], position)
                steps.append((READ, self.values[position:first]))
            rule = self.grammar.flow[node.kind_id]
            index += 1
            PLANS[type(rule)](self, rule, node, index, steps)
            stop = self.reached = node.end_byte
            position = bisect_left(offsets, stop, first)
            if node_starts[index] < stop:
                index = bisect_left(node_starts, stop, index)
        if offsets[position] < end:
            steps.append((READ, self.values[position : bisect_left(offsets, end, position)]))
        return steps

    def around(self, start: int, end: int, holes: list[Node], inside: int, steps: Steps) -> None:
        for hole in holes:
            self.reached = start
            self.span(start, hole.start_byte, inside, steps)
            start = max(hole.end_byte, self.reached)  # a construct that holds the hole must not be planned twice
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
        # Half of all constructs are plain assignments, so `extent` and `span` are written out for them.
        offsets, first, last = self.offsets, 0, 0
        if values:
            start, end = values[0].start_byte, values[-1].end_byte
            first, last = bisect_left(offsets, start), bisect_left(offsets, end)
            if self.node_starts[inside] < end:
                self.span(start, end, inside, steps)
            else:
                steps.append((READ, self.values[first:last]))
            if len(values) > 1 or values[0].kind_id in self.grammar.lists:
                for target, value in self.pairs(targets, values):
                    steps.append((WRITE, self.values[slice(*self.extent(target))], *self.extent(value)))
                return
        written = self.values[bisect_left(offsets, targets[0].start_byte) : bisect_left(offsets, targets[-1].end_byte)]
        steps.append((WRITE, written, first, last))

    def declare(self, rule: Declare, node: Node, inside: int, steps: Steps, end: int | None = None) -> None:
        targets = selector(rule.target)(node)
        values = selector(rule.value)(node) if rule.value else []
        pairs = [(self.grammar.bound(target), value) for target, value in self.pairs(targets, values)]
        names = [name for bound, _ in pairs for name in bound]
        writes = [self.write(bound, value) for bound, value in pairs]
        if not values:
            steps += writes  # `int n, a[n];`
        self.around(node.start_byte, end or node.end_byte, names, inside, steps)
        if values:
            steps += writes

    def write(self, names: list[Node], value: list[Node]) -> tuple[Any, ...]:
        return (
            WRITE,
            [token for name in names for token in self.values[slice(*self.extent([name]))]],
            *self.extent(value),
        )

    def update(self, rule: Update, node: Node, inside: int, steps: Steps) -> None:
        if selector(rule.when)(node):
            first, last = self.extent([node])
            steps.append((WRITE, self.values[first:last], first, last))
        else:
            self.span(node.start_byte, node.end_byte, inside, steps)

    def branch(self, rule: Branch, node: Node, inside: int, steps: Steps) -> None:
        others = selector(rule.others)(node)
        cuts = [self.lead(rule.before, node, inside, steps), *[other.start_byte for other in others], node.end_byte]
        branches = [self.span(cuts[i], cuts[i + 1], inside, []) for i in range(len(others) + 1)]
        if not others or others[-1].type not in rule.otherwise.split():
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
        if not cases:
            self.span(start, end, inside, steps)
            return
        subject = selector(rule.subject)(node) if rule.subject else []
        self.span(start, cases[0].start_byte, inside, steps)
        rest = self.span(cases[-1].end_byte, end, inside, [])
        if subject and subject[0].start_byte > cases[0].start_byte:
            steps += rest
            rest = []
        branches: list[Steps] = [] if rule.default and selector(rule.default)(node) else [[]]
        for case in cases:
            names = self.grammar.bound(selector(rule.captures)(case)) if rule.captures else []
            branch: Steps = [self.write(names, subject)] if names else []
            self.around(case.start_byte, case.end_byte, names, inside, branch)
            branches.append([(REPEAT, branch)] if rule.repeats else branch)
        steps += [(CHOOSE, branches), *rest]

    def lead(self, before: str | None, node: Node, inside: int, steps: Steps) -> int:
        """Plan the part of a node that ends with `before`, and say where the rest begins."""
        parts = selector(before)(node) if before else None
        if not parts:
            return node.start_byte
        self.span(node.start_byte, parts[-1].end_byte, inside, steps)
        return parts[-1].end_byte

    def loop(self, rule: Loop, node: Node, inside: int, steps: Steps) -> None:
        start, end = self.lead(rule.before, node, inside, steps), node.end_byte
        body: Steps = []
        if rule.needs_before and start == node.start_byte:
            self.span(start, end, inside, steps)
            return
        if rule.each and rule.each.value:
            targets, values = selector(rule.each.target)(node), selector(rule.each.value)(node)
            if targets and values:
                start = max(targets[-1].end_byte, values[-1].end_byte)
                if isinstance(rule.each, Declare):
                    self.declare(rule.each, node, inside, body, start)
                else:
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


def writes(steps: Steps) -> Iterator[tuple[Any, ...]]:
    """Every WRITE step, however deep. One with no right side at all has the sources 0 to 0."""
    pending = [steps]
    while pending:
        for step in pending.pop():
            if step[0] == WRITE:
                yield step
            elif step[0] == CHOOSE:
                pending += step[1]
            elif step[0] == REPEAT:
                pending.append(step[1])
