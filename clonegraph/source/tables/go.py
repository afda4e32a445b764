from clonegraph.source.rules import Assign, Branch, Cases, Declare, Language, Loop, Update

GO = Language(
    name="go",
    grammar="tree_sitter_go",
    extensions=".go",
    aliases="golang",
    readings=(("language", "", ""), ("language", "", "\n")),  # the last line needs its end
    identifiers="identifier field_identifier",
    other_names="type_identifier package_identifier label_name",
    atoms="interpreted_string_literal raw_string_literal",
    flow={
        "assignment_statement short_var_declaration range_clause receive_statement": Assign("left", "right"),
        "var_spec const_spec": Declare("name", "value"),
        "inc_statement dec_statement": Update(),
        "if_statement": Branch(":else", otherwise="else", before="initializer"),
        "expression_switch_statement select_statement": Cases(
            ":expression_case communication_case default_case", default=":default_case"
        ),
        "type_switch_statement": Cases(":type_case default_case", default=":default_case"),
        "for_statement": Loop(before=":for_clause/initializer"),
    },
    lists="expression_list",
    lambdas={"func_literal": "body"},
    headers="package_clause import_declaration",
    prototypes={"method_elem": "."},
    variables={
        "short_var_declaration range_clause receive_statement": "left",
        "var_spec const_spec parameter_declaration variadic_parameter_declaration field_declaration": "name",
        "type_parameter_declaration type_alias": "name",
        "type_switch_statement": "alias",
        "labeled_statement": "label",
    },
    imports={"import_spec": "name"},
    patterns={"expression_list": "*"},
    functions={"function_declaration method_declaration": "name"},
    classes={"type_spec": "name"},
    members={"method_declaration method_elem": "name"},
    labels={"package_clause": "*"},
    scopes="func_literal",
    selves="",
    reserved="_",
    hooks="main init String Error Len Less Swap Push Pop Read Write Close ServeHTTP",
    builtins="""append bytes cap close copy delete error heap int len list log make math max min new path print rand
        sort string strings time url""",
    library_members="Add Buffer Err Flush Front Get Name Next Scan Set Size Split Text Value",
)
