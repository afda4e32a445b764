"""Training, encoding and scoring beside the plain method and sentence-transformers. Higher ratios are better."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from clonegraph.model.engine import Engine
from clonegraph.model.inference import encode
from clonegraph.training.losses import supervised_contrastive
from clonegraph.training.objective import Objective
from clonegraph.training.samplers import Examples, TrainingSet
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.plain import PlainModel
from benchmarks.timing import seconds, show
from clonegraph.config import Config
from clonegraph.data.corpus import load_corpus
from clonegraph.features.documents import Layout, build_features
from clonegraph.features.prepared import prepare_data
from clonegraph.features.subtokens import joined_texts
from clonegraph.model.weights import pretrained_network
from clonegraph.runs import Run
from clonegraph.training.optimizer import Optimizer
from clonegraph.training.ranks import Ranks

GPU = torch.cuda.is_available()
WARM_UP, STEPS = (6, 20) if GPU else (1, 2)
BATCH, PEER_BATCH = (256, 128) if GPU else (32, 8)  # padding leaves the peers no room, or on a CPU no time, for more
PAIRS = 500_000
AGREEMENT = 0.995  # the least cosine between our vector and a peer's, in half precision


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    def wait() -> None:
        if GPU:
            torch.cuda.synchronize()

    wait()
    return seconds(lambda: (work(), wait()), repeats)  # type: ignore[func-returns-value]


def matrix_product_rate(engine: Engine) -> float:
    """Operations a second, sustained."""
    size, count = (8192, 200) if GPU else (2048, 20)
    matrix = torch.randn(size, size, device=engine.device).to(engine.dtype)
    return 2 * size**3 * count / timed(lambda: [(matrix @ matrix.T).shape for _ in range(count)], 2)


def _speed(step: Callable[[Any], object], batches: list[Any], size: int) -> float:
    for batch in batches[:WARM_UP]:
        step(batch)
    return size * len(batches[WARM_UP:]) / timed(lambda: [step(batch) for batch in batches[WARM_UP:]])


def _our_training(config: Config) -> tuple[float, float]:
    """Snippets a second, and the operations that an average snippet's real tokens take."""
    training = TrainingSet(prepare_data(config), config)
    engine, network = Engine.choose(config.precision, Layout.of(config).slots), pretrained_network(config)
    network.encoder.compile_training = engine.can_compile
    torch.compiler.reset()  # a run has one row length; after two, the compiler falls back on slower, general kernels
    objective, rng = Objective(network, training, engine, Ranks()), np.random.default_rng(0)
    optimizer, batches = Optimizer(objective), list(islice(training, WARM_UP + STEPS))
    speed = _speed(lambda batch: optimizer.step(objective(batch, rng, False)[0], 0.1), batches, config.batch_size)
    features, shape = training.prepared.features, network.encoder.shape
    slots = features.slots[features.truncated(np.concatenate([each.snippets for each in batches[WARM_UP:]]), "right")]
    matrices = sum(each.numel() for each in network.encoder.layers.parameters() if each.ndim == 2)
    return speed, float(np.mean(6 * matrices * slots + 12 * shape.num_hidden_layers * shape.hidden_size * slots**2))


def _peer_training(
    config: Config, model: nn.Module, collate: Callable[[np.ndarray], Any], run: Callable[[Any], Tensor]
) -> float:
    """The same loss and optimizer. The peer's batches are made before the clock starts."""
    config = replace(config, batch_size=PEER_BATCH)
    engine, optimizer = (
        Engine.choose(config.precision, 0),
        torch.optim.AdamW(model.train().parameters(), 1e-6, fused=True),
    )

    def step(batch: tuple[Examples, Any]) -> None:
        with engine.autocast():
            vectors = run(batch[1])
        supervised_contrastive(vectors.float(), torch.from_numpy(batch[0].classes).to(engine.device), 0.07).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    examples = islice(TrainingSet(prepare_data(config), config), WARM_UP + min(STEPS, 6))
    return _speed(step, [(each, collate(each.snippets)) for each in examples], PEER_BATCH)


def _sentence_transformer(config: Config) -> SentenceTransformer:
    dropouts = {"hidden_dropout_prob": config.dropout, "attention_probs_dropout_prob": 0.0}
    peer = SentenceTransformer(config.model_name_or_path, config_kwargs=dropouts, model_kwargs={"dtype": torch.float32})
    peer.max_seq_length = config.code_length - 1
    return peer


