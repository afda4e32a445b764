from clonegraph.source.rules import Assign, Branch, Cases, Declare, Language, Loop, Update

PHP = Language(
    name="php",
    grammar="tree_sitter_php",
    extensions=".php .phtml",
    readings=(("language_php_only", "", ""), ("language_php", "", ""), ("language_php_only", "class _ {", "\n}")),
    identifiers="variable_name name",
    atoms="variable_name string encapsed_string heredoc nowdoc shell_command_expression",
    interpolations="variable_name member_access_expression member_call_expression subscript_expression",
    skipped="comment php_tag php_end_tag",
    flow={
        "assignment_expression augmented_assignment_expression reference_assignment_expression": Assign(
            "left", "right"
        ),
        "simple_parameter property_element": Declare("name?default_value", "default_value"),
        "static_variable_declaration": Declare("name", "value"),
        "const_element": Declare("0", "-1"),
        "update_expression": Update(),
        "if_statement": Branch(":else_if_clause else_clause", otherwise="else_clause"),
        "switch_statement": Cases("body/:case_statement default_statement", default="body/:default_statement"),
        "match_expression": Cases("body/:match_conditional_expression match_default_expression", default="."),
        "try_statement": Cases(":catch_clause"),
        "for_statement": Loop(before="initialize"),
        "foreach_statement": Loop(each=Assign("4", "2")),  # foreach ( $list as $item )
        "while_statement do_statement": Loop(),
    },
    lists="list_literal array_creation_expression",
    lambdas={"anonymous_function arrow_function": "body"},
    headers="namespace_use_declaration",
    variables={
        "assignment_expression augmented_assignment_expression reference_assignment_expression": "left",
        "simple_parameter variadic_parameter static_variable_declaration catch_clause": "name",
        "foreach_statement": "4",
        "const_element": "0",
        "global_declaration": "*",
    },
    patterns={"list_literal pair by_ref": ":variable_name list_literal by_ref", "subscript_expression": "0"},
    functions={"function_definition method_declaration": "name"},
    classes={"class_declaration interface_declaration trait_declaration enum_declaration": "name"},
    labels={"property_element": "name"},  # `$size` here is `->size` elsewhere, so properties keep their names
    pinned={"argument property_promotion_parameter": "name"},
    scopes="anonymous_function arrow_function",
    accessors="-> ?-> ::",
    selves="$this self static parent",
    reserved="$_GET $_POST $_SESSION $_SERVER $_COOKIE $_ENV $_FILES $_REQUEST $GLOBALS $argv $argc",
    hooks="current next key rewind valid getIterator offsetGet offsetSet offsetExists offsetUnset jsonSerialize",
    builtins="abs count date end file list max min pow print range reset round sort time trim",
    library_members="count execute fetch format get insert isEmpty pop prepare push query top",
)
