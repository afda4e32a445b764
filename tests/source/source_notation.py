from collections import Counter
from itertools import groupby

from clonegraph.source.analysis import analyse, parse
from clonegraph.source.functions import cut_functions


def find_functions(code, language):
    return [cut.function for cut in cut_functions(parse(code, language, walk=False))]


def flow(code, language):
    """The graph as `x2 <- x y`, where a token's later appearances are numbered: `x`, `x2`, and for literals `1#2`."""
    analysis = analyse(code, language)
    seen, labels = Counter(), []
    for token in analysis.tokens:
        seen[token] += 1
        labels.append(token if seen[token] == 1 else f"{token}{'#' * token[-1].isdigit()}{seen[token]}")
    return "; ".join(
        f"{labels[to]} <- {' '.join(labels[source] for _, source in edges)}"
        for to, edges in groupby(analysis.edges, key=lambda edge: edge[0])
    )
