"""The start of a run: its first weights, whether to compile, and the signals that stop it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from clonegraph import hub
from clonegraph.cli import say
from clonegraph.config import BUILT_IN_OBJECTIVES, Config
from clonegraph.errors import InputError
from clonegraph.features.architecture import EncoderConfig
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.features.vocabulary import read_glove
from clonegraph.model.graph_encoder import INITIAL_DEVIATION, GraphEncoder
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.model.runtime import Runtime
from clonegraph.training.objectives import users_objective
from clonegraph.training.schedule import Schedule
from clonegraph.training.step import TrainingStep

WORTH_COMPILING_SECONDS, WORTH_COMPILING_SNIPPETS = 150, 200_000


def check_before_downloading(config: Config, runtime: Runtime) -> None:
    if not runtime.on_gpu and config.model_name_or_path == Config.model_name_or_path:
        say("This model is slow without a GPU. `--preset cpu` trains a small one in ten minutes.")
    if config.objective not in BUILT_IN_OBJECTIVES:
        users_objective(config.objective)


def first_network(config: Config, tokenizer: CodeTokenizer) -> GraphCodeBERTForCloneDetection:
    torch.manual_seed(config.seed)
    if not config.from_scratch:
        return GraphCodeBERTForCloneDetection.from_pretrained(hub.weights_folder(config.model_name_or_path), config)
    encoder = GraphEncoder(EncoderConfig.from_scratch(config, tokenizer.backend.get_vocab_size()), config)
    network = GraphCodeBERTForCloneDetection(encoder, config)
    encoder.initialise()
    if config.glove_path:
        words, vectors = read_glove(config.glove_path)
        found = {row: at for at, word in enumerate(words) if (row := tokenizer.backend.token_to_id(word)) is not None}
        # A random map to the model's width keeps the angles between words, exactly so if it is no narrower.
        projection = torch.nn.init.orthogonal_(torch.empty(vectors.shape[1], config.hidden_size))
        known = torch.from_numpy(vectors[list(found.values())]) @ projection
        encoder.words.data[list(found)] = known * INITIAL_DEVIATION / (known.square().mean().sqrt() + 1e-9)
    return network


def compile_if_worthwhile(step: TrainingStep, steps_per_epoch: float) -> None:
    """Compile before the first step, so that a failure costs nothing and the warm-up is not spent waiting."""
    encoder, config = step.network.encoder, step.config
    if not (isinstance(encoder, GraphEncoder) and _should_compile(config, step.runtime, steps_per_epoch)):
        return
    encoder.compile_training = True
    snippets = next(step.objective.seeded_batches()).snippets
    own = np.resize(snippets, -(-len(snippets) // step.ranks.count))
    try:
        for some in (own, own[: len(own) // 2 + 1]):  # a second number of rows makes it compile for any number
            step.train().encode(some, np.random.default_rng(0)).sum().backward()
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # compilers fail in many ways: no Python.h, no gcc, no room in a cache
        cause = " ".join(str(error).split())[:300]
        if config.compile == "on":
            raise InputError(f"compiling failed, so give --compile off: {cause}") from error
        say(f"Compiling failed, so training uses stock operations, which are slower: {cause}")
        encoder.compile_training = False
    step.zero_grad()


def _should_compile(config: Config, runtime: Runtime, steps_per_epoch: float) -> bool:
    if not runtime.on_gpu or config.compile != "auto":
        return runtime.on_gpu and config.compile == "on"
    schedule = Schedule.of(config, steps_per_epoch)
    is_long = (
        schedule.seconds >= WORTH_COMPILING_SECONDS and schedule.steps * config.batch_size >= WORTH_COMPILING_SNIPPETS
    )
    return is_long and runtime.dtype == torch.bfloat16


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM land in the list, so that the step can end and be saved. A second Ctrl-C acts at once."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if number == signal.SIGINT and received:
            raise KeyboardInterrupt
        received.append(number)

    watched = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, note) for number in watched}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def explaining_memory_errors(max_tokens: int) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"the GPU ran out of memory; lower --max_tokens_per_pass (now {max_tokens}), which leaves the gradients "
            "as they are, and add --resume"
        ) from error
