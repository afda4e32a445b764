"""Train a clone detector: preprocess if needed, train, keep the best checkpoint, and calibrate it on validation.

python train.py                      # GraphCodeBERT on PoolC, on a GPU
python train.py --preset cpu --dataset_name snippets.parquet --max_minutes 10
torchrun --nproc_per_node 4 train.py
"""

from __future__ import annotations

import sys
import time
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from clonegraph.allocator import keep_freed_memory
from clonegraph.cli import Arguments, command, say
from clonegraph.config import Config
from clonegraph.flags import config_parser, parse_config

if TYPE_CHECKING:
    from clonegraph.training.state import State
    from clonegraph.training.step import TrainingStep
    from clonegraph.training.validation import Validator


def train(config: Config) -> Path:
    """Returns the finished run's folder."""
    from clonegraph import runs
    from clonegraph.features.architecture import for_checkpoint
    from clonegraph.features.prepared import prepare_data
    from clonegraph.model.runtime import Runtime
    from clonegraph.training import run_folder, setup
    from clonegraph.training.lexical_training import train_lexical_model
    from clonegraph.training.monitor import describe
    from clonegraph.training.objectives import make_objective
    from clonegraph.training.ranks import Ranks
    from clonegraph.training.step import TrainingStep
    from clonegraph.training.training_set import TrainingSet
    from clonegraph.training.validation import Validator

    ranks = Ranks(config.device)
    runtime = Runtime.choose(config.precision, config.device)
    setup.check_before_downloading(config, runtime)
    with ranks.main_first():
        config = for_checkpoint(config)
        named = run_folder.choose_folder(config) if ranks.is_main else None  # the others would find it taken
        inherited = runs.inherited_keys(config)
        data = prepare_data(config, inherited)
        network = setup.first_network(config, data.tokenizer)
    training_set = TrainingSet(data)
    step = TrainingStep(network, make_objective(training_set, network), runtime, ranks)
    steps_per_epoch = step.objective.steps_per_epoch()

    opening = run_folder.opened(named, training_set) if ranks.is_main else nullcontext()
    with opening as own_folder, setup.explaining_memory_errors(step.max_tokens):
        folder: Path = ranks.from_main(own_folder)
        validator, started = None, time.monotonic()
        if ranks.is_main:  # it alone validates and writes
            say(f"Training in {folder} on {runtime.name}")
            lexical = train_lexical_model(training_set) if config.lexical_size and not network.head else None
            validator = Validator(data, lexical, runtime)
        setup.compile_if_worthwhile(step, steps_per_epoch)
        state = train_encoder(step, steps_per_epoch, validator, folder, setup_seconds=time.monotonic() - started)

        if validator:
            outcome = validator.return_to_best(network, state)
            facts = {
                "steps": state.step,
                "best_step": state.best_step,
                "minutes": round((state.seconds + state.setup_seconds) / 60, 2),
                "device": runtime.name,
                "ranks": ranks.count,
                "validation": outcome.figures,
                "part_thresholds": validator.part_thresholds(outcome),
            }
            run_folder.finish(folder, data, network, outcome.head, inherited, validator.calibrate(outcome), facts)
            say(f"Kept step {state.best_step} of {state.step}: {describe(outcome.figures)}. The run is in {folder}")
    return folder


def train_encoder(
    step: TrainingStep, steps_per_epoch: float, validator: Validator | None, folder: Path, setup_seconds: float
) -> State:
    """The training loop. `setup_seconds` come out of a time budget before its schedule starts."""
    from clonegraph.training import setup
    from clonegraph.training.monitor import Monitor
    from clonegraph.training.optimizer import Optimizer
    from clonegraph.training.schedule import Schedule
    from clonegraph.training.state import State, seed_step

    network, config, ranks = step.network, step.config, step.ranks
    optimizer = Optimizer(step)
    state = State.restore(folder, step, optimizer)
    if not state.step:
        (state.setup_seconds,) = ranks.largest([setup_seconds])
    schedule = Schedule.of(config, steps_per_epoch, state.setup_seconds)
    loss_of, batches = ranks.wrap(step), islice(step.objective.seeded_batches(), state.step, None)
    progress = schedule.progress(state.step, state.seconds)
    started, saved_at = time.monotonic() - state.seconds, state.seconds

    with closing(Monitor(folder if validator else None, state, progress)) as monitor, setup.stop_requests() as stops:
        while progress < 1:
            batch, pretraining = next(batches), progress < config.pretrain_fraction
            rate = schedule.rate(schedule.progress(state.step + 0.5, state.seconds))
            loss, vectors = loss_of.train()(batch, seed_step(config.seed, state.step, ranks.index), pretraining)
            optimizer.step(loss, rate)
            if vectors is not None:
                state.remember(vectors, batch)

            state.step += 1
            state.seconds, stop = ranks.largest([time.monotonic() - started, max(stops, default=0)])
            progress = schedule.progress(state.step, state.seconds)
            monitor.step(loss, len(batch.snippets), optimizer.rates(rate), progress)

            due = int(progress * config.num_validations)
            if validator and due > state.validations:
                state.validations = due
                if progress == 1 or (not pretraining and validator.is_affordable(state, len(batch.snippets))):
                    monitor.checked_loss()
                    monitor.validation(validator.keep_if_best(network, state, is_last=progress == 1))

            if validator and (stop or progress == 1 or state.seconds - saved_at >= 60 * config.checkpoint_minutes):
                monitor.checked_loss()
                state.save(folder, step, optimizer)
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
        from clonegraph.runs import read_config
        from clonegraph.training.run_folder import unfinished_run

        if folder := unfinished_run(config.output_dir):  # its own settings stand where none are given
            config, _ = parse_config(parser, argv, base=read_config(folder))
    keep_freed_memory()
    train(config)


if __name__ == "__main__":
    sys.exit(main())
