"""Point a trained run at your own code.

python detect.py --run RUN a.py b.py                          do two files do the same thing?
python detect.py --run RUN --pairs in.csv --output out.csv    score each row of a table
python detect.py --run RUN src --by function                  ranked pairs in a folder or zip
python detect.py --run RUN class.zip --rank_by overlap        who copied?
python detect.py --run RUN corpus --save_index corpus.index   encode a large folder once...
python detect.py --run RUN new.py corpus.index                ...and check one place against another
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from clonegraph.cli import Arguments, command, say
from clonegraph.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from clonegraph.detection.matches import Match
    from clonegraph.detection.search import Findings

OUTPUT_ENDINGS = (".csv", ".json", ".jsonl", ".parquet", ".html")
CLONES_FOUND = 1  # the exit status under --fail_on_clones


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def parse_flags(argv: Arguments) -> argparse.Namespace:
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
    add = parser.add_argument
    add("places", nargs="*", type=Path, metavar="PLACE", help="one or two files, folders, zips or saved indexes")
    add("--run", help="a run's folder, an export or a Hub id (default: the newest finished run under runs/)")
    add("--pairs", type=Path, metavar="FILE", help="a table with two columns of code, or of paths to source files")
    add("--code_column", metavar="A,B", help="those two columns, if they are not called code1 and code2 or the like")
    add("--language", help="for cells (default: python) and for named files whose ending does not tell")
    add("--by", choices=["file", "function"], help="what a search compares (default: file)")
    add("--min_tokens", type=int, metavar="N", help="search nothing shorter (default: 40 for function bodies, else 0)")
    add(
        "--starter",
        type=Path,
        action="append",
        default=[],
        metavar="PLACE",
        help="code that all were given; repeatable",
    )
    add("--rank_by", choices=["score", "overlap"], help="score: the same behaviour (default); overlap: copied wording")
    add(
        "--threshold",
        type=float,
        metavar="T",
        help="the least score or overlap that counts (default: the run's, or 0.9)",
    )
    add("--save_index", type=Path, metavar="FILE", help="save or update the index of PLACE instead of searching")
    add(
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=f"{' '.join(OUTPUT_ENDINGS)}; repeatable",
    )
    add("--top", type=int, default=30, metavar="N", help="pairs shown in the terminal and the page (default: 30)")
    add("--fail_on_clones", action="store_true", help=f"exit with status {CLONES_FOUND} if any is found, for CI")
    flags = parser.parse_intermixed_args(argv)

    if bool(flags.pairs) == bool(flags.places) or len(flags.places) > 2:
        parser.error("name two files, one or two folders or zips, or a table with --pairs; see --help")
    if flags.pairs and (flags.by or flags.rank_by or flags.min_tokens is not None):
        parser.error("--by, --rank_by and --min_tokens are for searches, and do not go with --pairs")
    if flags.save_index and (len(flags.places) != 1 or flags.output or flags.fail_on_clones):
        parser.error("--save_index takes one place and only saves it; to search, name the saved index as a place")
    if flags.top < 1 or (flags.threshold is not None and not 0 <= flags.threshold <= 1):
        parser.error("--top must be at least 1, and --threshold must lie between 0 and 1")
    for path in [*flags.places, *flags.starter, *filter(None, [flags.pairs])]:
        if not path.exists():
            parser.error(f"{path}: no such file or folder")
    for path in flags.output:
        if path.suffix.lower() not in OUTPUT_ENDINGS or path.is_dir():
            parser.error(f"--output {path}: expected a file ending in one of {', '.join(OUTPUT_ENDINGS)}")
        if flags.pairs and path.exists() and path.samefile(flags.pairs):
            parser.error(f"--output would overwrite {flags.pairs}; choose another name")
    return flags


@command
def main(argv: Arguments) -> int:
    flags = parse_flags(argv)

    from clonegraph.detection.files import is_zip
    from clonegraph.detection.index import is_index
    from clonegraph.detection.output import printable

    files = [place for place in flags.places if not (place.is_dir() or is_zip(place) or is_index(place))]
    try:
        if flags.save_index:
            matches = save_index(flags)
        elif flags.pairs:
            matches = score_table(flags)
        elif len(files) == 2 and flags.by != "function" and flags.rank_by != "overlap":
            matches = compare_files(flags)
        elif files == flags.places[:1] == flags.places and flags.by != "function":
            raise InputError("one file has nothing to be compared with: name a second place, or add --by function")
        else:
            matches = search(flags)
    except InputError as error:
        raise InputError(printable(str(error))) from error  # it may quote a stranger's file name
    return CLONES_FOUND if flags.fail_on_clones and matches else 0


def compare_files(flags: argparse.Namespace) -> int:
    """Like the next three, return how many pairs were flagged."""
    from clonegraph import Detector
    from clonegraph.detection.files import read_file
    from clonegraph.detection.output import describe_pair, match_table

    a, b = (read_file(place, flags.language) for place in flags.places)
    detector = Detector.load(flags.run)
    threshold = detector.run.calibration.threshold if flags.threshold is None else flags.threshold
    matches = detector.compare_all([(a, b)], flags.language, flags.starter, threshold)
    write_outputs(flags, match_table(matches), matches)
    print(describe_pair(matches[0], threshold))
    return matches[0].clone


def score_table(flags: argparse.Namespace) -> int:
    from clonegraph import Detector
    from clonegraph.detection.output import describe_rows
    from clonegraph.detection.pairs import read_pairs, with_scores

    table, pairs = read_pairs(flags.pairs, flags.code_column, flags.language)
    matches = Detector.load(flags.run).compare_all(pairs, flags.language, flags.starter, flags.threshold)
    write_outputs(flags, with_scores(table, matches), matches[: flags.top])
    if not flags.output:
        print(describe_rows(matches))
    clones, unjudged = sum(match.clone for match in matches), sum(match.overlap is None for match in matches)
    say(f"Pairs: {len(matches):,}; clones: {clones:,}; without a result: {unjudged:,}")
    return clones


def search(flags: argparse.Namespace) -> int:
    from clonegraph import Detector
    from clonegraph.detection.output import describe_findings, match_table

    findings = Detector.load(flags.run).search(
        *flags.places, **scope_flags(flags), rank_by=flags.rank_by or "score", threshold=flags.threshold
    )
    if flags.output:
        write_outputs(flags, match_table(findings.matches, findings.clusters), findings.highlights(flags.top), findings)
    print(describe_findings(findings, flags.top))
    return len(findings.matches)


def save_index(flags: argparse.Namespace) -> int:
    from clonegraph import Detector
    from clonegraph.detection.output import printable

    index = Detector.load(flags.run).index(flags.places[0], flags.save_index, **scope_flags(flags))
    skipped = f" Skipped: {index.skipped}." if index.skipped else ""
    print(printable(f"Saved {len(index):,} {index.scope.by}s to {flags.save_index}.{skipped}"))
    return 0


def scope_flags(flags: argparse.Namespace) -> dict:
    return {name: getattr(flags, name) for name in ("by", "min_tokens", "starter", "language")}


def write_outputs(
    flags: argparse.Namespace, table: pa.Table, shown: list[Match], findings: Findings | None = None
) -> None:
    from clonegraph.detection.output import search_details, write_table
    from clonegraph.detection.snippets import read_starter

    for path in flags.output:
        if path.suffix.lower() == ".html":
            from clonegraph.detection.page import write_page

            starter = findings.scope.starter if findings else read_starter(flags.starter, flags.language)
            write_page(path, shown, starter, findings)
        else:
            write_table(path, table, search_details(findings) if findings else {})
        say(f"Wrote {path}")


if __name__ == "__main__":
    sys.exit(main())
