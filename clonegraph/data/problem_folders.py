"""Which folder of a path is the problem. CONTEST/PROBLEM/n.py and PROBLEM/STUDENT/n.py differ only in their code."""

from collections import Counter

import numpy as np

from clonegraph.config import Config
from clonegraph.data.sources import is_language
from clonegraph.errors import InputError

RELATED = 1.3  # two problems of one contest are about as alike as any two; solutions to one, 1.6 times that or more
SAMPLED_FOLDERS, SAMPLED_FILES = 200, 8


def name_problems(folders: list[list[str]], codes: list[str], config: Config) -> list[str]:
    """Each file's problem, given its folders from the first that can be one."""
    level = 1
    while names := {path[level] for path in folders if len(path) > level}:
        if all(map(is_language, names)):
            folders = [path[:level] + path[level + 1 :] for path in folders]
        else:
            level += 1

    def named(depth: int) -> list[str]:
        return ["/".join(path[:depth]) for path in folders]

    if config.group_column in ("1", "2", "3", "4"):
        return named(int(config.group_column))
    depth = 1
    while True:
        within, siblings, strangers = _likeness(named(depth), named(depth + 1), codes)
        if within - siblings <= max(siblings - strangers, 0):  # the sub-folders divide nothing
            return named(depth)
        if siblings > RELATED * strangers:
            deepest = max(folders, key=len)
            raise InputError(
                f"{config.dataset_name}: a problem could be a folder such as {'/'.join(deepest[:depth])} or such as "
                f"{'/'.join(deepest[: depth + 1])}; give --group_column {depth} or --group_column {depth + 1}"
            )
        depth += 1


def _likeness(outer: list[str], inner: list[str], codes: list[str]) -> np.ndarray:
    """The mean cosine of two files of one inner folder, of two inner folders of one outer, and of two outer folders."""
    if len(set(outer)) < 2 or len(set(inner)) == len(set(outer)) or len(set(inner)) * 1.5 > len(inner):
        return np.zeros(3)
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import TfidfVectorizer

    divided = Counter(dict(zip(inner, outer, strict=True)).values()).most_common(SAMPLED_FOLDERS)
    chosen, taken = dict(divided), Counter[str]()
    sample = []
    for number, name in enumerate(inner):
        taken[name] += 1
        if outer[number] in chosen and taken[name] <= SAMPLED_FILES:
            sample.append(number)
    words = TfidfVectorizer(token_pattern=r"\w+|\S", ngram_range=(1, 2), binary=True)
    vectors = words.fit_transform([codes[number] or "-" for number in sample])

    totals = []  # the sum of cosines, and the number of pairs: within inner folders, outer folders and the whole
    for names in (inner, outer, [""] * len(inner)):
        folder = np.unique([names[number] for number in sample], return_inverse=True)[1]
        sums = csr_array((np.ones(len(sample)), (folder, np.arange(len(sample))))) @ vectors
        totals.append(np.array([sums.power(2).sum(), (np.bincount(folder) ** 2).sum()]) - len(sample))
    cosines, pairs = np.diff(totals, axis=0, prepend=0).T
    return np.asarray(cosines / pairs.clip(min=1))
