"""Training, encoding and scoring beside the plain method and sentence-transformers. Higher ratios are better."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks import peers
from benchmarks.plain import PlainModel
from benchmarks.timing import seconds, show
from clonegraph import Detector
from clonegraph.config import Config
from clonegraph.data.corpus import load_corpus
from clonegraph.features.prepared import prepare_data
from clonegraph.model.runtime import Runtime
from clonegraph.runs import Run
from clonegraph.training import setup
from clonegraph.training.objectives import Contrastive, make_objective
from clonegraph.training.optimizer import Optimizer
from clonegraph.training.ranks import Ranks
from clonegraph.training.step import TrainingStep
from clonegraph.training.training_set import Examples, TrainingSet

GPU = torch.cuda.is_available()
WARM_UP, STEPS = (6, 20) if GPU else (0, 1)  # a base-size step takes up to a minute on a CPU
PEER_BATCH = 128 if GPU else 4  # padding leaves the peers no room, or on a CPU no time, for more
PAIRS = 500_000
AGREEMENT = 0.995  # the least cosine between our vector and a peer's, in half precision


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    def wait() -> None:
        if GPU:
            torch.cuda.synchronize()

    wait()
    return seconds(lambda: (work(), wait()), repeats)  # type: ignore[func-returns-value]


def matrix_product_rate(runtime: Runtime) -> float:
    """Operations a second, sustained."""
    size, count = (8192, 200) if GPU else (2048, 10)
    matrix = torch.randn(size, size, device=runtime.device).to(runtime.dtype)
    return 2 * size**3 * count / timed(lambda: [(matrix @ matrix.T).shape for _ in range(count)], 2)


def _speed(step: Callable[[Any], object], batches: list[Any], size: int) -> float:
    for batch in batches[:WARM_UP]:
        step(batch)
    return size * len(batches[WARM_UP:]) / timed(lambda: [step(batch) for batch in batches[WARM_UP:]])


def _our_training(config: Config) -> tuple[float, float]:
    """Snippets a second, and the operations that an average snippet's real tokens take."""
    data = prepare_data(replace(config, compile="on"))
    network = setup.first_network(data.config, data.tokenizer)
    step = TrainingStep(network, make_objective(TrainingSet(data), network), Runtime.choose(config.precision), Ranks())
    torch.compiler.reset()  # a run has one row length; after two, the compiler falls back on slower, general kernels
    setup.compile_if_worthwhile(step, steps_per_epoch=1)
    optimizer, rng = Optimizer(step), np.random.default_rng(0)
    batches = list(islice(step.objective.seeded_batches(), WARM_UP + STEPS))
    speed = _speed(lambda batch: optimizer.step(step(batch, rng, False)[0], 0.1), batches, config.batch_size)
    features, encoder = data.features, network.encoder
    slots = features.slots[features.truncated(np.concatenate([each.snippets for each in batches[WARM_UP:]]), "right")]
    matrices = sum(each.numel() for each in encoder.layer_matrices())
    return speed, float(np.mean(6 * matrices * slots + 12 * encoder.num_layers * encoder.hidden_size * slots**2))


