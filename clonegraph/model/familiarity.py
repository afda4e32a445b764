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
_IO_WORDS |= {"console", "Console", "putchar", "Print", "print_r"}


@dataclass(frozen=True)
class Familiarity:
    usual_unknown_share: float = 1.0
    """Of a snippet's terms, those that the lexical model does not know."""
    expects_io: bool = False
    """Whether the run knows only whole programs, which read or print."""
    unfamiliar_scale: float = 1.0
    unfamiliar_word_share: float = 0.4
    typical_unknown_share: float = 1.0
    """As `usual_unknown_share`, but of the median source and not the most varied. Past it, words count for more."""
    function_scale: float = 1.0
    """For code that neither reads nor prints, if the threshold was also fitted on whole programs, which need less."""

    @classmethod
    def fit(cls, sources: Sequence[tuple[pa.Table, np.ndarray]], threshold: float) -> "Familiarity":
        """From each source's validation snippets and their shares of unknown terms."""
        usual = [float(np.quantile(unknown, USUAL)) for _, unknown in sources]
        of_programs = [_does_io(parsed).mean() >= USUAL for parsed, _ in sources]
        scale = float(np.clip(threshold / STRICT_THRESHOLD, 0.1, 1))
        return cls(
            max(usual),
            all(of_programs),
            scale,
            typical_unknown_share=float(np.median(usual)),
            function_scale=scale if any(of_programs) else 1.0,
        )

    def __call__(self, parsed: pa.Table, unknown_shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each snippet leans on its words, from 0 to 1, and the factor on its similarities."""
        tells_functions_apart = self.expects_io or self.function_scale < 1  # which takes a pass over the tokens
        is_function = ~_does_io(parsed) if tells_functions_apart else np.zeros(len(parsed), bool)
        unfamiliarity, leaning = (
            np.maximum(np.clip((unknown_shares - usual) / UNKNOWN_RANGE, 0, 1), is_function * self.expects_io)
            for usual in (self.usual_unknown_share, min(self.usual_unknown_share, self.typical_unknown_share))
        )
        size = np.clip(ragged.lengths(parsed["tokens"]), 1, FULL_SIZE) / FULL_SIZE
        familiar = np.where(is_function, self.function_scale, 1)
        return leaning, familiar + unfamiliarity * (self.unfamiliar_scale * np.sqrt(size) - familiar)


def are_functions(vectors: np.ndarray, familiarity: Familiarity) -> bool:
    """Whether most of these vectors were shortened as those of functions are."""
    squared_lengths = np.square(vectors, dtype=np.float32).sum(1)
    return familiarity.function_scale < 1 and np.median(squared_lengths) < (1 + familiarity.function_scale) / 2


def _does_io(parsed: pa.Table) -> np.ndarray:
    tokens = Tokens(parsed)
    is_io = np.array([word in _IO_WORDS for word in tokens.spellings], bool)[tokens.spelling] & ~tokens.is_own_name
    return np.bincount(tokens.snippet[is_io], minlength=len(parsed)) > 0
