"""Everything that training reads: the corpus, the tokenizer and the features, from the cache or from an export."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clonegraph import hub, storage
from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data import leakage
from clonegraph.data.arrow import map_arrow, write_arrow
from clonegraph.data.corpus import Corpus, load_corpus
from clonegraph.errors import InputError
from clonegraph.features import export, packing, ragged, schema, vocabulary
from clonegraph.features.documents import Features, Layout, build_features
from clonegraph.features.shape import SHAPE_FILE, read_shape
from clonegraph.features.structure import with_structure
from clonegraph.features.subtokens import CodeTokenizer, joined_texts
from clonegraph.source.corpus import analyse_all

EXPORT_FILE = "export.json"  # written last: it marks the export as whole
EXPORT_ROW = 2048
TOKENIZER_SETTINGS = ("tokenizer", "vocab_size", "split_boundary", "split_probability", "min_frequency")
FIXED_BY_EXPORT = (
    *("language", "train_split", "heldout_split", "test_group_fraction", "num_folds", "fold", "balance_subsamples"),
    *("max_train_samples", "max_eval_samples", "max_test_samples", "class_weighting", "class_weight_threshold"),
    *("code_length", "data_flow_length", "windows", "window_stride", "truncation_side", *TOKENIZER_SETTINGS),
)


@dataclass(frozen=True)
class Prepared:
    corpus: Corpus
    tokenizer: CodeTokenizer
    parsed: pa.Table
    """The corpus's, with the syntax columns if the model reads them."""
    features: Features
    report: dict[str, Any]


def prepare_data(config: Config) -> Prepared:
    """The pool, its splits, the leakage gate and the features. Whatever is costly is cached."""
    if is_export(config.dataset_name):
        return load_export(Path(config.dataset_name).expanduser(), config)
    # A checkpoint that cannot be had is reported before the data is read.
    pretrained = None if config.from_scratch else pretrained_tokenizer(config)
    corpus = load_corpus(config)
    tokenizer, layout = pretrained or _fitted_tokenizer(corpus, config), Layout.of(config)

    def build(folder: Path) -> None:
        say("Building features")
        parsed = with_structure(corpus.snippets, corpus.parsed, config)
        features = build_features(parsed, tokenizer, layout, config.preprocessing_num_workers)
        write_arrow(folder / "documents.arrow", features.documents)
        if config.structure_embeddings:
            write_arrow(folder / "parsed.arrow", parsed)
        storage.write_json(folder / "statistics.json", _statistics(features))

    settings = asdict(layout), config.structure_embeddings, storage.code_version("features")
    folder = _cached(config, "features", storage.digest(corpus.pool_key, tokenizer.key, settings), build)
    report = corpus.report | {"features": storage.read_json(folder / "statistics.json")}
    parsed = map_arrow(folder / "parsed.arrow") if config.structure_embeddings else corpus.parsed
    return Prepared(corpus, tokenizer, parsed, Features(map_arrow(folder / "documents.arrow")), report)


def _cached(config: Config, name: str, key: str, build: Callable[[Path], None]) -> Path:
    return storage.cached(Path(config.cache_dir).expanduser(), name, key, build)


def pretrained_tokenizer(config: Config) -> CodeTokenizer:
    files = [SHAPE_FILE, "tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt"]
    folder = hub.model_folder(config.model_name_or_path, files)
    read_shape(folder, config)
    return CodeTokenizer.load(folder)


def _fitted_tokenizer(corpus: Corpus, config: Config) -> CodeTokenizer:
    """Fitted on the train split alone."""
    train = corpus.splits["train"].snippets

    def build(folder: Path) -> None:
        say(f"Fitting a tokenizer on {len(train):,} training snippets")
        separator = "\0" if config.tokenizer == "bpe" and config.split_boundary == "nul" else " "
        texts = joined_texts(corpus.parsed.take(train), separator)
        if config.tokenizer == "word":
            extra = vocabulary.read_glove(config.glove_path)[0] if config.glove_path else []
            backend = vocabulary.fit_words(
                texts, vocab_size=config.vocab_size, min_frequency=config.min_frequency, extra_words=extra
            )
        else:
            backend = vocabulary.fit_bpe(
                texts,
                vocab_size=config.vocab_size,
                boundary=config.split_boundary,
                split_probability=config.split_probability,
                seed=config.seed,
            )
        CodeTokenizer(backend, joined=vocabulary.spans_words(backend), separator=separator).save(folder)

    glove = config.glove_path and storage.file_digest(Path(config.glove_path))
    settings = (
        [getattr(config, name) for name in TOKENIZER_SETTINGS],
        config.seed,
        glove,
        storage.code_version("features"),
    )
    key = storage.digest(corpus.pool_key, train.tolist(), settings)
    return CodeTokenizer.load(_cached(config, "tokenizer", key, build))


