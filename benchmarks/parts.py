"""Take one part at a time out of a finished run's vectors, and print the validation figures as a Markdown table.

python -m benchmarks.parts RUN

Nothing is trained again, and test is never read.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from clonegraph.cli import Arguments, command
from clonegraph.errors import InputError
from clonegraph.features.prepared import prepare_data
from clonegraph.metrics import average_precisions_at_r, best_threshold
from clonegraph.model.embedding_head import Crowding, Space, Whitening
from clonegraph.model.inference import encode
from clonegraph.runs import Run


def variants(space: Space | None) -> dict[str, Space]:
    if not (space and (lexicon := space.lexicon)):
        raise InputError("this needs a contrastive run with a lexical part")
    unwhitened = [Whitening.none(len(each.center)) for each in (space.whitening, lexicon.whitening)]
    uncrowded = replace(lexicon, crowding=Crowding(0 * lexicon.crowding.moments))
    return {
        "None": space,
        "The lexical part": replace(space, lexical_share=0.0),
        "The encoder": replace(space, lexical_share=1.0),
        "The shortening of crowded vectors": replace(space, lexicon=uncrowded),
        "That and whitening": Space(unwhitened[0], replace(uncrowded, whitening=unwhitened[1]), space.lexical_share),
    }


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    scorer = Run.load(parser.parse_args(argv).run).embedder
    spaces, prepared = variants(scorer.space), prepare_data(scorer.config)
    split = prepared.corpus.splits["validation"]
    pooled = encode(scorer.network, scorer.engine, prepared.features, split.snippets)
    parsed, groups = prepared.parsed.take(split.snippets), prepared.corpus.groups[split.snippets]
    pairs = np.searchsorted(split.snippets, split.pairs[:, :2])
    print("| Left out | F1 | MAP@R |\n| --- | --- | --- |")
    for name, space in spaces.items():
        vectors = space.join(pooled, space.lexical(parsed)).numpy()
        f1 = best_threshold(scorer.similarity.of_pairs(vectors, pairs), split.pairs[:, 2])[1]
        ranking = np.nanmean(average_precisions_at_r(scorer.similarity.matrix, vectors, groups))
        print(f"| {name} | {f1:.4f} | {ranking:.3f} |")


if __name__ == "__main__":
    sys.exit(main())
