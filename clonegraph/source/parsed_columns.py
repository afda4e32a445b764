"""The names of the parsed table's columns. docs/languages.md says what each holds."""

TOKENS = "tokens"
PROBLEM = "problem"
UNUSED = "unused"
LIST_COLUMNS = ("starts", "ends", "variables", "edge_to", "edge_from", UNUSED)
GAPS = "gaps"
KEY_COLUMNS = ("copy_key", "renamed_key")

STRUCTURE_IDS = "token_structure_ids"
DEP_LEVELS = "token_dep_levels"
AST_DEPTH = "token_ast_depth"
SIBLING_INDEX = "token_sibling_index"
AST_NODE_TYPE = "token_ast_node_type"
SYMBOL_IDS = "token_symbol_ids"
CALL_TARGETS = "token_call_targets"
TYPE_REFS = "token_type_refs"
DEF_USE = "token_def_use"

CHUNK_STARTS = "token_chunk_starts"
CHUNK_ENDS = "token_chunk_ends"
CHUNK_KINDS = "token_chunk_kinds"
CHUNK_DEP_LEVELS = "token_chunk_dep_levels"
CALL_EDGES = "token_call_edges"
TYPE_EDGES = "token_type_edges"

SYNTAX_COLUMNS = (STRUCTURE_IDS, DEP_LEVELS, AST_DEPTH, SIBLING_INDEX, AST_NODE_TYPE)
MEANING_COLUMNS = (SYMBOL_IDS, CALL_TARGETS, TYPE_REFS, DEF_USE)
TOKEN_COLUMNS = SYNTAX_COLUMNS + MEANING_COLUMNS
CHUNK_COLUMNS = (CHUNK_STARTS, CHUNK_ENDS, CHUNK_KINDS, CHUNK_DEP_LEVELS, CALL_EDGES, TYPE_EDGES)
STRUCTURE_COLUMNS = TOKEN_COLUMNS + CHUNK_COLUMNS

NODE_TYPES = 1024  # AST_NODE_TYPE lies in 1..NODE_TYPES - 1
