"""What a search for copies costs, start-up included, beside a bare parse of the same Python files.

python -m benchmarks.copies [FOLDER] [--peers]

FOLDER is the installed pip by default. --peers also times jscpd and Dolos; see benchmarks/peers.py.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import peers
from clonegraph.cli import Arguments, command

DETECT = [sys.executable, str(Path(__file__).parents[1] / "detect.py")]


def cost(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The least wall time and CPU time, child processes included."""
    costs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        work()
        costs.append((time.perf_counter() - wall, sum(os.times()[:4]) - cpu))
    return min(wall for wall, _ in costs), min(cpu for _, cpu in costs)


def parse(files: list[Path]) -> None:
    import tree_sitter
    import tree_sitter_python

    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
    for file in files:
        parser.parse(file.read_bytes())


def detect(*words: str | Path) -> None:
    subprocess.run([*DETECT, *words], check=True, capture_output=True)


def large_files(folder: Path) -> dict[str, Path]:
    rng = random.Random(0)

    def term() -> str:
        return f"{rng.choice('abcd')}{rng.choice('+-*%')}{rng.randrange(999)}"

    minified, long = folder / "minified.js", folder / "long.py"
    functions = (f"function f{n}(a,b,c,d){{if({term()})a=g({term()},{term()});return {term()}}}" for n in range(3300))
    minified.write_text("".join(functions))
    long.write_text(
        "a = b = c = d = 1\n" + "".join(f"{rng.choice('abcd')} = max({term()}, {term()})\n" for _ in range(40_000))
    )
    return {f"One minified file of {minified.stat().st_size // 1000} kB": minified, "One file of 40,000 lines": long}


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args(argv)
    if not flags.folder:
        import pip

        flags.folder = Path(pip.__file__).parent

    with tempfile.TemporaryDirectory() as scratch:
        # A copy, since each tool would pass over what lies in a virtual environment.
        folder = shutil.copytree(flags.folder, Path(scratch, "code"), ignore=shutil.ignore_patterns("__pycache__"))
        files = sorted(folder.rglob("*.py"))
        floor = cost(lambda: parse(files), flags.repeats)
        print(f"A bare parse of {len(files):,} files: {floor[0]:.2f} s, {floor[1]:.2f} s of CPU")
        tools: dict[str, Callable[[], object]] = {
            "detect.py --by function --rank_by overlap": lambda: detect(folder, "--by=function", "--rank_by=overlap")
        }
        if flags.peers:
            tools |= {"jscpd": lambda: peers.run_jscpd(folder), "Dolos, by file": lambda: peers.run_dolos([files])}
        for name, work in tools.items():
            wall, cpu = cost(work, flags.repeats)
            print(f"{name}: {wall:.2f} s ({wall / floor[0]:.1f}x), {cpu:.2f} s of CPU ({cpu / floor[1]:.1f}x)")
        for name, file in large_files(Path(scratch)).items():
            copy = file.with_stem("edited")
            copy.write_text(file.read_text().replace("+7", "+8"))
            wall, cpu = cost(lambda: detect(file, copy, "--rank_by=overlap"), 1)  # noqa: B023
            print(f"{name}, against an edited copy: {wall:.2f} s, {cpu:.2f} s of CPU")
            wall, cpu = cost(lambda: detect(file, "--by=block"), 1)  # noqa: B023
            print(f"{name}, for pasted blocks: {wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    sys.exit(main())
