"""How well copies rank above honest solutions to the same task: our overlap beside copydetect's.

python -m benchmarks.plagiarism              IR-Plag, on which nothing was fitted
python -m benchmarks.plagiarism --disguised  AtCoder Java, disguised by the script below; the measure was designed on it
"""

import argparse
import io
import os
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from clonegraph.cli import Arguments, command
from clonegraph.errors import InputError

Edit = tuple[int, int, str]  # a byte span and what replaces it
Disguise = Callable[[Any, random.Random], Iterator[Edit]]  # of one tree-sitter node


class Case(NamedTuple):
    task: str
    original: str
    suspect: str
    level: str | None
    """How heavily the copy is disguised; None for an honest solution."""


def irplag_cases(data: Path) -> list[Case]:
    import pyarrow.parquet as pq

    rows = pq.read_table(data / "irplag.parquet").to_pylist()
    originals = {row["group"]: row["code"] for row in rows if row["kind"] == "original"}
    return [
        Case(row["group"], originals[row["group"]], row["code"], row["level"] if row["kind"] == "plagiarized" else None)
        for row in rows
        if row["kind"] != "original"
    ]


def disguised_cases(data: Path, seed: int = 0) -> list[Case]:
    """For each task, one solution is copied at four levels of disguise; eight by other people are the honest ones."""
    import pyarrow.parquet as pq

    from clonegraph.source.rewrite import rename_variables

    wanted = [("language", "=", "java"), ("split", "=", "train")]
    tasks = defaultdict(list)
    for row in pq.read_table(data / "atcoder.parquet", filters=wanted).to_pylist():
        if len(row["code"]) < 2000:  # the size of a class exercise, and without a contestant's library
            tasks[row["group"]].append(row["code"])
    rng = random.Random(seed)
    cases = []
    for task, codes in sorted(tasks.items()):
        if len(codes) > 8:
            original, *honest = rng.sample(codes, 9)
            cases += [Case(task, original, code, None) for code in honest]
            copy = rename_variables(original, "java", seed)
            for level, disguises in LEVELS.items():
                for disguise in disguises:
                    copy = _apply(disguise, copy, rng)
                cases.append(Case(task, original, copy, level))
    return cases


# The usual ladder of disguises, each level on top of the last. The results are only parsed, and need not compile.


