"""Train a clone detector: preprocess if needed, train, keep the best checkpoint, and calibrate it on validation.

python train.py                      # GraphCodeBERT on PoolC, on a GPU
python train.py --preset cpu --dataset_name snippets.parquet --max_minutes 10
torchrun --nproc_per_node 4 train.py
"""

import sys
import time
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from clonegraph.cli import Arguments, command, say
from clonegraph.config import Config
from clonegraph.flags import config_parser, parse_config

if TYPE_CHECKING:
    from clonegraph.training.objective import Objective
    from clonegraph.training.samplers import TrainingSet
    from clonegraph.training.state import State
    from clonegraph.training.validation import Validator


def train(config: Config) -> Path:
    """Returns the finished run's folder."""
    from clonegraph.features.documents import Layout
    from clonegraph.features.prepared import prepare_data
    from clonegraph.model.engine import Engine
    from clonegraph.training import folder as run_folder
    from clonegraph.training import setup
    from clonegraph.training.monitor import describe
    from clonegraph.training.objective import Objective
    from clonegraph.training.ranks import Ranks
    from clonegraph.training.samplers import TrainingSet
    from clonegraph.training.validation import Validator

    named, ranks = run_folder.choose_folder(config), Ranks()
    engine = Engine.choose(config.precision, Layout.of(config).slots)
    if not engine.on_gpu and config.model_name_or_path == Config.model_name_or_path:
        say("No GPU was found, and this model is slow on a CPU. `--preset cpu` trains a small one in ten minutes.")
    with ranks.main_first():
        prepared = prepare_data(config)
        network, inherited = setup.first_network(config, prepared.tokenizer), run_folder.inherited_keys(config)
    examples = TrainingSet(prepared, config)
    objective = Objective(network, examples, engine, ranks)

    opening = run_folder.opened(named, config, prepared, examples.dropped) if ranks.is_main else nullcontext()
    with opening as own_folder, setup.explaining_memory_errors(objective.max_tokens):
        folder: Path = ranks.from_main(own_folder)
        if ranks.is_main:
            say(f"Training in {folder} on {engine.name}")
        validator = Validator(examples, engine) if ranks.is_main else None
        state = fit(objective, examples, validator, folder)
        if validator:
            outcome = validator.return_to_best(network, state)
            minutes = round((state.seconds + state.lexicon_seconds) / 60, 2)
            facts = {"steps": state.step, "best_step": state.best_step, "minutes": minutes}
            how = {"device": engine.name, "ranks": ranks.count, "validation": outcome.figures}
            run_folder.finish(
                folder, network, outcome.space, validator.calibrate(network, outcome), prepared, inherited, facts | how
            )
            say(f"Kept step {state.best_step} of {state.step}: {describe(outcome.figures)}. The run is in {folder}")
    return folder


def fit(objective: "Objective", examples: "TrainingSet", validator: "Validator | None", folder: Path) -> "State":
    """The training loop. Only the main rank has a validator, and only it writes."""
    from clonegraph.model.batch import send
    from clonegraph.training import setup
    from clonegraph.training.monitor import Monitor
    from clonegraph.training.optimizer import Optimizer
    from clonegraph.training.schedule import Schedule
    from clonegraph.training.state import State, seed_step

    network, config, engine, ranks = objective.network, objective.config, objective.engine, objective.ranks
    optimizer = Optimizer(objective)
    state = State.restore(folder, objective, optimizer)
    if not state.step:
        (state.lexicon_seconds,) = ranks.largest([validator.lexicon_seconds if validator else 0.0])
    schedule = Schedule.of(config, examples.steps_per_epoch, state.lexicon_seconds)
    network.encoder.compile_training = setup.should_compile(config, engine, schedule)
    loss_of, batches = ranks.wrap(objective), islice(examples, state.step, None)
    progress = schedule.progress(state.step, state.seconds)
    started, saved_at = time.monotonic() - state.seconds, state.seconds

    with closing(Monitor(folder if validator else None, state, progress)) as monitor, setup.stop_requests() as stops:
        while progress < 1:
            batch, pretraining = next(batches), progress < config.pretrain_fraction
            rate = schedule.rate(schedule.progress(state.step + 0.5, state.seconds))
            loss, vectors = loss_of.train()(batch, seed_step(config.seed, state.step, ranks.index), pretraining)
            optimizer.step(loss, rate)
            if vectors is not None:
                state.remember(vectors, send(batch.classes, engine.device))

            state.step += 1
            state.seconds, stop = ranks.largest([time.monotonic() - started, max(stops, default=0)])
            progress = schedule.progress(state.step, state.seconds)
            monitor.step(loss, len(batch.snippets), rate * config.learning_rate, progress)

            due = int(progress * config.num_validations)
            if validator and due > state.validations:
                state.validations = due
                if progress == 1 or (not pretraining and validator.is_affordable(state, len(batch.snippets))):
                    monitor.checked_loss()
                    monitor.validation(validator.keep_if_best(network, state).figures)

            if validator and (stop or progress == 1 or state.seconds - saved_at >= 60 * config.checkpoint_minutes):
                monitor.checked_loss()
                state.save(folder, objective, optimizer)
                saved_at = state.seconds
            if stop:
                ranks.wait()  # torchrun ends every rank once one has gone, and the first is still saving
                say(f"Stopped at step {state.step}. Carry on with --resume --output_dir {folder}")
                raise SystemExit(128 + int(stop))
    return state


@command
def main(argv: Arguments) -> None:
    parser = config_parser(__doc__)
    config, _ = parse_config(parser, argv)
    if config.resume:
        from clonegraph.runs import CONFIG_FILE
        from clonegraph.training.folder import unfinished_run

        if folder := unfinished_run(config.output_dir):  # its own settings stand where none are given
            config, _ = parse_config(parser, argv, base=folder / CONFIG_FILE)
    train(config)


if __name__ == "__main__":
    sys.exit(main())
