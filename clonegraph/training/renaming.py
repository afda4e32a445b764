"""Rename a snippet's own variables as it is drawn for training, so that the model leans less on names."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clonegraph.features import ragged

RENAMED_SHARE = 0.5  # of a snippet's variables
MOST_DONORS = 5000  # snippets whose names are borrowed


def _variables(parsed: pa.Table) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
    """All tokens; the places of the variables' tokens; each variable's first place; and each place's variable."""
    numbers = ragged.flat(parsed["variables"])
    places = np.flatnonzero(numbers)
    keys = ragged.owners(ragged.lengths(parsed["tokens"]))[places] << 32 | numbers[places]
    _, first, variable = np.unique(keys, return_index=True, return_inverse=True)
    return pc.list_flatten(parsed["tokens"]).combine_chunks(), places, places[first], variable


class Renamer:
    """New names come from the training snippets, as often as those use them."""

    def __init__(self, parsed: pa.Table, training_snippets: np.ndarray) -> None:
        tokens, _, firsts, _ = _variables(parsed.take(training_snippets[:: len(training_snippets) // MOST_DONORS + 1]))
        self.names = tokens.take(firsts) if len(firsts) else pa.array(["x"])

    def __call__(self, parsed: pa.Table, rng: np.random.Generator) -> pa.Table:
        """Every use of a variable changes with it, and the data flow stays as it is."""
        tokens, places, firsts, variable = _variables(parsed)
        names = self.names.take(rng.integers(len(self.names), size=len(firsts)))
        choice = np.where(rng.random(len(firsts)) < RENAMED_SHARE, len(tokens) + np.arange(len(firsts)), firsts)
        source = np.arange(len(tokens))
        source[places] = choice[variable]
        renamed = ragged.nest(pa.concat_arrays([tokens, names]).take(source), ragged.lengths(parsed["tokens"]))
        return parsed.set_column(parsed.column_names.index("tokens"), "tokens", renamed)