def _move_declaration(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "local_variable_declaration" and node.parent.type == "block":
        parts = node.children_by_field_name("declarator")
        names = ", ".join(_field(part, "name") for part in parts)
        top = node.parent.start_byte + 1
        yield top, top, f" {_field(node, 'type')} {names};"
        yield _replace(node, " ".join(f"{_text(part)};" for part in parts if _field(part, "value")))


def _add_idle_code(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "block" and rng.random() < 0.3:
        idle = rng.choice(["int spare = 0;", "boolean done = false;", 'String note = "";', "double unused;"])
        yield node.start_byte + 1, node.start_byte + 1, f" {idle}"


def _extract_method(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "method_declaration" and (body := node.child_by_field_name("body")) and body.named_children:
        start = rng.randrange(len(body.named_children))
        moved, name = body.named_children[start : start + rng.randint(1, 4)], f"step{node.start_byte}"
        yield node.start_byte, node.start_byte, f"static int {name}(int u, int v) {{\n{_join(moved)}\nreturn u; }}\n"
        yield moved[0].start_byte, moved[-1].end_byte, f"int w = {name}(u, v);"


def _reword_statement(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "for_statement":
        start, test, step, body = (_field(node, name) for name in ("init", "condition", "update", "body"))
        body = body[1:-1] if body.startswith("{") else body
        yield _replace(node, f"{start.rstrip(';')}; while ({test or 'true'}) {{ {body} {step}; }}")
    elif node.type == "expression_statement" and _text(node).startswith("System.out.println("):
        printed = _text(node).removeprefix("System.out.println(").rstrip("; ")[:-1] or '""'
        forms = [f'System.out.print({printed} + "\\n");', f'{{ String o = "" + {printed}; System.out.println(o); }}']
        yield _replace(node, rng.choice(forms))


def _reword_expression(node: Any, rng: random.Random) -> Iterator[Edit]:
    left, operator, right = (_field(node, name) for name in ("left", "operator", "right"))
    mirrored = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!=", "*": "*"}
    if node.type == "update_expression":
        yield _replace(node, f"{_text(node).strip('+-')} {'+' if '++' in _text(node) else '-'}= 1")
    elif node.type == "assignment_expression" and operator != "=":
        yield _replace(node, f"{left} = {left} {operator[:-1]} ({right})")
    elif node.type == "binary_expression" and operator in mirrored:
        yield _replace(node, f"{right} {mirrored[operator]} {left}")
    elif node.type == "string_literal" and rng.random() < 0.3:
        yield _replace(node, _text(node)[:-1] + ' "')


def _invert_branch(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "if_statement" and (other := _field(node, "alternative")):
        yield _replace(node, f"if (!{_field(node, 'condition')}) {{ {other} }} else {_field(node, 'consequence')}")


LEVELS: dict[str, list[Disguise]] = {
    "declarations": [_move_declaration, _add_idle_code],
    "methods": [_extract_method, _extract_method],
    "statements": [_reword_statement, _reword_statement],
    "logic": [_reword_expression, _invert_branch, _reword_expression],
}


def _apply(disguise: Disguise, code: str, rng: random.Random) -> str:
    import tree_sitter
    import tree_sitter_java

    source = code.encode()
    nodes = [tree_sitter.Parser(tree_sitter.Language(tree_sitter_java.language())).parse(source).root_node]
    edits: list[Edit] = []
    while nodes:
        node = nodes.pop()
        found = list(disguise(node, rng)) if rng.random() < 0.7 else []
        edits += found
        if all(start == end for start, end, _ in found):  # what was replaced cannot be edited inside too
            nodes += node.named_children
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text.encode() + source[end:]
    return source.decode()


def _text(node: Any) -> str:
    return node.text.decode() if node else ""


def _field(node: Any, name: str) -> str:
    return _text(node.child_by_field_name(name))


def _join(nodes: list[Any]) -> str:
    return "\n".join(map(_text, nodes))


def _replace(node: Any, text: str) -> Edit:
    return node.start_byte, node.end_byte, text


def our_overlaps(cases: list[Case]) -> list[float]:
    from clonegraph.detection.files import Snippet
    from clonegraph.detection.overlap import overlap
    from clonegraph.detection.snippets import tokenise

    codes = list(dict.fromkeys(code for case in cases for code in (case.original, case.suspect)))
    texts = tokenise([Snippet(code, "java") for code in codes])
    signatures = {code: text.profile().signature for code, text in zip(codes, texts, strict=True)}
    return [overlap(signatures[case.original], signatures[case.suspect]) for case in cases]


def copydetect_overlaps(cases: list[Case]) -> list[tuple[float, float]]:
    """The share of the original and of the suspect that copydetect finds in the other, at its defaults."""
    from copydetect import CodeFingerprint, compare_files, defaults

    window = defaults.GUARANTEE_THRESHOLD - defaults.NOISE_THRESHOLD + 1
    prints = {
        code: CodeFingerprint("Main.java", defaults.NOISE_THRESHOLD, window, fp=io.StringIO(code))
        for code in {code for case in cases for code in (case.original, case.suspect)}
    }
    return [compare_files(prints[case.original], prints[case.suspect])[1] for case in cases]


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--disguised", action="store_true", help="use disguised AtCoder solutions, not IR-Plag")
    parser.add_argument("--run", help="also rank by this run's probability of doing the same thing")
    flags = parser.parse_args(argv)
    if not os.environ.get("CLONEGRAPH_DATA"):
        raise InputError("set CLONEGRAPH_DATA to the folder that holds irplag.parquet and atcoder.parquet")

    import numpy as np
    from sklearn.metrics import roc_auc_score

    from clonegraph.detection.overlap import THRESHOLD

    cases = (disguised_cases if flags.disguised else irplag_cases)(Path(os.environ["CLONEGRAPH_DATA"]))
    ours, theirs = np.array(our_overlaps(cases)), np.array(copydetect_overlaps(cases))
    rankings = {
        "clonegraph overlap": ours,
        "copydetect, share of the original": theirs[:, 0],
        "copydetect, share of the suspect": theirs[:, 1],
        "copydetect, mean of the two": theirs.mean(axis=1),
    }
    if flags.run:
        from clonegraph import Detector

        matches = Detector.load(flags.run).compare_all([(case.original, case.suspect) for case in cases], "java")
        rankings["clonegraph score"] = np.array([match.score or 0 for match in matches])

    tasks, levels = np.array([case.task for case in cases]), np.array([case.level or "" for case in cases])
    copied = levels != ""
    columns = {"all": [np.ones(len(cases), bool)], "by task": [tasks == task for task in sorted(set(tasks))]}
    columns |= {level: [~copied | (levels == level)] for level in dict.fromkeys(levels[copied].tolist())}
    print(f"ROC AUC over {copied.sum()} copies and {(~copied).sum()} honest solutions to {len(set(tasks))} tasks")
    print(" " * 34 + "".join(f"{name:>13}" for name in columns))
    for name, scores in rankings.items():
        means = (np.mean([roc_auc_score(copied[part], scores[part]) for part in parts]) for parts in columns.values())
        print(f"{name:34}" + "".join(f"{mean:13.3f}" for mean in means))
    flagged = [(ours[part] >= THRESHOLD).mean() for part in (copied, ~copied)]
    print(f"An overlap of {THRESHOLD} is reached by {flagged[0]:.0%} of the copies and {flagged[1]:.0%} of the honest")


if __name__ == "__main__":
    sys.exit(main())
