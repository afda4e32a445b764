from dataclasses import replace

from clonegraph.source.rules import Cases, Declare, Loop
from clonegraph.source.tables.c import PROTOTYPE, C

CPP = replace(
    C,
    name="cpp",
    grammar="tree_sitter_cpp",
    extensions=".cpp .cc .cxx .c++ .h .hpp .hh .hxx",
    aliases="c++ cxx cc",
    other_names=f"{C.other_names} namespace_identifier",
    atoms=f"{C.atoms} raw_string_literal user_defined_literal",
    flow={
        **C.flow,
        "declaration": Declare("declarator", "value"),  # a value of its own only in `if (int n = f())`
        "optional_parameter_declaration field_declaration": Declare("declarator", "default_value"),
        "lambda_capture_initializer": Declare("left", "right"),
        "field_initializer": Declare("0", "-1"),
        "for_range_loop": Loop(each=Declare("declarator", "right")),
        "try_statement": Cases(":catch_clause"),
    },
    lambdas={"lambda_expression": "body"},
    headers=f"{C.headers} using_declaration",
    prototypes={"declaration field_declaration": PROTOTYPE},
    variables={
        **C.variables,
        "optional_parameter_declaration variadic_parameter_declaration for_range_loop": "declarator",
        "type_parameter_declaration variadic_type_parameter_declaration": ":type_identifier",
        "alias_declaration optional_type_parameter_declaration": "name",
        "lambda_capture_initializer": "left",
    },
    patterns={
        **C.patterns,
        "reference_declarator structured_binding_declarator variadic_declarator": "*",
        "qualified_identifier": "name",
    },
    classes={"struct_specifier union_specifier class_specifier namespace_definition enum_specifier": "name?body"},
    pinned={"using_declaration": ":qualified_identifier"},
    scopes="lambda_expression",
    accessors=". -> ::",
    selves="this",
    implicit_self=True,
    reserved=f"{C.reserved} std",
    hooks="begin end what value_type iterator",
    builtins=f"""{C.builtins} accumulate array begin cin copy count cout data deque distance end endl fill find fixed
        gcd greater hash lcm left less list lower_bound map merge move next pair plus minus prev queue rank reverse
        right search set size sort stack string swap unique upper_bound vector""",
    library_members="""at back clear count data empty erase find first front get imag insert length pop pop_back push
        push_back real reset resize second set size str swap top""",
)
