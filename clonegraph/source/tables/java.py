from clonegraph.source.repairs import drop_final_from_patterns
from clonegraph.source.rules import Assign, Branch, Cases, Declare, Language, Loop, Update

JAVA = Language(
    name="java",
    grammar="tree_sitter_java",
    extensions=".java",
    readings=(("language", "", ""), ("language", "class _ {", "\n}")),
    other_names="type_identifier",
    atoms="string_literal character_literal",
    skipped="line_comment block_comment",
    repair=drop_final_from_patterns,
    flow={
        "assignment_expression": Assign("left", "right"),
        "variable_declarator": Assign("name", "value"),
        "resource": Declare("name", "value"),
        "instanceof_expression": Declare("name", "left"),
        "update_expression": Update(),
        # As in GraphCodeBERT's graphs, the state from before an `if` outlives it even when there is an `else`.
        "if_statement": Branch(":else if_statement"),
        "switch_block": Cases(":switch_block_statement_group switch_rule", default="*/:switch_label/:default"),
        "try_statement try_with_resources_statement": Cases(":catch_clause"),
        # There too, a `for` that declares nothing is walked once.
        "for_statement": Loop(before=":local_variable_declaration", needs_before=True),
        "enhanced_for_statement": Loop(each=Assign("name", "value")),
        "while_statement do_statement": Loop(),
    },
    lists_constant_targets=False,  # as in GraphCodeBERT's graphs
    lambdas={"lambda_expression": "body"},
    headers="import_declaration package_declaration",
    variables={
        "variable_declarator formal_parameter catch_formal_parameter enhanced_for_statement": "name",
        "resource instanceof_expression enum_constant": "name",
        "lambda_expression": "parameters",
        "type_parameter": ":type_identifier",
        "labeled_statement type_pattern record_pattern_component": ":identifier",
    },
    patterns={"inferred_parameters": "*"},
    functions={"method_declaration constructor_declaration compact_constructor_declaration": "name"},
    classes={"class_declaration interface_declaration enum_declaration record_declaration": "name"},
    labels={"element_value_pair": "key", "scoped_identifier": ":identifier"},
    scopes="lambda_expression",
    accessors=". ::",
    selves="this super",
    implicit_self=True,
    callable_variables=False,
    hooks="main run call toString equals hashCode compareTo compare iterator hasNext close clone serialVersionUID",
    library_members="""add append charAt clear contains containsKey count find first flush get getKey getName getValue
        indexOf insert isEmpty last length max min next nextDouble nextInt nextLine nextLong offer peek poll pop pow
        print printf println push put read readLine remove reverse set size sort split start sum write""",
)
