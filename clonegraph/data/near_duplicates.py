"""Programs that are nearly the same across splits, found by MinHash. They are reported, not removed."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rensa import RMinHash

from clonegraph.data.arrow import numbers
from clonegraph.data.leakage import EXAMPLES
from clonegraph.data.pool import Part
from clonegraph.source.ngrams import Tokens, mix, ngrams

SHINGLE_TOKENS = 5
BANDS, BAND_ROWS = 16, 4  # two programs at the threshold share a band with probability 0.9998
THRESHOLD = 0.8
BLOCK_SNIPPETS = 4096


def find_near_duplicates(splits: dict[str, Part], snippets: pa.Table, parsed: pa.Table) -> dict[str, Any]:
    """For each later split, the snippets whose token 5-grams, names aside, mostly match one of an earlier split."""
    report: dict[str, Any] = {"threshold": THRESHOLD}
    if len(splits) < 2:
        return report
    signatures = np.concatenate(
        [_signatures(parsed.slice(start, BLOCK_SNIPPETS)) for start in range(0, len(parsed), BLOCK_SNIPPETS)]
    )
    long_enough = numbers(pc.list_value_length(parsed["tokens"])) >= SHINGLE_TOKENS
    earlier = np.empty(0, np.int32)
    for name, part in splits.items():
        members = part.snippets[long_enough[part.snippets]]
        if len(earlier):
            nearest, similarity = _nearest(signatures, members, earlier)
            found = np.argsort(-similarity, kind="stable")[: np.count_nonzero(similarity >= THRESHOLD)]
            ids = snippets["id"]
            examples = [
                {"id": ids[members[i]].as_py(), "near": ids[nearest[i]].as_py(), "similarity": round(similarity[i], 2)}
                for i in found[:EXAMPLES]
            ]
            report[name] = {"snippets": len(found), "examples": examples}
        earlier = np.concatenate([earlier, members])
    return report


def _signatures(parsed: pa.Table) -> np.ndarray:
    tokens = Tokens(parsed)
    ((_, shingles),) = ngrams(tokens.hashes(mask_names=True), tokens.snippet, [SHINGLE_TOKENS])
    offsets = np.append(0, np.cumsum(np.maximum(tokens.counts - SHINGLE_TOKENS + 1, 0))).astype(np.uint64)
    matrix = RMinHash.digest_matrix_from_flat_token_hashes(shingles, offsets, BANDS * BAND_ROWS, 0)
    return np.array(matrix.to_rows(), np.uint32)


def _nearest(signatures: np.ndarray, queries: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each query's best candidate and their estimated Jaccard similarity. One candidate a band keeps it linear."""
    nearest, similarity = np.zeros(len(queries), np.int32), np.zeros(len(queries))
    for band in np.split(signatures, BANDS, axis=1):
        buckets = np.zeros(len(band), np.uint64)
        for row in band.T:
            buckets = mix(buckets, row)
        ordered = known[np.argsort(buckets[known], kind="stable")]
        candidates = ordered[np.searchsorted(buckets[ordered], buckets[queries]).clip(max=len(known) - 1)]
        agreement = (signatures[queries] == signatures[candidates]).mean(axis=1)
        better = agreement > similarity
        nearest[better], similarity[better] = candidates[better], agreement[better]
    return nearest, similarity