def _peer_training(
    config: Config, model: nn.Module, collate: Callable[[np.ndarray], Any], run: Callable[[Any], Tensor]
) -> float:
    """The contrastive loss and AdamW alone. The peer's batches are made before the clock starts."""
    config = replace(config, batch_size=PEER_BATCH, class_proxies=False)
    runtime, objective = Runtime.choose(config.precision), Contrastive(TrainingSet(prepare_data(config)), 0)
    optimizer = torch.optim.AdamW(model.train().parameters(), 1e-6, fused=True)

    def step(batch: tuple[Examples, Any]) -> None:
        with runtime.autocast():
            vectors = run(batch[1])
        objective.loss(vectors.float(), batch[0]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    examples = islice(objective.seeded_batches(), WARM_UP + min(STEPS, 6))
    return _speed(step, [(each, collate(each.snippets)) for each in examples], PEER_BATCH)


def _sentence_transformer(config: Config) -> SentenceTransformer:
    dropouts = {"hidden_dropout_prob": config.dropout, "attention_probs_dropout_prob": 0.0}
    peer = SentenceTransformer(config.model_name_or_path, config_kwargs=dropouts, model_kwargs={"dtype": torch.float32})
    peer.max_seq_length = config.code_length - 1
    return peer


def training(name: str, config: Config) -> None:
    """Our whole step, with the graph, Muon, proxies and renaming, beside the peers' bare ones."""
    runtime, codes = Runtime.choose(config.precision), load_corpus(config).snippets["code"]
    rate, (ours, operations) = matrix_product_rate(runtime), _our_training(config)
    bare = _our_training(replace(config, matrix_learning_rate=0.0, rename_probability=0.0, class_proxies=False))[0]
    plain = PlainModel(Path(config.model_name_or_path), dropout=config.dropout).to(runtime.device)
    language, peer = str(config.language), _sentence_transformer(config)

    def tokenised(rows: np.ndarray) -> dict[str, Any]:
        inputs = peer.preprocess(codes.take(rows).to_pylist())
        return {key: value.to(runtime.device) if isinstance(value, Tensor) else value for key, value in inputs.items()}

    padded = _peer_training(config, plain, lambda rows: plain.inputs(codes.take(rows).to_pylist(), language), plain)
    theirs = _peer_training(config, peer, tokenised, lambda inputs: peer(inputs)["sentence_embedding"])
    show(
        f"Training, {name}",
        f"{ours:.2f} snippets/s",
        ("plain", f"{padded:.2f}", ours / padded),
        ("sentence-transformers", f"{theirs:.2f}", ours / theirs),
        ("without Muon, proxies and renaming", f"{bare:.2f}", ours / bare),
        ("matrix products", f"{rate / 1e12:.2f} TFLOP/s", ours * operations / rate),
    )


def encoding(name: str, run: Run, config: Config, count: int, onnx: Path | None) -> None:
    """From text to vectors: `Detector.encode`, beside sentence-transformers on the backbone that the run came from."""
    codes = load_corpus(config).snippets["code"]
    texts = codes.take(np.random.default_rng(0).permutation(len(codes))[:count]).to_pylist()
    detector, peer = Detector(run), _sentence_transformer(run.config).to(run.embedder.runtime.dtype)
    sizes = (128, 512) if GPU else (1, 8)
    encoders = {"sentence-transformers": partial(peer.encode, texts)}
    if onnx:
        encoders["its int8 ONNX form"] = partial(peers.onnx_encoder(onnx, peer), texts)
    repeats = 2 if GPU or count < 100 else 1
    theirs = {
        each: len(texts) / min(timed(partial(encode, batch_size=size), repeats) for size in sizes)
        for each, encode in encoders.items()
    }
    ours = len(texts) / timed(lambda: detector.encode(texts, config.language), repeats)
    others = ((each, f"{speed:.0f}", ours / speed) for each, speed in theirs.items())
    show(f"Encoding, {name}", f"{ours:.0f} snippets/s", *others)


def scoring(run: Run, config: Config) -> None:
    """The plain method is timed on a sample of the pairs, with its inputs made beforehand."""
    embedder, corpus = run.embedder, load_corpus(replace(config, max_test_samples=PAIRS))
    test = corpus.splits["test"]
    pairs = np.searchsorted(test.snippets, test.pairs[:, :2])
    ours = timed(lambda: embedder.similarity.of_pairs(embedder.embed_corpus(corpus, test.snippets), pairs), 1 + GPU)

    sample, runtime = test.pairs[: 64 if GPU else 8, :2].ravel(), embedder.runtime
    codes, language = corpus.snippets["code"].take(sample).to_pylist(), str(config.language)
    plain = PlainModel(run.folder, run.config.code_length, run.config.data_flow_length).eval().to(runtime.device)
    inputs = plain.inputs(codes, language)
    with torch.no_grad(), runtime.autocast():
        expected = plain(inputs).cpu()
        theirs = timed(lambda: plain(inputs), 2) * 2 * len(pairs) / len(sample)
    cut = replace(run, config=replace(run.config, windows=False)).embedder
    if (
        not (cosine := F.cosine_similarity(cut.pool(cut.parse(codes, [language] * len(codes))), expected).min())
        >= AGREEMENT
    ):
        raise RuntimeError(f"our vectors and those of the plain method differ: cosine {cosine:.4f}")
    show(
        f"Scoring {len(pairs):,} pairs",
        f"{ours:.2f} s",
        (f"plain, from {len(sample) // 2} pairs,", f"{theirs:.0f} s", theirs / ours),
    )
