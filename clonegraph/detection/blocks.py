"""Pasted blocks: long stretches of tokens that two snippets share, or that one holds twice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clonegraph.detection.snippets import SPELLINGS, Stream, Text, runs

SEED = 12  # tokens in a row that must be equal
GAP = 30  # the longest edit between two such runs of one block
ORIGINALS = 4  # how many of a seed's first places are tried as its source
SUCCESSORS = 16
VARIETY = 0.4  # distinct shared runs for each token: a long list of like statements is no paste


class Stretch(NamedTuple):
    """Of the words that count in one row."""

    row: int
    start: int
    end: int


def find_blocks(texts: Sequence[Text], sources_from: int, least: int) -> Iterator[tuple[Stretch, Stretch]]:
    """Each paste of `least` tokens or more, with its source, the longest first.

    With `sources_from` 0 a source is anything earlier. Else it is in the rows from there on, and pastes are before it.
    """
    stream = Stream.of([text.profile for text in texts])
    spelled = [spell(stream.words) for spell in SPELLINGS]
    seeds = np.concatenate([_seeds(hashes, stream, sources_from) for hashes in spelled])
    for start, end, source_start, source_end in _chains(seeds, stream.snippet, least).tolist():
        if source_start < start < source_end:  # pasted right after its source, so the chain runs on into the paste
            end, source_end = end - (source_end - start), start
            if min(end - start, source_end - source_start) < least:
                continue
        shared = max(
            len(
                np.intersect1d(
                    runs(hashes[start:end], SEED // 2)[1], runs(hashes[source_start:source_end], SEED // 2)[1]
                )
            )
            for hashes in spelled
        )
        if shared >= max(VARIETY * (end - start), 0.6 * least):
            yield _stretch(stream, start, end), _stretch(stream, source_start, source_end)


def cut(text: Text, stretch: Stretch) -> Text:
    """The whole lines that hold `stretch`, as a snippet."""
    snippet, profile, source = text.snippet, text.profile, text.source
    first, last = np.flatnonzero(profile.counted)[[stretch.start, stretch.end - 1]].tolist()
    begins, ends = int(profile.spans[first, 0]), int(profile.spans[last, 1])
    # A minified file is one line, which must not be copied for every block.
    start = source.rfind(b"\n", max(begins - 200, 0), begins) + 1 or (begins if begins > 200 else 0)
    end = source.find(b"\n", ends, ends + 200)
    code = source[start : ends if end < 0 else end].decode(errors="replace")
    words, spans = profile.words[first : last + 1], profile.spans[first : last + 1] - start
    return Text(
        replace(snippet, code=code, first_line=snippet.first_line + source.count(b"\n", 0, start)),
        replace(profile, tokens=stretch.end - stretch.start, words=words, spans=spans),
    )


def _stretch(stream: Stream, start: int, end: int) -> Stretch:
    row = int(stream.snippet[start])
    return Stretch(row, start - int(stream.starts[row]), end - int(stream.starts[row]))


def _seeds(hashes: np.ndarray, stream: Stream, sources_from: int) -> np.ndarray:
    """Each place and source of a seed, as one number that sorts by their distance and then by the place."""
    starts, found = runs(hashes, SEED, stream.snippet)
    is_source = starts >= stream.starts[sources_from]
    # Hash, then sources first, then place: one sort of plain numbers, which is much faster than an indirect one.
    bits = np.uint64(len(hashes).bit_length())
    keys = np.sort((found >> bits + 1 << 1 | ~is_source) << bits | starts.astype(np.uint64))
    places, kinds = (keys & (1 << bits) - 1).astype(np.int64), keys >> bits + 1
    is_first = np.append(True, kinds[1:] != kinds[:-1])[: len(kinds)]
    first = np.maximum.accumulate(np.arange(len(kinds)) * is_first)
    seeds, later = [], np.arange(len(kinds))
    for rank in range(ORIGINALS):
        later = later[later > first[later] + rank]
        place, source = places[later], places[first[later] + rank]
        if sources_from:
            across = (place < stream.starts[sources_from]) & (source >= stream.starts[sources_from])
            place, source = place[across], source[across]
        seeds.append((place - source << 32) + place)
    return np.concatenate(seeds)


def _chains(seeds: np.ndarray, snippet: np.ndarray, least: int) -> np.ndarray:
    """[n, 4]: the start and end of each long chain of seeds, and of its source."""
    if not len(seeds):
        return np.empty((0, 4), np.int64)
    seeds = np.sort(seeds)
    firsts = np.flatnonzero(np.diff(seeds, prepend=seeds[0] - 2) > 1)
    lasts = np.append(firsts[1:], len(seeds)) - 1
    order = np.argsort(seeds[firsts] & 0xFFFFFFFF, kind="stable")
    start, end = (seeds[firsts] & 0xFFFFFFFF)[order], (seeds[lasts] & 0xFFFFFFFF)[order] + SEED
    shift = (seeds[firsts] >> 32)[order]

    # Link each unbroken run to the next one on both sides, and follow the links to the chain's last.
    last, waiting = np.arange(len(start)), np.arange(len(start))
    nearest = np.maximum(np.searchsorted(start, end - SEED + 1), waiting + 1)
    for step in range(SUCCESSORS):
        waiting = waiting[nearest[waiting] + step < len(start)]
        waiting = waiting[start[nearest[waiting] + step] <= end[waiting] + GAP]
        after = nearest[waiting] + step
        source_gap = (start[after] - shift[after]) - (end[waiting] - shift[waiting])
        follows = (source_gap > -SEED) & (source_gap <= GAP) & (snippet[start[after]] == snippet[start[waiting]])
        follows &= snippet[start[after] - shift[after]] == snippet[start[waiting] - shift[waiting]]
        last[waiting[follows]] = after[follows]
        waiting = waiting[~follows]
    while (last[last] != last).any():
        last = last[last]

    last, first = np.unique(last, return_index=True)
    chains = np.stack([start[first], end[last], start[first] - shift[first], end[last] - shift[last]], axis=1)
    sizes = np.minimum(chains[:, 1] - chains[:, 0], chains[:, 3] - chains[:, 2])
    return chains[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= least)]]
