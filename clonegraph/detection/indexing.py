"""Snippets to an index: each distinct text is parsed and encoded once, or taken from an earlier index."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from clonegraph.cli import say
from clonegraph.detection.files import Skipped, Snippet
from clonegraph.detection.index import Index
from clonegraph.detection.snippets import Profile, Scope, key_of, tokenise
from clonegraph.runs import Run

SNIPPETS_AT_ONCE = 4096


def build_index(run: Run, snippets: list[Snippet], scope: Scope, previous: Index | None = None) -> Index:
    """A row for each snippet. One that cannot be judged is not encoded, and has a zero vector."""
    keys = [key_of(snippet) for snippet in snippets]
    rows_of = defaultdict(list)
    for row, key in enumerate(keys):
        rows_of[key].append(row)
    vectors = np.zeros((len(snippets), run.embedder.size), np.float32)
    profiles: dict[bytes, Profile] = {}
    for profile, vector in zip(previous.profiles, previous.vectors, strict=True) if previous else ():
        if profile.key in rows_of and profile.key not in profiles:
            profiles[profile.key], vectors[rows_of[profile.key]] = profile, vector

    # Sorted, so that the order of the input cannot change the batches, and with them a score's last bits.
    new = [snippets[rows_of[key][0]] for key in sorted(rows_of.keys() - profiles.keys())]
    encoded = 0
    for start in range(0, len(new), SNIPPETS_AT_ONCE):
        if len(new) > SNIPPETS_AT_ONCE:
            say(f"Encoding: {start:,} of {len(new):,} snippets done")
        found, vector_of = _encode(run, new[start : start + SNIPPETS_AT_ONCE], scope)
        profiles |= {profile.key: profile for profile in found}
        encoded += len(vector_of)
        for key, vector in vector_of.items():
            vectors[rows_of[key]] = vector
    if previous:
        say(f"New or changed, and so encoded: {encoded:,}")
    return Index(snippets, [profiles[key] for key in keys], vectors, scope, run.fingerprint, Skipped())


def searchable(index: Index, skipped: Skipped) -> Index:
    """The rows that can be judged; the others are added to `skipped`. To save memory, `index` is used up."""
    kept: list[int] = []
    for row, (snippet, profile) in enumerate(zip(index.snippets, index.profiles, strict=True)):
        if reason := _left_out(profile, index.scope):
            skipped[reason].append(str(snippet) if snippet.name else snippet.path)
        else:
            index.vectors[len(kept)] = index.vectors[row]
            kept.append(row)
    snippets, profiles = [index.snippets[row] for row in kept], [index.profiles[row] for row in kept]
    return Index(snippets, profiles, index.vectors[: len(kept)], index.scope, index.model, skipped)


def _encode(run: Run, snippets: Sequence[Snippet], scope: Scope) -> tuple[list[Profile], dict[bytes, np.ndarray]]:
    parsed = run.embedder.parse([each.code for each in snippets], [each.language for each in snippets])
    profiles, rows, own_codes = [], [], []
    for row, text in enumerate(tokenise(snippets, scope.starter, parsed)):
        profiles.append(text.profile())
        if not _left_out(profiles[-1], scope):
            rows.append(row)
            own_codes += [text.own_code()] if scope.starter else []
    if not rows:
        return profiles, {}
    parsed = (
        run.embedder.parse(own_codes, [snippets[row].language for row in rows]) if scope.starter else parsed.take(rows)
    )
    return profiles, {profiles[row].key: vector for row, vector in zip(rows, run.embedder.embed(parsed), strict=True)}


def _left_out(profile: Profile, scope: Scope) -> str | None:
    return profile.problem or (f"under {scope.min_tokens} tokens" if profile.tokens < scope.min_tokens else None)
