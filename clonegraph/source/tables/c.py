from clonegraph.source.repairs import preprocess
from clonegraph.source.rules import Assign, Branch, Cases, Declare, Language, Loop, Update

PROTOTYPE = ":function_declarator,:pointer_declarator reference_declarator/:function_declarator"

C = Language(
    name="c",
    grammar="tree_sitter_c",
    extensions=".c",
    readings=(("language", "", ""), ("language", "", "\n")),  # the last line needs its end
    identifiers="identifier field_identifier",
    other_names="type_identifier statement_identifier",
    atoms="string_literal char_literal",
    unparsed="preproc_arg",
    repair=preprocess,
    flow={
        "assignment_expression": Assign("left", "right"),
        "init_declarator": Declare("declarator", "value"),
        "declaration": Declare("declarator"),
        "preproc_def enumerator": Declare("name", "value"),
        "update_expression": Update(),
        "if_statement": Branch(":else_clause", otherwise="else_clause", before="condition/initializer"),
        "switch_statement": Cases("body/:case_statement", default="body/*/:default"),
        "for_statement": Loop(before="initializer"),
        "while_statement do_statement": Loop(),
    },
    headers="preproc_include preproc_call",
    prototypes={"declaration": PROTOTYPE},
    variables={
        "declaration init_declarator parameter_declaration field_declaration type_definition": "declarator",
        "preproc_def": "name?value",
        "preproc_function_def": "name,parameters/*",
        "enumerator": "name",
        "enum_specifier": "name?body",
        "labeled_statement": "label",
    },
    patterns={
        "pointer_declarator array_declarator function_declarator": "declarator",
        "parenthesized_declarator attributed_declarator": "*",
    },
    functions={"function_definition": "declarator"},
    classes={"struct_specifier union_specifier": "name?body"},
    accessors=". ->",
    selves="",
    reserved="int long short char float double bool unsigned signed void true false for if while const main NULL",
    builtins="""abs ceil cos div exit exp fabs floor free getchar gets index log malloc max memset min pow printf
        putchar puts qsort rand read remove round scanf signal sin sqrt strcmp strcpy strlen tan time write y0 y1""",
)
