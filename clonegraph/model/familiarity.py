"""How unlike the training data a snippet is.

To a model trained on contest programs, all library code looks alike. Such code is judged more by its words, and more
strictly, above all when it is short. That depends on the snippet and the run alone.
Stored runs depend on the constants here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from clonegraph.features import ragged
from clonegraph.source.ngrams import Tokens
from clonegraph.source.unused import READS_INPUT

STRICT_THRESHOLD = 0.45  # the similarity that unfamiliar code needs, to reach the run's threshold once it is scaled
FULL_SIZE = 60  # tokens; in fewer, unrelated functions are often alike
UNKNOWN_RANGE = 0.25  # this much more than the usual share of unknown terms is wholly unfamiliar
USUAL = 0.95  # of validation snippets
_IO_WORDS = {word.decode() for word in READS_INPUT}
_IO_WORDS |= {"print", "printf", "println", "puts", "cout", "stdout", "echo", "WriteLine", "Println", "Printf"}


@dataclass(frozen=True)
class Familiarity:
    usual_unknown_share: float = 1.0
    """Of a snippet's terms, those that the lexical model does not know."""
    expects_io: bool = False
    """Whether the run knows only whole programs, which read or print."""
    unfamiliar_scale: float = 1.0
    unfamiliar_word_share: float = 0.4

    @classmethod
    def fit(cls, sources: Sequence[tuple[pa.Table, np.ndarray]], threshold: float) -> "Familiarity":
        """From each source's validation snippets and their shares of unknown terms."""
        usual = max(float(np.quantile(unknown, USUAL)) for _, unknown in sources)
        expects_io = all(_does_io(parsed).mean() >= USUAL for parsed, _ in sources)
        return cls(usual, bool(expects_io), float(np.clip(threshold / STRICT_THRESHOLD, 0.1, 1)))

    def __call__(self, parsed: pa.Table, unknown_shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each snippet's unfamiliarity, from 0 to 1, and the factor on its similarities."""
        unfamiliarity = np.clip((unknown_shares - self.usual_unknown_share) / UNKNOWN_RANGE, 0, 1)
        if self.expects_io:
            unfamiliarity[~_does_io(parsed)] = 1
        size = np.clip(ragged.lengths(parsed["tokens"]), 1, FULL_SIZE) / FULL_SIZE
        return unfamiliarity, 1 + unfamiliarity * (self.unfamiliar_scale * np.sqrt(size) - 1)


def _does_io(parsed: pa.Table) -> np.ndarray:
    tokens = Tokens(parsed)
    is_io = np.array([word in _IO_WORDS for word in tokens.spellings], bool)[tokens.spelling] & ~tokens.is_own_name
    return np.bincount(tokens.snippet[is_io], minlength=len(parsed)) > 0
