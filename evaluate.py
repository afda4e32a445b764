"""Measure a trained run or a plain pretrained model beside two TF-IDF baselines, with 95% intervals.

python evaluate.py                               the newest finished run, on the test split of each of its data sets
python evaluate.py --run RUN --compare OTHER     a paired comparison with another run or a plain model
python evaluate.py --run RUN --dataset_name D    other data, less what the run has already seen
python evaluate.py --summarise RUN RUN ...       a row for each system, with mean and spread over seeds or folds
"""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clonegraph.allocator import keep_freed_memory
from clonegraph.cli import Arguments, command, printable, say
from clonegraph.errors import InputError

if TYPE_CHECKING:
    from clonegraph.evaluation.breakdowns import Subset
    from clonegraph.evaluation.outputs import Destination
    from clonegraph.evaluation.systems import Model

PROBLEMS_PRINTED = 5
DATA_FLAGS = {
    "dataset_config": "which configuration to read, of a Hub data set that has several",
    "encoding": "the encoding of text that is not Unicode, such as cp1251 or gbk",
    "language": "the language of data that names none, or a comma list to select from a mixed table",
    "code_column": 'the code column, or the two of a pair table as "a,b", if the names are unusual',
    "label_column": "the label column of a pair table, if its name is unusual",
    "group_column": 'the problem column, or the two of a pair table as "a,b", if the names are unusual',
    "data_seed": "deals the splits and draws the sample of pairs (default: the run's setting, or 42)",
    "max_test_samples": "the most pairs in the sample, whichever split is evaluated (default: the run's setting)",
    "cache_dir": "where pools and features are cached (default: the run's setting)",
}