def training(name: str, recipe: Config, batch_size: int) -> None:
    recipe = replace(recipe, batch_size=batch_size)
    config = replace(recipe, matrix_learning_rate=0.0, rename_probability=0.0, class_proxies=False)
    engine, corpus = Engine.choose(config.precision, 0), load_corpus(config)
    rate, (ours, operations) = matrix_product_rate(engine), _our_training(config)
    plain = PlainModel(Path(config.model_name_or_path), dropout=config.dropout).to(engine.device)
    codes, language = corpus.snippets["code"], str(config.language)
    theirs = _peer_training(config, plain, lambda rows: plain.inputs(codes.take(rows).to_pylist(), language), plain)
    show(
        f"Training, {name}",
        f"{ours:.1f} snippets/s",
        ("plain", f"{theirs:.1f}", ours / theirs),
        ("matrix products", f"{rate / 1e12:.2f} TFLOP/s", ours * operations / rate),
    )
    show(f"Training with Muon, proxies and renaming, {name}", f"{_our_training(recipe)[0]:.1f} snippets/s")

    peer = _sentence_transformer(config)

    def tokenised(rows: np.ndarray) -> dict[str, Any]:
        inputs = peer.preprocess(joined_texts(corpus.parsed.take(rows), " "))
        return {key: value.to(engine.device) if isinstance(value, Tensor) else value for key, value in inputs.items()}

    ours = _our_training(replace(config, data_flow_length=0))[0]
    theirs = _peer_training(config, peer, tokenised, lambda inputs: peer(inputs)["sentence_embedding"])
    show(
        f"Training, no graph, {name}",
        f"{ours:.1f} snippets/s",
        ("sentence-transformers", f"{theirs:.1f}", ours / theirs),
    )


def encoding(name: str, config: Config, count: int) -> None:
    """From source tokens to vectors, tokenising included. Both sides get the same sub-tokens."""
    config = replace(config, data_flow_length=0, windows=False)
    prepared, layout = prepare_data(config), Layout.of(config)
    parsed = prepared.parsed.take(np.random.default_rng(0).permutation(len(prepared.parsed))[:count])
    engine, texts = Engine.choose(config.precision, layout.slots), joined_texts(parsed, " ")
    network, peer = pretrained_network(config).for_scoring(engine), _sentence_transformer(config).to(engine.dtype)
    vectors: dict[str, Tensor] = {}

    def run_ours() -> None:
        vectors["ours"] = encode(
            network, engine, build_features(parsed, prepared.tokenizer, layout), np.arange(len(parsed))
        )

    def run_theirs(batch_size: int) -> None:
        vectors["theirs"] = peer.encode(texts, batch_size=batch_size, convert_to_tensor=True).float().cpu()

    theirs = len(texts) / min(timed(partial(run_theirs, size), 1 + GPU) for size in ((128, 512) if GPU else (8, 32)))
    ours = len(texts) / timed(run_ours, 2)
    _check(vectors["ours"], vectors["theirs"], "sentence-transformers")
    show(f"Encoding, {name}", f"{ours:.0f} snippets/s", ("sentence-transformers", f"{theirs:.0f}", ours / theirs))


def scoring(run: Path, config: Config) -> None:
    """The plain method is timed on a sample of the pairs, with its inputs made beforehand."""
    embedder, corpus = Run.load(run).embedder, load_corpus(replace(config, max_test_samples=PAIRS))
    test = corpus.splits["test"]
    pairs = np.searchsorted(test.snippets, test.pairs[:, :2])
    ours = timed(lambda: embedder.similarity.of_pairs(embedder.embed_corpus(corpus, test.snippets), pairs), 1 + GPU)

    sample, engine = test.pairs[: 64 if GPU else 8, :2].ravel(), embedder.engine
    plain = PlainModel(run).eval().to(engine.device)
    inputs = plain.inputs(corpus.snippets["code"].take(sample).to_pylist(), str(config.language))
    with torch.no_grad(), engine.autocast():
        expected = plain(inputs).cpu()
        theirs = timed(lambda: plain(inputs), 2) * 2 * len(pairs) / len(sample)
    cut = build_features(corpus.parsed.take(sample), embedder.tokenizer, replace(embedder.layout, window_stride=None))
    _check(encode(embedder.network, engine, cut, np.arange(len(sample))), expected, "the plain method")
    show(
        f"Scoring {len(pairs):,} pairs",
        f"{ours:.2f} s",
        (f"plain, from {len(sample) // 2} pairs,", f"{theirs:.0f} s", theirs / ours),
    )


def _check(ours: Tensor, theirs: Tensor, peer: str) -> None:
    if not (cosine := F.cosine_similarity(ours, theirs).quantile(0.01).item()) >= AGREEMENT:
        raise RuntimeError(f"our vectors and those of {peer} differ: cosine {cosine:.4f}")
