"""The parsed table as one model reads it: with its languages, and the optional columns that it needs."""

from collections.abc import Sequence

import pyarrow as pa

from clonegraph.config import Config
from clonegraph.features.schema import EMBEDDED_STRUCTURE
from clonegraph.features.subtokens import CodeTokenizer
from clonegraph.source.languages import resolve_language
from clonegraph.source.parsed_columns import STRUCTURE_COLUMNS, UNUSED
from clonegraph.source.parsing import analyse_all
from clonegraph.source.probes import analysis_digest

LANGUAGE = "language"


def parse_for_model(
    codes: Sequence[str], languages: Sequence[str], config: Config, tokenizer: CodeTokenizer, structure: bool = False
) -> pa.Table:
    """With `structure`, every structure column is filled, whether the model reads it or not."""
    options = {"structure": structure or config.structure_embeddings, "layout": tokenizer.indented}
    parsed = analyse_all(codes, languages, workers=config.preprocessing_num_workers, **options)
    unread = set() if structure else set(parsed.column_names) & set(STRUCTURE_COLUMNS) - set(EMBEDDED_STRUCTURE)
    resolved = {name: resolve_language(name) for name in set(languages)}
    column = pa.array([resolved[name] for name in languages], pa.string())
    return parsed.drop_columns(list(unread)).append_column(LANGUAGE, column)


def parser_digest(language: str, config: Config, tokenizer: CodeTokenizer) -> str:
    """It changes when a grammar or a language's table would give this model other input."""
    return analysis_digest(language, structure=config.structure_embeddings, layout=tokenizer.indented)


def needs_own_parse(config: Config, tokenizer: CodeTokenizer) -> bool:
    return config.structure_embeddings or tokenizer.indented


def corpus_for_model(
    snippets: pa.Table, parsed: pa.Table, config: Config, tokenizer: CodeTokenizer, structure: bool = False
) -> pa.Table:
    """Rows of a corpus. They are parsed again only if `parsed` lacks something, as that of a version 1 export does."""
    if UNUSED in parsed.column_names and not (structure or needs_own_parse(config, tokenizer)):
        return parsed.append_column(LANGUAGE, snippets["language"])
    return parse_for_model(snippets["code"].to_pylist(), snippets["language"].to_pylist(), config, tokenizer, structure)
