"""Parse with the syntax columns only for the models that read them."""

from collections.abc import Sequence

import pyarrow as pa

from clonegraph.config import Config
from clonegraph.features.schema import EMBEDDED_STRUCTURE
from clonegraph.source.parsed_columns import STRUCTURE_COLUMNS
from clonegraph.source.parsing import analyse_all


def parse_for_model(codes: Sequence[str], languages: Sequence[str], config: Config) -> pa.Table:
    workers = config.preprocessing_num_workers
    return _without_unread(analyse_all(codes, languages, workers=workers, structure=config.structure_embeddings))


def with_structure(snippets: pa.Table, parsed: pa.Table, config: Config) -> pa.Table:
    """`parsed` itself, unless the model embeds structure, for which the snippets are parsed again."""
    return _without_unread(parse_with_structure(snippets, config)) if config.structure_embeddings else parsed


def parse_with_structure(snippets: pa.Table, config: Config) -> pa.Table:
    codes, languages = (snippets[name].to_pylist() for name in ("code", "language"))
    return analyse_all(codes, languages, workers=config.preprocessing_num_workers, structure=True)


def _without_unread(parsed: pa.Table) -> pa.Table:
    return parsed.drop_columns(list(set(parsed.column_names) & set(STRUCTURE_COLUMNS) - set(EMBEDDED_STRUCTURE)))
