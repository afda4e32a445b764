"""Find clones and copies in your own code.

python detect.py class.zip --by submission --output report.html   who copied?
python detect.py --since origin/main --fail_on_clones             does this change add a duplicate?
python detect.py src --by function --rank_by overlap              copied functions and pasted blocks
python detect.py src --by function                                functions that do the same thing
python detect.py a.py b.py                                        do two files do the same thing?
python detect.py --pairs in.csv --output out.csv                  score each row of a table

The first three need no model.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from clonegraph.cli import Arguments, command, printable, say
from clonegraph.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from clonegraph import Detector
    from clonegraph.detection.findings import Findings
    from clonegraph.detection.matches import Match

OUTPUT_ENDINGS = (".csv", ".json", ".jsonl", ".parquet", ".html", ".sarif")
CLONES_FOUND = 1  # the exit status under --fail_on_clones
SEARCH_FLAGS = ("by", "rank_by", "min_tokens", "since", "exclude", "together")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def make_parser() -> Parser:
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
    repeated: dict[str, Any] = {"action": "append", "default": []}

    add = parser.add_argument_group("what to read").add_argument
    add("places", nargs="*", type=Path, metavar="PLACE", help="files, folders, archives or a saved index")
    add("--together", action="store_true", help="search two places as one, not one against the other")
    add("--exclude", metavar="GLOB", **repeated, help="leave these out, as a line of .gitignore would; repeatable")
    add("--starter", type=Path, metavar="PLACE", **repeated, help="code that all were given; repeatable")
    add("--language", help="for files whose ending does not tell, and for a table's cells (default: python)")
    add("--encoding", help="of files that are not Unicode and do not name theirs, such as cp1251")

    add = parser.add_argument_group("what to look for").add_argument
    add("--by", choices=["file", "function", "block", "submission"], help="what is compared (default: file)")
    add(
        "--rank_by", choices=["score", "overlap"], help="score: the same behaviour, by a model; overlap: copied wording"
    )
    add("--since", metavar="GIT_REF", help="report only the duplicates that are new since this commit or branch")
    add("--threshold", type=float, metavar="T", help="the least score or overlap that counts (default: fitted)")
    add("--min_tokens", type=int, metavar="N", help="search nothing shorter (default: 40 for a function's body)")

    add = parser.add_argument_group("results").add_argument
    add("--output", type=Path, metavar="FILE", **repeated, help=f"{' '.join(OUTPUT_ENDINGS)}; repeatable")
    add("--top", type=int, default=30, metavar="N", help="pairs shown in the terminal and the page (default: 30)")
    add("--fail_on_clones", action="store_true", help=f"exit with status {CLONES_FOUND} if any is found, for CI")
    add("--save_index", type=Path, metavar="FILE", help="add the places to this index instead of searching")

    add = parser.add_argument_group("a table of pairs").add_argument
    add("--pairs", type=Path, metavar="FILE", help="a table with two columns of code, or of paths to source files")
    add("--code_column", metavar="A,B", help="those two columns, if they are not called code1 and code2 or the like")

    add = parser.add_argument_group("the model").add_argument
    add("--run", help="a run's folder, an export or a Hub id (default: the newest run, else a pretrained model)")
    add("--device", default="auto", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    return parser


def parse_flags(argv: Arguments) -> argparse.Namespace:
    parser = make_parser()
    flags = parser.parse_intermixed_args(argv)
    if flags.since and not flags.places and not flags.pairs:
        flags.places = [Path()]
    if bool(flags.pairs) == bool(flags.places):
        parser.error("name two files, some folders or archives, or a table with --pairs; see --help")
    if flags.pairs and (given := [name for name in SEARCH_FLAGS if getattr(flags, name) != parser.get_default(name)]):
        parser.error(f"--{given[0]} is for searches, and does not go with --pairs")
    if flags.save_index and (flags.pairs or flags.output or flags.fail_on_clones or flags.since):
        parser.error("--save_index only saves an index; to search, name the saved index as a place")
    if flags.top < 1 or (flags.threshold is not None and not 0 <= flags.threshold <= 1):
        parser.error("--top must be at least 1, and --threshold must lie between 0 and 1")
    for path in inputs_of(flags):
        if not path.exists():
            parser.error(f"{path}: no such file or folder")
    for path in flags.output:
        if path.suffix.lower() not in OUTPUT_ENDINGS or path.is_dir():
            parser.error(f"--output {path}: expected a file ending in one of {', '.join(OUTPUT_ENDINGS)}")
        if flags.pairs and path.suffix.lower() == ".sarif":
            parser.error("SARIF points at files, and does not go with --pairs")
    return flags


def inputs_of(flags: argparse.Namespace) -> list[Path]:
    return [*flags.places, *flags.starter, *filter(None, [flags.pairs])]


@command
def main(argv: Arguments) -> int:
    flags = parse_flags(argv)

    from clonegraph import Detector
    from clonegraph.allocator import keep_freed_memory
    from clonegraph.detection.files import is_archive
    from clonegraph.detection.index import is_index
    from clonegraph.source.text import check_encoding

    if flags.encoding:
        check_encoding(flags.encoding)
    check_outputs(flags)
    keep_freed_memory()
    detector = Detector.load(flags.run, flags.device)
    are_files = not any(place.is_dir() or is_archive(place) or is_index(place) for place in flags.places)
    are_whole = are_files and flags.by in (None, "file") and not flags.since
    if flags.save_index:
        found = save_index(detector, flags)
    elif flags.pairs:
        found = score_table(detector, flags)
    elif are_whole and len(flags.places) == 2 and flags.rank_by != "overlap":
        found = compare_files(detector, flags)
    elif are_whole and len(flags.places) == 1:
        raise InputError("one file has nothing to be compared with: name a second place, or add --by function or block")
    else:
        found = search(detector, flags)
    return CLONES_FOUND if flags.fail_on_clones and found else 0


def check_outputs(flags: argparse.Namespace) -> None:
    """Before any work: each can be written, and is no input, no index and no file of a run."""
    from clonegraph import storage
    from clonegraph.detection.index import is_index

    for path in [*flags.output, *filter(None, [flags.save_index])]:
        storage.check_output(path, inputs_of(flags))
    for path in flags.output:
        if is_index(path):
            raise InputError(f"{path} is a saved index; write to another name")
        if path.exists() and belongs_to_a_run(path.resolve(), flags.run):
            raise InputError(f"{path} is part of a run; write to another name")


def belongs_to_a_run(path: Path, run: str | None) -> bool:
    """A run keeps its own records as JSON, so a table or page that a user saved beside them may be replaced."""
    from clonegraph.runs import RUN_FILE

    in_run = (path.parent / RUN_FILE).exists() or (run is not None and path.is_relative_to(Path(run).resolve()))
    return in_run and (path.suffix in (".json", ".jsonl") or path.name == "report.html")


def compare_files(detector: Detector, flags: argparse.Namespace) -> int:
    """Like the next three, return how many pairs were flagged."""
    from clonegraph.detection.files import read_file
    from clonegraph.detection.repository import common_repository
    from clonegraph.detection.terminal import describe_pair

    root = common_repository(flags.places)
    a, b = (read_file(place, flags.language, flags.encoding, root) for place in flags.places)
    threshold = detector.run.calibration.threshold if flags.threshold is None else flags.threshold
    matches = detector.compare_all([(a, b)], flags.language, flags.starter, threshold, flags.encoding)
    write_outputs(flags, matches)
    print(describe_pair(matches[0], threshold))
    return matches[0].clone


def score_table(detector: Detector, flags: argparse.Namespace) -> int:
    from clonegraph.detection.pairs import read_pairs, with_scores
    from clonegraph.detection.terminal import describe_rows

    table, pairs = read_pairs(flags.pairs, flags.code_column, flags.language, flags.encoding)
    matches = detector.compare_all(pairs, flags.language, flags.starter, flags.threshold, flags.encoding)
    write_outputs(flags, matches, table=with_scores(table, matches))
    if not flags.output:
        print(describe_rows(matches))
    clones, unjudged = sum(match.clone for match in matches), sum(match.overlap is None for match in matches)
    say(f"Pairs: {len(matches):,}; clones: {clones:,}; without a result: {unjudged:,}")
    return clones


def search(detector: Detector, flags: argparse.Namespace) -> int:
    from clonegraph.detection.index import is_index
    from clonegraph.detection.terminal import describe_findings

    *firsts, last = flags.places
    is_across = firsts and (is_index(last) or (len(firsts) == 1 and not flags.together and not flags.since))
    places = (firsts, last) if is_across else (flags.places, None)
    findings = detector.search(*places, **reading_flags(flags), since=flags.since, threshold=flags.threshold)
    write_outputs(flags, findings.matches, findings=findings)
    print(describe_findings(findings, flags.top))
    return len(findings.matches)


def save_index(detector: Detector, flags: argparse.Namespace) -> int:
    index = detector.index(flags.places, flags.save_index, **reading_flags(flags))
    unit = "function" if index.scope.by == "function" else "file"
    skipped = f" Skipped: {index.skipped}." if index.skipped else ""
    print(printable(f"Saved {len(index):,} {unit}s to {flags.save_index}.{skipped}"))
    for name, why in (index.partly_read | index.unread).items():
        print(printable(f"NOT READ  {name}: {why}"))
    return 0


def reading_flags(flags: argparse.Namespace) -> dict[str, Any]:
    names = ("by", "min_tokens", "starter", "language", "encoding", "exclude", "rank_by")
    return {name: getattr(flags, name) for name in names}


def write_outputs(
    flags: argparse.Namespace, matches: Sequence[Match], findings: Findings | None = None, table: pa.Table | None = None
) -> None:
    for path in flags.output:
        from clonegraph.detection import output, page, terminal

        if path.suffix.lower() == ".html":
            page.write_page(path, findings.highlights(flags.top) if findings else matches[: flags.top], findings)
        elif path.suffix.lower() == ".sarif":
            reported = [match for match in matches if findings or match.clone]
            output.write_sarif(path, reported, terminal.omissions(findings) if findings else [])
        else:
            if table is None:
                table = output.match_table(matches, findings.clusters if findings else ())
            output.write_table(path, table, output.search_details(findings) if findings else {})
        say(f"Wrote {path}")


if __name__ == "__main__":
    sys.exit(main())
