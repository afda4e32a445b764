"""Train a preset with one thing changed at a time, and print the validation figures as a Markdown table.

CLONEGRAPH_DATA=FOLDER python -m benchmarks.ablation cpu --seeds 1 2 --jobs 4 -- --max_steps 320

Every run has the same number of steps, so it can be done on a GPU, several at once. Test is never read.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clonegraph import storage
from clonegraph.cli import Arguments, command

CHANGES = {
    "cpu": [
        "",
        "--compact_input false",
        "--data_flow_length 128",
        "--objective pair --batch_size 32",
        "--class_proxies false",
        "--matrix_learning_rate 0",
        "--matrix_learning_rate 1e-3",
        "--rename_probability 0",
        "--structure_embeddings true",
        "--windows false",
    ],
    "scratch": [
        "",
        "--split_probability 1",
        "--split_boundary none",
        "--split_boundary nul --split_probability 1",
        "--tokenizer word",
        "--structure_embeddings false",
        "--pretrain_fraction 0",
    ],
}


def one_run(flags: list[str]) -> tuple[float, float | None, float]:
    """Validation F1 and MAP@R, and sub-tokens in a window."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).parents[1] / "train.py"
        done = subprocess.run([sys.executable, script, *flags, "--output_dir", folder], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        figures = storage.read_json(Path(folder, "run.json"))["validation"]
        features = storage.read_json(Path(folder, "data_report.json"))["features"]
    return figures["validation_f1"], figures["validation_map_at_r"], features["mean_sub_tokens"]


@command
def main(argv: Arguments) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("preset", choices=list(CHANGES))
    parser.add_argument("--seeds", nargs="+", default=["1", "2"])
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("flags", nargs="*", help="for train.py, after --")
    given = parser.parse_intermixed_args(argv)
    data = Path(os.environ["CLONEGRAPH_DATA"], "python.parquet")
    shared = ["--preset", given.preset, "--dataset_name", str(data), "--num_validations", "1", *given.flags]
    with ThreadPoolExecutor(given.jobs) as pool:
        runs = {
            change: [pool.submit(one_run, [*shared, *change.split(), "--seed", seed]) for seed in given.seeds]
            for change in CHANGES[given.preset]
        }
        print("| Change | F1 | MAP@R | MAP@R by seed | Sub-tokens |\n| --- | --- | --- | --- | --- |")
        for change, futures in runs.items():
            f1, ranking, tokens = zip(*(future.result() for future in futures), strict=True)
            by_seed = (
                [f"{statistics.mean(ranking):.3f}", ", ".join(f"{each:.3f}" for each in ranking)]
                if ranking[0]
                else ["", ""]
            )
            cells = [f"`{change}`" if change else "none", f"{statistics.mean(f1):.4f}", *by_seed, f"{tokens[0]:.0f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    sys.exit(main())