def parse_arguments(argv: Arguments) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    models, data, results = (parser.add_argument_group(title) for title in ("models", "data", "results"))
    models.add_argument("--run", help="a run or a plain model, by folder or Hub id (default: the newest finished run)")
    models.add_argument("--compare", metavar="RUN", help="a second one, scored on the same pairs and resamples")
    models.add_argument("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    data.add_argument("--split", choices=["train", "validation", "test"], default="test", help="default: test")
    data.add_argument(
        "--dataset_name", action="append", help="a Hub id, file or folder; may be repeated (default: the run's own)"
    )
    for name, text in DATA_FLAGS.items():
        data.add_argument(f"--{name}", type=int if name in ("data_seed", "max_test_samples") else str, help=text)
    results.add_argument(
        "--breakdown", metavar="COLUMN", action="append", help="also give figures for each value of this column"
    )
    results.add_argument("--summarise", nargs="+", metavar="RUN", type=Path, help="make one table of evaluated runs")
    results.add_argument(
        "--output_dir",
        type=Path,
        help="where results go (default: the run's folder); --summarise writes Markdown, CSV and LaTeX there",
    )
    arguments = parser.parse_args(argv)
    if arguments.max_test_samples is not None and arguments.max_test_samples < 2:
        raise InputError("--max_test_samples must be at least 2: a clone and a non-clone")
    given = [name for name, value in vars(arguments).items() if value is not None]
    if arguments.summarise and (others := [name for name in given if name not in ("summarise", "split", "output_dir")]):
        raise InputError(f"--summarise reads finished evaluations, so it does not take --{others[0]}")
    return arguments


def evaluate(arguments: argparse.Namespace) -> None:
    from clonegraph.evaluation import outputs
    from clonegraph.evaluation.breakdowns import subsets_by
    from clonegraph.evaluation.evaluation_set import choose_sets
    from clonegraph.evaluation.systems import Model
    from clonegraph.runs import Run

    # All the data and every output are checked before anything slow starts.
    given = {"run": arguments.run} | ({"compared": arguments.compare} if arguments.compare else {})
    runs = {role: Run.open(name, arguments.device or "auto") for role, name in given.items()}
    folder = outputs.choose_folder(arguments.output_dir, arguments.run, list(runs.values()))
    flags = {name: getattr(arguments, name) for name in DATA_FLAGS if getattr(arguments, name) is not None}
    eval_sets = choose_sets(list(runs.values()), arguments.split, arguments.dataset_name or [], flags)
    columns = [{name: subsets_by(name, each) for name in arguments.breakdown or []} for each in eval_sets]
    destinations = outputs.choose_destinations(folder, runs["run"], eval_sets)

    names = outputs.run_names(given, runs)
    for eval_set, subsets, destination in zip(eval_sets, columns, destinations, strict=True):
        evaluate_on({role: Model(names[role], run, eval_set) for role, run in runs.items()}, subsets, destination)


def evaluate_on(models: dict[str, "Model"], columns: dict[str, list["Subset"]], destination: "Destination") -> None:
    """Score one data set with every system, and write and print the results."""
    from clonegraph.evaluation import outputs, text_tables
    from clonegraph.evaluation.assessment import assess, describe, hard_pairs, lead, model_notes
    from clonegraph.evaluation.bootstrap import Bootstrap
    from clonegraph.evaluation.breakdowns import breakdowns
    from clonegraph.evaluation.report import report
    from clonegraph.evaluation.robustness import under_renaming
    from clonegraph.evaluation.systems import System, baselines
    from clonegraph.storage import write_text

    say("Scoring pairs")
    model = models["run"]
    eval_set, parts = model.eval_set, model.parts()
    systems: dict[str, System] = {"run": model, **baselines(eval_set), **models, **parts}

    # Every system meets the same pairs and the same resamples, which is what makes differences paired.
    bootstrap = Bootstrap(eval_set.units, eval_set.config.data_seed)
    hard = hard_pairs(eval_set.pairs[:, 2], systems["baseline"].scores)
    assessments = {role: assess(system, eval_set, hard, bootstrap) for role, system in systems.items()}
    by_role: dict[str, Any] = {}
    notes = eval_set.notes()
    for role, assessment in assessments.items():
        by_role[role] = describe(assessment, eval_set) | breakdowns(assessment, eval_set, columns)
        if role != "run":
            by_role[role]["lead"] = lead(assessments["run"], assessment)
        if role in models:
            run = models[role].run
            by_role[role] |= {
                "fingerprint": run.fingerprint,
                "settings": asdict(run.config) if run.is_trained else None,
            }
            notes += model_notes(by_role[role])
    figures = by_role.pop("run") | {"parts": {name: by_role.pop(name) for name in parts}} | by_role
    figures |= {"rewrites": {"renamed": under_renaming(model, bootstrap)}, "data": eval_set.describe(), "notes": notes}

    outputs.write_scores(destination.scores, model, assessments)
    if eval_set.is_benchmark and (eval_set.has_problems or model.has_threshold):
        outputs.write_predictions(destination.predictions, eval_set, assessments["run"])
        say(f"Predictions for CodeXGLUE's evaluator: {destination.predictions}")
    charted = [each for role, each in assessments.items() if role not in parts]
    write_text(destination.report, report(figures, model, charted))
    outputs.write_metrics(destination, figures)

    print(*map(printable, [text_tables.headline(figures), *(f"Note: {note}" for note in notes)]), sep="\n")
    for table in text_tables.all_tables(figures, PROBLEMS_PRINTED):
        print(f"\n{table}")
    say(f"\nFigures: {destination.metrics}\nReport:  {destination.report}\nScores:  {destination.scores}\n")


def summarise(paths: list[Path], split: str, folder: Path | None) -> None:
    from clonegraph.evaluation import summary, summary_formats

    tables = summary.summarise(paths, split)
    if folder:
        say("Written: " + ", ".join(map(str, summary_formats.write_all(tables, folder.expanduser(), paths))))
    print(*map(summary_formats.as_text, tables), sep="\n\n")


@command
def main(argv: Arguments) -> None:
    arguments = parse_arguments(argv)
    if arguments.summarise:
        summarise(arguments.summarise, arguments.split, arguments.output_dir)
    else:
        keep_freed_memory()
        evaluate(arguments)


if __name__ == "__main__":
    sys.exit(main())
