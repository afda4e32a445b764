"""How large and how deep a snippet may be. Below these limits, time and memory grow in proportion to size."""

from clonegraph.errors import InputError

MAX_BYTES = 2_000_000
MAX_DEPTH = 100_000  # of the syntax tree; a chain of n operators or of n `else if`s is about n deep
MAX_NESTING = 200  # loops and branches, patterns, or interpolated strings inside one another
MAX_INDENTS = 350  # distinct ones in a Python file; at 384 levels its grammar can overrun a buffer and crash
MAX_HEREDOC_NAMES = 500  # bytes of them opened on one line of Ruby; near 1,024 its grammar can crash likewise

# How many bytes the parser may read. Sound code is read a few times over.
FREE_READING = 10_000_000
READINGS_PER_BYTE = 100

# An exact graph can be quadratic (`a1, ..., an = f(b1, ..., bn)`). Past this budget each token keeps a few sources.
FREE_EDGES = 50_000
EDGES_PER_TOKEN = 8
THINNED_SOURCES = 4


class LimitError(InputError):
    """A snippet past a limit. `cause` is the word that a corpus records for it."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


def too_deep(what: str) -> LimitError:
    return LimitError("too_deep", f"{what} nest deeper than the limit of {MAX_NESTING} levels")
