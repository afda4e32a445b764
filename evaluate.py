"""Measure a trained run beside a TF-IDF baseline, with 95% intervals.

python evaluate.py                               the newest finished run, on its test split
python evaluate.py --run RUN --compare OTHER     a paired comparison of two runs
python evaluate.py --run RUN --dataset_name D    other data, less what the run has already seen
python evaluate.py --summarise RUN RUN ...       mean and spread of evaluated runs, such as folds
"""

import argparse
import sys
from pathlib import Path
from typing import Any

from clonegraph.cli import Arguments, command, say
from clonegraph.errors import InputError

PROBLEMS_PRINTED = 5
DATA_FLAGS = {
    "dataset_name": "a Hub id, file or folder (default: the run's own data)",
    "language": "the language of data that names none, or a comma list to select from a mixed table",
    "code_column": 'the code column, or the two of a pair table as "a,b", if the names are unusual',
    "label_column": "the label column of a pair table, if its name is unusual",
    "group_column": 'the problem column, or the two of a pair table as "a,b", if the names are unusual',
    "max_test_samples": "the most pairs in the sample, whichever split is evaluated (default: the run's setting)",
    "cache_dir": "where pools and features are cached (default: the run's setting)",
}


def parse_arguments(argv: Arguments) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--run", help="a run's folder, an export or a Hub id (default: the newest finished run)")
    parser.add_argument("--split", choices=["train", "validation", "test"], default="test", help="default: test")
    parser.add_argument("--compare", metavar="RUN", help="a second run, scored on the same pairs and resamples")
    for name, text in DATA_FLAGS.items():
        parser.add_argument(f"--{name}", type=int if name == "max_test_samples" else str, help=text)
    parser.add_argument("--output_dir", type=Path, help="where results go (default: the run's folder)")
    parser.add_argument("--summarise", nargs="+", metavar="RUN", type=Path, help="summarise these runs' metrics.json")
    arguments = parser.parse_args(argv)
    if arguments.max_test_samples is not None and arguments.max_test_samples < 2:
        raise InputError("--max_test_samples must be at least 2: a clone and a non-clone")
    given = [name for name, value in vars(arguments).items() if value and name not in ("summarise", "split")]
    if arguments.summarise and given:
        raise InputError(f"--summarise reads finished evaluations, so it does not take --{given[0]}")
    return arguments


def evaluate(arguments: argparse.Namespace) -> None:
    from clonegraph.evaluation import outputs, text_tables
    from clonegraph.evaluation.assessment import assess, hard_pairs, lead, summarise
    from clonegraph.evaluation.bootstrap import Bootstrap
    from clonegraph.evaluation.breakdowns import breakdowns
    from clonegraph.evaluation.evaluation_set import choose_trial
    from clonegraph.evaluation.report import report
    from clonegraph.evaluation.robustness import under_rewrites
    from clonegraph.evaluation.systems import Baseline, Model, System
    from clonegraph.runs import Run, find_run
    from clonegraph.storage import write_text

    # The data and the output folder are checked before anything slow starts.
    runs = {"run": Run.load(find_run(arguments.run))}
    if arguments.compare:
        runs["compared"] = Run.load(find_run(arguments.compare))
    flags = {name: getattr(arguments, name) for name in DATA_FLAGS if getattr(arguments, name) is not None}
    trial = choose_trial(list(runs.values()), arguments.split, flags)
    folder = arguments.output_dir or outputs.default_folder(arguments.run, runs["run"].folder)
    metrics_file, details = outputs.prepare(folder, trial)

    names = outputs.run_names({"run": arguments.run, "compared": arguments.compare}, runs)
    models = {role: Model(names[role], run, trial) for role, run in runs.items()}
    model, baseline = models["run"], Baseline(trial)
    systems: dict[str, System] = {"run": model, "baseline": baseline, **models}

    # Every system meets the same pairs and the same resamples, which is what makes differences paired.
    say("Scoring pairs")
    bootstrap = Bootstrap(trial.units, trial.seed)
    hard = hard_pairs(trial.pairs[:, 2], baseline.scores)
    assessments = {role: assess(system, trial, hard, bootstrap) for role, system in systems.items()}
    by_role = {role: summarise(each, trial) | breakdowns(each, trial) for role, each in assessments.items()}
    figures: dict[str, Any] = by_role.pop("run")
    for role, rival in by_role.items():
        figures[role] = rival | {"lead": lead(assessments["run"], assessments[role])}
    say("Scoring rewritten code")
    figures["rewrites"] = under_rewrites(model, trial, bootstrap)
    figures |= {"data": trial.describe(), "notes": trial.notes() + baseline.notes}

    outputs.write_scores(details / "scores.parquet", trial, model, assessments)
    if trial.corpus.report["data"]["benchmark"]:
        say(f"Predictions for CodeXGLUE's evaluator: {outputs.write_predictions(details, trial, assessments['run'])}")
    write_text(details / "report.html", report(figures, trial, model, list(assessments.values())))
    outputs.write_metrics(metrics_file, trial.split, figures)

    print(text_tables.headline(figures), *(f"Note: {note}" for note in figures["notes"]), sep="\n")
    for table in text_tables.all_tables(figures, PROBLEMS_PRINTED):
        print(f"\n{table}")
    say(f"\nFigures: {metrics_file}\nReport:  {details / 'report.html'}\nScores:  {details / 'scores.parquet'}")


def summarise_runs(folders: list[Path], split: str) -> None:
    from clonegraph.evaluation.text_tables import folds_table
    from clonegraph.storage import read_json

    if len({folder.resolve() for folder in folders}) < max(len(folders), 2):
        raise InputError("--summarise needs two or more runs, each named once")
    results = []
    for folder in folders:
        path = folder / "metrics.json"
        entries = read_json(path) if path.is_file() else {}
        if split not in entries:
            raise InputError(f"{folder} has no {split} figures; run evaluate.py --run {folder} --split {split} first")
        results.append(entries[split])
    print(folds_table(results, split))


@command
def main(argv: Arguments) -> None:
    arguments = parse_arguments(argv)
    if arguments.summarise:
        summarise_runs(arguments.summarise, arguments.split)
    else:
        evaluate(arguments)


if __name__ == "__main__":
    sys.exit(main())
