"""The start of a run: its first weights, whether to compile, and the signals that stop it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from clonegraph.config import Config
from clonegraph.errors import InputError
from clonegraph.features.shape import scratch_shape
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.features.vocabulary import read_glove
from clonegraph.model import weights
from clonegraph.model.engine import Engine
from clonegraph.model.network import GraphCodeBERTForCloneDetection
from clonegraph.training.schedule import Schedule

WORTH_COMPILING_SECONDS, WORTH_COMPILING_SNIPPETS = 150, 200_000


def first_network(config: Config, tokenizer: CodeTokenizer) -> GraphCodeBERTForCloneDetection:
    torch.manual_seed(config.seed)
    if not config.from_scratch:
        return weights.pretrained_network(config)
    network = weights.new_network(scratch_shape(config, tokenizer.backend.get_vocab_size()), config)
    if config.glove_path:
        words, vectors = read_glove(config.glove_path)
        found = {row: at for at, word in enumerate(words) if (row := tokenizer.backend.token_to_id(word)) is not None}
        # A random map to the model's width keeps the angles between words, exactly so if it is no narrower.
        projection = torch.nn.init.orthogonal_(torch.empty(vectors.shape[1], config.hidden_size))
        known = torch.from_numpy(vectors[list(found.values())]) @ projection
        network.encoder.words.data[list(found)] = (
            known * weights.INITIAL_DEVIATION / (known.square().mean().sqrt() + 1e-9)
        )
    return network


def should_compile(config: Config, engine: Engine, schedule: Schedule) -> bool:
    if not engine.on_gpu or config.compile != "auto":
        return engine.on_gpu and config.compile == "on"
    has_time = config.max_minutes is None or 60 * config.max_minutes >= WORTH_COMPILING_SECONDS
    is_long = has_time and schedule.steps * config.batch_size >= WORTH_COMPILING_SNIPPETS
    return is_long and engine.can_compile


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
