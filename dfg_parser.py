"""Show the tokens and the data flow of source files.

python dfg_parser.py solution.py
python dfg_parser.py A.java b.cpp --json
python dfg_parser.py solution.py --svg flow.svg
"""

import argparse
import json
import sys
from bisect import bisect_right
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path

from clonegraph.cli import Arguments, command, printable, say
from clonegraph.errors import InputError
from clonegraph.source.analysis import Analysis, analyse
from clonegraph.source.languages import LANGUAGES, language_of, resolve_language
from clonegraph.source.limits import LimitError
from clonegraph.source.picture import draw
from clonegraph.source.syntax import to_bytes
from clonegraph.source.text import read_text
from clonegraph.storage import check_output, write_text

NOTES = {
    "empty": "holds no code",
    "syntax_error": "has a syntax error; this is the graph of what could be read",
    "dense_graph": "has too many edges to keep; each token keeps a few of its sources",
}


def extract_dataflow(code: str, language: str = "python") -> Analysis:
    """The result has `tokens`, `nodes` (token indices), `edges` (to, from) and `problem`."""
    return analyse(code, language)


def as_json(path: str, language: str, flow: Analysis) -> str:
    row = {"path": path, "language": language, "tokens": flow.tokens, "nodes": flow.nodes, "edges": flow.edges}
    return json.dumps(row)


def as_text(path: str, language: str, code: str, flow: Analysis) -> str:
    """The tokens line by line, then where each value comes from, as `token:line`."""
    line_ends = list(accumulate(map(len, to_bytes(code).splitlines(keepends=True))))
    lines = [bisect_right(line_ends, start) + 1 for start in flow.starts]
    tokens = list(map(printable, flow.tokens))
    out = [
        f"{printable(path)} ({language}): {len(tokens)} tokens, {len(flow.nodes)} nodes, {len(flow.edge_to)} edges",
        "",
        "Tokens",
    ]
    for line, group in groupby(zip(lines, tokens, strict=True), key=itemgetter(0)):
        out.append(f"{line:6}  {' '.join(token for _, token in group)}")
    out += ["", "Data flow"]
    for to, edges in groupby(flow.edges, key=itemgetter(0)):
        sources = ", ".join(f"{tokens[source]}:{lines[source]}" for _, source in edges)
        out.append(f"{lines[to]:6}  {tokens[to]} <- {sources}")
    return "\n".join([*out, ""])


@command
def main(argv: Arguments | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    parser.add_argument("--svg", metavar="OUT", type=Path, help="draw one file's data flow over its code")
    parser.add_argument("--language", help=f"when the file's ending does not tell: {', '.join(LANGUAGES)}")
    parser.add_argument("--encoding", help="of files that are not Unicode and declare none, such as cp1251 or gbk")
    args = parser.parse_args(argv)
    if args.svg and len(args.files) > 1:
        raise InputError(f"--svg draws one file, but {len(args.files)} were given")
    if args.svg and args.svg.suffix.lower() != ".svg":
        raise InputError(f"--svg names the picture to write, so it must end in .svg: {args.svg}")
    if args.svg:
        check_output(args.svg, args.files)

    for path in args.files:
        code = read_text(path, args.encoding)
        language = resolve_language(args.language) if args.language else language_of(path)
        if language is None:
            raise InputError(f"{path}: the ending names no known language; give --language ({', '.join(LANGUAGES)})")
        try:
            flow = extract_dataflow(code, language)
        except LimitError as error:
            raise InputError(f"{path}: {error}") from None
        if flow.problem:
            say(f"{path} {NOTES[flow.problem]}")
        if args.svg:
            write_text(args.svg, draw(code, flow, printable(path)))
            say(f"wrote {args.svg}")
        if args.json:
            print(as_json(path, language, flow))
        elif not args.svg:
            print(as_text(path, language, code, flow))


if __name__ == "__main__":
    sys.exit(main())
