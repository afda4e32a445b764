"""Data flow: run a snippet's steps with a map from each name to the tokens that last defined it."""

from clonegraph.source.limits import (
    EDGES_PER_TOKEN,
    FREE_EDGES,
    MAX_DEFINITIONS,
    MAX_NESTING,
    THINNED_SOURCES,
    LimitError,
)
from clonegraph.source.plan import CHOOSE, READ, WRITE, Steps
from clonegraph.source.syntax import Syntax

SHIFT = 32  # an edge is the one integer `to << SHIFT | from`, which is quick to deduplicate and sort
Definitions = dict[bytes, tuple[int, ...]]


class _OverBudgetError(Exception):
    pass


class _Flow:
    def __init__(self, syntax: Syntax, thinned: bool) -> None:
        self.texts, self.values, self.literals = syntax.texts, syntax.values, syntax.literals
        self.thinned = thinned
        self.budget = float("inf") if thinned else FREE_EDGES + EDGES_PER_TOKEN * syntax.count
        self.edges: set[int] = set()
        self.state: Definitions = {}  # () is the same as absent

    def run(self, steps: Steps, undo: Definitions, again: bool, nesting: int) -> None:
        """`undo` gets what each changed name was before, so a branch costs what it changes, not the whole map."""
        if nesting > MAX_NESTING:
            raise LimitError("too_deep", f"loops and branches nest deeper than the limit of {MAX_NESTING} levels")
        texts, state, edges, budget = self.texts, self.state, self.edges, self.budget
        for step in steps:
            action = step[0]
            if action == READ:
                for token in step[1]:
                    name = texts[token]
                    sources = state.get(name)
                    if sources:
                        to = token << SHIFT
                        for source in sources:
                            edges.add(to | source)
                        if len(sources) > EDGES_PER_TOKEN and len(edges) > budget:
                            raise _OverBudgetError
                    elif token not in self.literals:
                        undo.setdefault(name, ())
                        state[name] = (token,)
            elif action == WRITE:
                _, targets, first, last = step
                if len(edges) + len(targets) * (last - first) > budget:
                    raise _OverBudgetError
                origins = self.values[first : min(last, first + THINNED_SOURCES) if self.thinned else last]
                for token in targets:
                    to = token << SHIFT
                    for source in origins:
                        edges.add(to | source)
                    name = texts[token]
                    if name not in undo:
                        undo[name] = state.get(name, ())
                    state[name] = (token,)
            elif action == CHOOSE:
                self.choose(step[1], undo, again, nesting + 1)
            else:
                self.run(step[1], undo, again, nesting + 1)
                # A second pass leaves the map as the first did, and only adds the edges that go round the loop. An
                # inner loop found those in the outer one's first pass: repeating it again would be exponential.
                if not again:
                    self.run(step[1], undo, True, nesting + 1)

    def choose(self, branches: list[Steps], undo: Definitions, again: bool, nesting: int) -> None:
        state = self.state
        outcomes: dict[bytes, list[tuple[int, ...]]] = {}
        for branch in branches:
            if branch:
                changed: Definitions = {}
                self.run(branch, changed, again, nesting)
                for name in changed:
                    outcomes.setdefault(name, []).append(state[name])
                state.update(changed)
        for name, results in outcomes.items():
            before = state[name]
            undo.setdefault(name, before)
            merged = set(before if len(results) < len(branches) else ()).union(*results)
            if self.thinned:
                state[name] = tuple(sorted(merged)[-THINNED_SOURCES:])
                continue
            state[name] = tuple(merged)
            if len(merged) > MAX_DEFINITIONS:
                raise _OverBudgetError


def data_flow(syntax: Syntax, steps: Steps) -> tuple[list[int], bool]:
    """The sorted edges, and whether the graph had to be thinned to stay in proportion to the code."""
    try:
        flow = _Flow(syntax, thinned=False)
        flow.run(steps, {}, False, 0)
    except _OverBudgetError:
        flow = _Flow(syntax, thinned=True)
        flow.run(steps, {}, False, 0)
    return sorted(flow.edges), flow.thinned
