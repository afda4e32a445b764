"""How large and how deep a snippet may be. Below these limits, time and memory grow in proportion to size."""

from clonegraph.errors import InputError

MAX_BYTES = 4_000_000
MAX_DEPTH = 100_000  # of the syntax tree; a chain of n operators or of n `else if`s is about n deep
MAX_NESTING = 200  # loops and branches inside one another

# An exact graph can be quadratic (`a1, ..., an = f(b1, ..., bn)`). Past this budget each token keeps a few sources.
FREE_EDGES = 50_000
EDGES_PER_TOKEN = 8
THINNED_SOURCES = 4


class LimitError(InputError):
    """A snippet past a limit. `cause` is the word that a corpus records for it."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause
