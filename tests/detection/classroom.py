"""A model-written class of 40, put together from the demo programs. Seven students copy."""

import ast
import random
import re
import textwrap
from pathlib import Path

import clonegraph

DEMO = Path(clonegraph.__file__).parent / "data" / "demo"
FILES, EXERCISES = ("week1.py", "week2.py", "week3.py"), 6
GIVEN = """\
import sys


def run(exercises):
    if len(sys.argv) != 2 or sys.argv[1] not in exercises:
        print("usage: main.py", " | ".join(sorted(exercises)), file=sys.stderr)
        raise SystemExit(2)
    for attempt in range(3):
        try:
            return exercises[sys.argv[1]]()
        except ValueError as error:
            print(f"attempt {attempt + 1}: bad input ({error})", file=sys.stderr)
    raise SystemExit(1)
"""


def renamed(code):
    nodes = list(ast.walk(ast.parse(code)))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return re.sub(r"""(?<![\w."'])\w+""", lambda word: f"my_{word[0]}" if word[0] in names else word[0], code)


def edited(code):
    return re.sub(r"(?m)^( +)(\w+) \+= (.+)$", r"\1\2 = \2 + \3", code).replace("input()", "input().strip()")


def functions(files):
    return [f"def {each}" for name in FILES for each in re.split(r"(?m)^def ", files[name])[1:]]


def honest_class(rng, size):
    """All answer the same exercises, and no two agree on more than half of a file."""
    problems = sorted(path for path in DEMO.iterdir() if path.is_dir() and path.name[0] != "_")
    students = [{"runner.py": GIVEN} for _ in range(size)]
    for week, name in enumerate(FILES):
        exercises, taken = problems[week * EXERCISES : (week + 1) * EXERCISES], []
        for files in students:
            while True:
                choice = [rng.randint(1, 6) for _ in exercises]
                if all(sum(map(int.__eq__, choice, other)) <= EXERCISES // 2 for other in taken):
                    break
            taken.append(choice)
            files[name] = "\n\n".join(
                f"def {problem.name}():\n" + textwrap.indent((problem / f"{number}.py").read_text(), "    ")
                for problem, number in zip(exercises, choice, strict=True)
            )
    return students


def make_class():
    """The files by path, and each copier's source."""
    rng = random.Random(0)
    students = honest_class(rng, 40)
    padding = "\n".join(path.read_text() for path in sorted(DEMO.glob("*/1.py"))[-12:])
    disguises = [
        lambda source, own: {name: f"# My own work\n{code}" for name, code in source.items()},
        lambda source, own: {name: renamed(code) for name, code in source.items()},
        lambda source, own: {"runner.py": GIVEN, "all.py": renamed("\n".join(functions(source)[::-1]))},
        lambda source, own: (
            {"runner.py": GIVEN} | {f"part{n}.py": "\n".join(functions(source)[n::5]) for n in range(5)}
        ),
        lambda source, own: {name: edited(renamed(code)) for name, code in source.items()},
        lambda source, own: source | {"extras.py": padding},
        lambda source, own: own | {"week2.py": renamed(source["week2.py"])},
    ]
    chosen = rng.sample(range(40), 2 * len(disguises))
    copiers = dict(zip(chosen[::2], chosen[1::2], strict=True))
    for (copier, source), disguise in zip(copiers.items(), disguises, strict=True):
        students[copier] = disguise(students[source], students[copier])
    files = {f"student{n + 1:02}/{name}": code for n, each in enumerate(students) for name, code in each.items()}
    return files, {f"student{copier + 1:02}": f"student{source + 1:02}" for copier, source in copiers.items()}
