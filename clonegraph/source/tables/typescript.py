from dataclasses import replace

from clonegraph.source.rules import Declare
from clonegraph.source.tables.javascript import JAVASCRIPT

SIGNATURES = "function_signature method_signature abstract_method_signature"

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    grammar="tree_sitter_typescript",
    extensions=".ts .tsx .mts .cts",
    aliases="ts tsx",
    # `<T>x` is a cast in one dialect and opens an element in the other.
    readings=(
        ("language_typescript", "", ""),
        ("language_tsx", "", ""),
        ("language_typescript", "class _ {", "\n}"),
        ("language_tsx", "class _ {", "\n}"),
    ),
    other_names=f"{JAVASCRIPT.other_names} type_identifier",
    atoms=f"{JAVASCRIPT.atoms} template_literal_type",
    interpolations=f"{JAVASCRIPT.interpolations} template_type",
    flow={
        **JAVASCRIPT.flow,
        "required_parameter optional_parameter": Declare("pattern?value", "value"),
        "public_field_definition enum_assignment": Declare("name", "value"),
    },
    variables={
        **JAVASCRIPT.variables,
        "public_field_definition property_signature type_parameter enum_body enum_assignment index_signature": "name",
    },
    patterns={**JAVASCRIPT.patterns, "required_parameter optional_parameter": "pattern"},
    functions={**JAVASCRIPT.functions, SIGNATURES: "name"},
    named_lambdas={**JAVASCRIPT.named_lambdas, "public_field_definition": "name?:arrow_function function_expression"},
    classes={
        **JAVASCRIPT.classes,
        "abstract_class_declaration interface_declaration type_alias_declaration": "name",
        "enum_declaration internal_module": "name",
    },
    members={"required_parameter": "pattern?:accessibility_modifier readonly"},  # `constructor(private size)`
    builtins=f"{JAVASCRIPT.builtins} Array Map Set Node",
)