def _statistics(features: Features) -> dict[str, Any]:
    roles, counts = ragged.flat(features.documents[schema.ROLES]), np.diff(features.bounds)
    documents = len(features.slots)
    return {
        "snippets": len(counts),
        "windows": documents,
        "snippets_longer_than_a_window": int(features.too_long.sum()),
        "mean_slots": round(float(features.slots.mean()), 1),
        "median_slots": float(np.median(features.slots)),
        "mean_sub_tokens": round(np.count_nonzero(roles == schema.Role.CODE) / documents, 1),
        "mean_nodes": round(np.count_nonzero(roles == schema.Role.NODE) / documents, 1),
        "mean_edges": round(float(ragged.lengths(features.documents[schema.EDGE_TO]).mean()), 1),
    }


def is_export(name: str) -> bool:
    return (Path(name).expanduser() / EXPORT_FILE).is_file()


def write_export(prepared: Prepared, config: Config, folder: Path, structure: bool) -> dict[str, dict[str, float]]:
    """A file of packed rows for each split, beside the corpus and the tokenizer."""
    corpus, features, layout = prepared.corpus, prepared.features, Layout.of(config)
    if structure:
        codes, languages = (corpus.snippets[name].to_pylist() for name in ("code", "language"))
        parsed = analyse_all(codes, languages, workers=config.preprocessing_num_workers, structure=True)
        features = build_features(parsed, prepared.tokenizer, layout, config.preprocessing_num_workers)
    corpus.save(folder)
    prepared.tokenizer.save(folder)
    length = max(EXPORT_ROW, layout.slots)
    packed = {
        name: export.write_rows(folder / f"{name}-rows.parquet", features, split.snippets, length)
        for name, split in corpus.splits.items()
    }
    settings = {name: getattr(config, name) for name in FIXED_BY_EXPORT}
    facts = {"settings": settings, "features": prepared.report["features"], "packing": packed}
    storage.write_json(folder / EXPORT_FILE, {"format_version": schema.FORMAT_VERSION, **facts})
    return packed


def load_export(folder: Path, config: Config) -> Prepared:
    facts = storage.read_json(folder / EXPORT_FILE)
    storage.check_format(folder / EXPORT_FILE, facts.get("format_version"), schema.FORMAT_VERSION)
    if changed := [f"--{name} {value}" for name, value in facts["settings"].items() if getattr(config, name) != value]:
        raise InputError(
            f"{folder} is already split and packed, with {' '.join(changed)}; give the same, or export anew"
        )
    corpus, tokenizer = Corpus.load(folder), CodeTokenizer.load(folder)
    leakage.gate(corpus, problems=True)
    if not config.from_scratch and pretrained_tokenizer(config).backend.get_vocab() != tokenizer.backend.get_vocab():
        raise InputError(f"{folder} was packed with another tokenizer than that of {config.model_name_or_path}")
    if config.objective == "pair" and not len(corpus.splits["train"].pairs):
        raise InputError(f"{folder} holds no training pairs; export it with --objective pair")
    needed = (*schema.GRAPH, *schema.OFFSETS, *schema.EDGES, *schema.PER_DOCUMENT, schema.DOC_IDS, schema.NUM_DOCS)
    needed += schema.EMBEDDED_STRUCTURE if config.structure_embeddings else ()
    tables = [export.read_rows(folder / f"{name}-rows.parquet", needed, fill=False) for name in corpus.splits]
    features = Features(packing.unpack(pa.concat_tables(tables)))
    parsed = with_structure(corpus.snippets, corpus.parsed, config)
    return Prepared(corpus, tokenizer, parsed, features, corpus.report | {"features": facts["features"]})
