"""The export that training can start from alone: packed rows for each split, beside the corpus and the tokenizer."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from clonegraph import storage
from clonegraph.config import Config
from clonegraph.data import leakage
from clonegraph.data.corpus import Corpus
from clonegraph.errors import InputError
from clonegraph.features import export, schema
from clonegraph.features.documents import Features, Layout, build_features
from clonegraph.features.model_input import corpus_for_model
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.features.tokenizer_choice import TOKENIZER_SETTINGS, pretrained_tokenizer

EXPORT_FILE = "export.json"  # written last: it marks the export as whole
ROW_LENGTH = 2048
FIXED_BY_EXPORT = (
    *("language", "train_split", "heldout_split", "test_group_fraction", "num_folds", "fold", "balance_subsamples"),
    *("max_train_samples", "max_eval_samples", "max_test_samples", "class_weighting", "class_weight_threshold"),
    *("dataset_config", "encoding"),
    *("code_length", "data_flow_length", "windows", "window_stride", "truncation_side", *TOKENIZER_SETTINGS),
)


def is_export(name: str) -> bool:
    return (Path(name).expanduser() / EXPORT_FILE).is_file()


def write_export(
    folder: Path, corpus: Corpus, tokenizer: CodeTokenizer, config: Config, structure: bool
) -> dict[str, dict[str, float]]:
    """Returns how well each split's rows are filled."""
    layout = Layout.of(config)
    structure = structure or config.structure_embeddings
    parsed = corpus_for_model(corpus.snippets, corpus.parsed, config, tokenizer, structure)
    features = build_features(parsed, tokenizer, layout, config.preprocessing_num_workers, offsets=True)
    corpus.save(folder)
    tokenizer.save(folder)
    length = max(ROW_LENGTH, layout.slots)
    packed = {
        name: export.write_rows(folder / f"{name}-rows.parquet", features, split.snippets, length)
        for name, split in corpus.splits.items()
    }
    settings = {name: getattr(config, name) for name in FIXED_BY_EXPORT}
    facts = {"settings": settings, "features": features.statistics(), "packing": packed}
    storage.write_json(folder / EXPORT_FILE, {"format_version": schema.FORMAT_VERSION, **facts})
    return packed


def read_export(folder: Path, config: Config) -> tuple[Corpus, CodeTokenizer, Features, dict[str, Any]]:
    """The last is the features' statistics."""
    facts = storage.read_json(folder / EXPORT_FILE)
    storage.check_format(folder / EXPORT_FILE, facts.get("format_version"), schema.FORMAT_VERSION)
    if changed := [f"--{name} {value}" for name, value in facts["settings"].items() if getattr(config, name) != value]:
        raise InputError(
            f"{folder} is already split and packed, with {' '.join(changed)}; give the same, or export anew"
        )
    corpus, tokenizer = Corpus.load(folder), CodeTokenizer.load(folder)
    leakage.gate(corpus, problems=True)
    if not config.from_scratch and _reading(pretrained_tokenizer(config)) != _reading(tokenizer):
        raise InputError(f"{folder} was packed with another tokenizer than that of {config.model_name_or_path}")
    if config.objective == "pair" and not len(corpus.splits["train"].pairs):
        raise InputError(f"{folder} holds no training pairs; export it with --objective pair")
    needed = (*schema.GRAPH, *schema.EDGES, *schema.PER_DOCUMENT, schema.DOC_IDS, schema.NUM_DOCS)
    needed += schema.EMBEDDED_STRUCTURE if config.structure_embeddings else ()
    tables = [export.read_rows(folder / f"{name}-rows.parquet", needed, fill=False) for name in corpus.splits]
    return corpus, tokenizer, Features(export.unpack(pa.concat_tables(tables))), facts["features"]


def _reading(tokenizer: CodeTokenizer) -> tuple[object, ...]:
    return tokenizer.backend.get_vocab(), tokenizer.prefix, tokenizer.suffix, tokenizer.indented
