"""Parse with the syntax columns only for the models that read them."""

from collections.abc import Sequence

import pyarrow as pa

from clonegraph.config import Config
from clonegraph.features.schema import EMBEDDED_STRUCTURE
from clonegraph.source.columns import STRUCTURE_COLUMNS
from clonegraph.source.corpus import analyse_all


def parse_for_model(codes: Sequence[str], languages: Sequence[str], config: Config) -> pa.Table:
    parsed = analyse_all(
        codes, languages, workers=config.preprocessing_num_workers, structure=config.structure_embeddings
    )
    return parsed.drop_columns(list(set(parsed.column_names) & set(STRUCTURE_COLUMNS) - set(EMBEDDED_STRUCTURE)))


def with_structure(snippets: pa.Table, parsed: pa.Table, config: Config) -> pa.Table:
    """`parsed` itself, unless the model embeds structure, for which the snippets are parsed again."""
    if not config.structure_embeddings:
        return parsed
    return parse_for_model(snippets["code"].to_pylist(), snippets["language"].to_pylist(), config)
