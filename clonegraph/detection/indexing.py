"""Files to an index, vectors for it, and an earlier index brought up to date."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from clonegraph.cli import say
from clonegraph.detection.files import Skipped, Snippet, Sources
from clonegraph.detection.index import Index
from clonegraph.detection.snippets import Scope, Text, key_of, read_texts
from clonegraph.detection.substance import EMPTY
from clonegraph.storage import digest

if TYPE_CHECKING:
    from clonegraph.runs import Run

SNIPPETS_AT_ONCE = 4096
ANNOUNCED_TOKENS = 30_000
HALF_PRECISION_FROM = 200_000  # rows; it halves the memory, and moves a similarity by about 0.00002


def build_index(sources: Sources, scope: Scope) -> Index:
    """The snippets that can be judged, without vectors. The others are added to what was skipped."""
    texts, skipped, unread, partly_read = [], sources.skipped, dict(sources.unread), dict(sources.partly_read)
    for text in read_texts(sources.files, scope, skipped):
        snippet, profile = text
        if reason := profile.problem or (profile.tokens < scope.min_tokens and f"under {scope.min_tokens} tokens"):
            skipped[reason].append(str(snippet) if snippet.name else snippet.path)
            if snippet.submission:
                unread.setdefault(snippet.submission, reason)
                if not len(profile.words) and reason != EMPTY:  # past one of the parser's limits
                    partly_read.setdefault(snippet.submission, f"{reason} ({snippet.path})")
        else:
            texts.append(text)
    for text in texts:
        unread.pop(text.snippet.submission, None)
    snippets, profiles = [text.snippet for text in texts], [text.profile for text in texts]
    vectors = np.empty((len(texts), 0), np.float32)
    return Index(snippets, profiles, vectors, scope, "", skipped, sources.guessed, unread, partly_read)


def with_vectors(index: Index, run: Run, previous: Index | None = None) -> Index:
    """`previous` lends the vectors of the texts that it has too."""
    known = dict(zip(map(key_of, previous.snippets), previous.vectors, strict=True)) if previous else {}
    vectors = encode(run, list(map(index.text, range(len(index)))), known)
    return replace(index, vectors=vectors, model=run.fingerprint)


def encode(run: Run, texts: Sequence[Text], known: dict[bytes, np.ndarray] | None = None) -> np.ndarray:
    """A vector for each text. Each distinct one is encoded once; one that cannot be judged gets zeros."""
    rows_of = defaultdict(list)
    for row, text in enumerate(texts):
        if not text.profile.problem:
            rows_of[key_of(text.snippet)].append(row)
    vectors = np.zeros((len(texts), run.embedder.size), np.float16 if len(texts) > HALF_PRECISION_FROM else np.float32)
    known = known or {}
    for key in rows_of.keys() & known.keys():
        vectors[rows_of[key]] = known[key]

    # Sorted, so that the order of the input cannot change the batches, and with them a score's last bits.
    new = [rows_of[key] for key in sorted(rows_of.keys() - known.keys())]
    if known:
        say(f"New or changed, and so encoded: {len(new):,}")
    size = sum(len(texts[rows[0]].profile.words) for rows in new)
    for start in range(0, len(new), SNIPPETS_AT_ONCE):
        if size > ANNOUNCED_TOKENS:
            say(f"Encoding {size:,} tokens: {start:,} of {len(new):,} snippets done")
        batch = [texts[rows[0]] for rows in new[start : start + SNIPPETS_AT_ONCE]]
        parsed = run.embedder.parse([text.own_code() for text in batch], [text.snippet.language for text in batch])
        for rows, vector in zip(new[start : start + SNIPPETS_AT_ONCE], run.embedder.embed(parsed), strict=True):
            vectors[rows] = vector
    return vectors


def updated(previous: Index, fresh: Index, places: Sequence[Path]) -> Index:
    """`fresh`, which was read from `places`, after all that `previous` holds from elsewhere. It has no vectors yet."""
    folders = [place.resolve() for place in places]
    unmoved = {(each.path, each.name, each.code) for each in fresh.snippets}  # as in another checkout
    replaced = {
        file.origin
        for file in {each.origin: each for each in previous.snippets}.values()
        if any(_lies_in(file, folder) for folder in folders)
    }
    kept = [
        row
        for row, each in enumerate(previous.snippets)
        if each.origin not in replaced and (each.path, each.name, each.code) not in unmoved
    ]
    if not kept:
        return fresh
    say(f"Kept from other places: {len(kept):,}")
    read = {each.submission for each in fresh.snippets}
    return replace(
        fresh,
        snippets=[previous.snippets[row] for row in kept] + fresh.snippets,
        profiles=[previous.profiles[row] for row in kept] + fresh.profiles,
        vectors=np.empty((len(kept) + len(fresh), 0), np.float32),
        skipped=Skipped.joined(previous.skipped, fresh.skipped),
        guessed=list(dict.fromkeys(previous.guessed + fresh.guessed)),
        unread={name: why for name, why in previous.unread.items() if name not in read} | fresh.unread,
        partly_read={name: why for name, why in previous.partly_read.items() if name not in read} | fresh.partly_read,
    )


def _lies_in(file: Snippet, place: Path) -> bool:
    """An index keeps only a hash of each absolute path, so try each end of the path that it shows."""
    parts = PurePosixPath(file.path).parts
    return any(
        digest(place.joinpath(*parts[start:]).as_posix()) == file.origin
        for start in range(len(parts), -1, -1)
        if parts[start : start + 1] != ("/",)
    )
