"""Data flow: run a snippet's steps with a map from each name to the tokens that last defined it."""

from collections.abc import Sequence

from clonegraph.source.limits import EDGES_PER_TOKEN, FREE_EDGES, MAX_NESTING, THINNED_SOURCES, too_deep
from clonegraph.source.plan import CHOOSE, READ, WRITE, Steps
from clonegraph.source.syntax import Syntax

Sources = Sequence[int]  # sorted tokens; shared by all who read them, so never changed in place
Definitions = dict[bytes, Sources]  # () is the same as absent

SHORT = 32  # lists up to this long cost no more than a constant for each token


class _OverBudgetError(Exception):
    pass


class _Flow:
    def __init__(self, syntax: Syntax, thinned: bool) -> None:
        self.texts, self.values, self.literals = syntax.texts, syntax.values, syntax.literals
        self.thinned = thinned
        self.budget = FREE_EDGES + EDGES_PER_TOKEN * syntax.count
        self.spent = 0
        self.sources: list[Sources] = [()] * syntax.count
        self.state: Definitions = {}

    def run(self, steps: Steps, undo: Definitions, again: bool, nesting: int) -> None:
        """`undo` gets what each changed name was before, so a branch costs what it changes, not the whole map."""
        if nesting > MAX_NESTING:
            raise too_deep("loops and branches")
        texts, state, sources, literals = self.texts, self.state, self.sources, self.literals
        for step in steps:
            action = step[0]
            if action == READ:
                for token in step[1]:
                    name = texts[token]
                    if name in state and (found := state[name]):
                        earlier = sources[token]
                        sources[token] = self.unite(earlier, found) if earlier and earlier != found else found
                    elif token not in literals:
                        if name not in undo:
                            undo[name] = ()
                        state[name] = (token,)
            elif action == WRITE:
                _, targets, first, last = step
                if not again:
                    if self.thinned:
                        last = min(last, first + THINNED_SOURCES)
                    elif last - first > SHORT:
                        self.spend(last - first)
                    found = self.values[first:last]
                    for token in targets:
                        sources[token] = found
                for token in targets:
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
        outcomes: dict[bytes, list[Sources]] = {}
        for branch in branches:
            if branch:
                changed: Definitions = {}
                self.run(branch, changed, again, nesting)
                for name, before in changed.items():
                    if name in outcomes:
                        outcomes[name].append(state[name])
                    else:
                        outcomes[name] = [state[name]]
                    state[name] = before
        for name, results in outcomes.items():
            before = state[name]
            if name not in undo:
                undo[name] = before
            if before and len(results) < len(branches):
                results.append(before)
            state[name] = self.unite(*results) if len(results) > 1 else results[0]

    def unite(self, first: Sources, *others: Sources) -> Sources:
        united = tuple(sorted(set(first).union(*others)))
        if self.thinned:
            return united[-THINNED_SOURCES:]
        if len(united) > SHORT:
            self.spend(len(united))
        return united

    def spend(self, amount: int) -> None:
        self.spent += amount
        if self.spent > 4 * self.budget:
            raise _OverBudgetError


def data_flow(syntax: Syntax, steps: Steps) -> tuple[list[Sources], bool]:
    """Each token's sources, and whether they had to be thinned for the graph to stay in proportion to the code."""
    flow = _Flow(syntax, thinned=False)
    try:
        flow.run(steps, {}, False, 0)
        if sum(map(len, filter(None, flow.sources))) <= flow.budget:
            return flow.sources, False
    except _OverBudgetError:
        pass
    flow = _Flow(syntax, thinned=True)
    flow.run(steps, {}, False, 0)
    return flow.sources, True
