"""Everything that training reads: the corpus, the tokenizer and the features, from the cache or from an export."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from clonegraph import storage
from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data.arrow import map_arrow, write_arrow
from clonegraph.data.corpus import Corpus, load_corpus
from clonegraph.features.documents import Features, Layout, build_features
from clonegraph.features.export_folder import is_export, read_export
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.features.syntax_columns import with_structure
from clonegraph.features.tokenizer_choice import fitted_tokenizer, pretrained_tokenizer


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
        corpus, tokenizer, features, statistics = read_export(Path(config.dataset_name).expanduser(), config)
        parsed = with_structure(corpus.snippets, corpus.parsed, config)
        return Prepared(corpus, tokenizer, parsed, features, corpus.report | {"features": statistics})
    # A checkpoint that cannot be had is reported before the data is read.
    pretrained = None if config.from_scratch else pretrained_tokenizer(config)
    corpus = load_corpus(config)
    tokenizer, layout = pretrained or fitted_tokenizer(corpus, config), Layout.of(config)

    def build(folder: Path) -> None:
        say("Building features")
        parsed = with_structure(corpus.snippets, corpus.parsed, config)
        features = build_features(parsed, tokenizer, layout, config.preprocessing_num_workers)
        write_arrow(folder / "documents.arrow", features.documents)
        if config.structure_embeddings:
            write_arrow(folder / "parsed.arrow", parsed)
        storage.write_json(folder / "statistics.json", features.statistics())

    settings = asdict(layout), config.structure_embeddings, storage.code_version("features")
    key = storage.digest(corpus.pool_key, tokenizer.key, settings)
    folder = storage.cached(Path(config.cache_dir).expanduser(), "features", key, build)
    report = corpus.report | {"features": storage.read_json(folder / "statistics.json")}
    parsed = map_arrow(folder / "parsed.arrow") if config.structure_embeddings else corpus.parsed
    return Prepared(corpus, tokenizer, parsed, Features(map_arrow(folder / "documents.arrow")), report)
