"""Give a snippet's own names new ones, for augmentation and for the check of robustness."""

import re
from itertools import chain, count, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clonegraph.source.ngrams import Tokens

MOST_DONORS = 5000  # snippets whose names are borrowed
MOST_DRAWS = 8  # for one variable, before its name is numbered instead
SIGILS = "$@#"
INTERPOLATED = re.compile(r"""(?=.*?["'`]).*?[{$]""", re.DOTALL)


class Renamer:
    """New names are borrowed from the donors, a parsed table, as often as those use them."""

    def __init__(self, donors: pa.Table) -> None:
        donors = donors.select(["tokens", "variables"]).take(np.arange(0, len(donors), len(donors) // MOST_DONORS + 1))
        tokens = Tokens(donors)
        spellings = tokens.spelling[_variables(donors, tokens)[1]].tolist()
        self.names = [name for each in spellings if (name := tokens.spellings[each].lstrip(SIGILS))] or ["x"]

    def __call__(self, parsed: pa.Table, rng: np.random.Generator, share: float = 1.0) -> pa.Table:
        """Rename about `share` of each snippet's variables. Names that differed still differ, so meaning is kept."""
        tokens = Tokens(parsed)
        places, firsts, variable = _variables(parsed, tokens)
        names = [tokens.spellings[each] for each in tokens.spelling[firsts].tolist()]
        owners = tokens.snippet[firsts].tolist()

        # A string is one token, so a name that is used inside one has to stay.
        taken = _interpolated_words(tokens)
        is_chosen = rng.random(len(firsts)) < share
        is_chosen &= np.array([key not in taken for key in zip(owners, names, strict=True)], bool)
        stays = np.ones(len(tokens.spelling), bool)
        stays[places[is_chosen[variable]]] = False
        stays &= np.array([bool(re.search(r"\w", word)) for word in tokens.spellings], bool)[tokens.spelling]
        kept = map(tokens.spellings.__getitem__, tokens.spelling[stays].tolist())
        taken.update(zip(tokens.snippet[stays].tolist(), kept, strict=True))

        draws = chain.from_iterable(rng.integers(len(self.names), size=len(firsts) + 1).tolist() for _ in count())
        for index in np.flatnonzero(is_chosen).tolist():
            old, owner = names[index], owners[index]
            sigil = old[: len(old) - len(old.lstrip(SIGILS))]  # it carries meaning in PHP and Ruby
            drawn = (sigil + self.names[draw] for draw in islice(draws, MOST_DRAWS))
            numbered = (f"{sigil}v{number}" for number in count(len(taken)))
            names[index] = next(name for name in chain(drawn, numbered) if (owner, name) not in taken)
            taken.add((owner, names[index]))

        spelling = tokens.spelling.copy()
        spelling[places] = np.where(is_chosen[variable], len(tokens.spellings) + variable, spelling[places])
        bounds = pa.array(np.append(0, tokens.counts.cumsum()), pa.int32())
        renamed = pa.ListArray.from_arrays(bounds, pa.array(tokens.spellings + names, pa.string()).take(spelling))
        return parsed.set_column(parsed.column_names.index("tokens"), "tokens", renamed)


def _variables(parsed: pa.Table, tokens: Tokens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places of the variables' tokens; each variable's first place; and each place's variable."""
    places = np.flatnonzero(tokens.is_own_name)
    numbers = pc.list_flatten(parsed["variables"]).to_numpy()[places]
    keys = tokens.snippet[places].astype(np.int64) << 32 | numbers
    _, first, variable = np.unique(keys, return_index=True, return_inverse=True)
    return places, places[first], variable


def _interpolated_words(tokens: Tokens) -> set[tuple[int, str]]:
    strings = [index for index, text in enumerate(tokens.spellings) if INTERPOLATED.match(text)]
    return {
        (int(tokens.snippet[place]), spelled)
        for place in np.flatnonzero(np.isin(tokens.spelling, strings))
        for word in re.findall(rf"[{SIGILS}]*\w+", tokens.spellings[tokens.spelling[place]])
        for spelled in (word, word.lstrip(SIGILS), "$" + word)
    }
