"""Everything that training reads: the corpus, the tokenizer and the features, from the cache or from an export."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clonegraph import storage
from clonegraph.cli import say
from clonegraph.config import Config
from clonegraph.data.arrow import map_arrow, write_arrow
from clonegraph.data.corpus import Corpus, load_corpus
from clonegraph.data.leakage import overlap
from clonegraph.errors import InputError
from clonegraph.features.architecture import for_checkpoint
from clonegraph.features.documents import Features, Layout, build_features
from clonegraph.features.export_folder import is_export, read_export
from clonegraph.features.model_input import corpus_for_model, needs_own_parse
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.features.tokenizer_choice import fitted_tokenizer, pretrained_tokenizer


@dataclass(frozen=True)
class PreparedData:
    config: Config
    """As the model will run it."""
    corpus: Corpus
    tokenizer: CodeTokenizer
    parsed: pa.Table
    """The corpus's, with the further columns that the model reads."""
    features: Features
    report: dict[str, Any]

    def languages(self, snippets: np.ndarray) -> list[str]:
        return list(self.corpus.snippets["language"].take(snippets).to_pylist())


def prepare_data(config: Config, inherited: Mapping[str, np.ndarray] | None = None) -> PreparedData:
    """The pool, its splits, the leakage gate and the features. Whatever is costly is cached.

    `inherited` is what the run that training starts from has seen.
    """
    config = for_checkpoint(config)
    if config.more_datasets and any(is_export(one.dataset_name) for one in config.sources):
        raise InputError("an export is already packed, so it cannot be one of several sources")
    if is_export(config.dataset_name):
        corpus, tokenizer, features, statistics = read_export(Path(config.dataset_name).expanduser(), config)
        learned = {name: keys for name, keys in (inherited or {}).items() if not name.startswith("validation")}
        if learned and len(overlap(learned, corpus, "validation")):
            raise InputError(
                f"{config.model_name_or_path} was trained on some of this export's validation split, which is already "
                "packed; export again with that --model_name_or_path"
            )
        parsed = corpus_for_model(corpus.snippets, corpus.parsed, config, tokenizer)
        return PreparedData(config, corpus, tokenizer, parsed, features, corpus.report | {"features": statistics})
    # A checkpoint that cannot be had is reported before the data is read.
    pretrained = None if config.from_scratch else pretrained_tokenizer(config)
    corpus = load_corpus(config, inherited=inherited)
    tokenizer, layout = pretrained or fitted_tokenizer(corpus, config), Layout.of(config)

    def build(folder: Path) -> None:
        say("Building features")
        parsed = corpus_for_model(corpus.snippets, corpus.parsed, config, tokenizer)
        features = build_features(parsed, tokenizer, layout, config.preprocessing_num_workers)
        write_arrow(folder / "documents.arrow", features.documents)
        if needs_own_parse(config, tokenizer):
            write_arrow(folder / "parsed.arrow", parsed)
        storage.write_json(folder / "statistics.json", features.statistics())

    settings = asdict(layout), config.structure_embeddings, storage.code_version("features")
    key = storage.digest(corpus.pool_key, tokenizer.key, settings)
    folder = storage.cached(Path(config.cache_dir).expanduser(), "features", key, build)
    report = corpus.report | {"features": storage.read_json(folder / "statistics.json")}
    if needs_own_parse(config, tokenizer):
        parsed = map_arrow(folder / "parsed.arrow")
    else:
        parsed = corpus_for_model(corpus.snippets, corpus.parsed, config, tokenizer)
    return PreparedData(config, corpus, tokenizer, parsed, Features(map_arrow(folder / "documents.arrow")), report)
