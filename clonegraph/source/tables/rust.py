from clonegraph.source.rules import Assign, Branch, Cases, Declare, Language, Loop

RUST = Language(
    name="rust",
    grammar="tree_sitter_rust",
    extensions=".rs",
    aliases="rs",
    readings=(("language", "", ""), ("language", "fn f() {", "\n}")),
    identifiers="identifier field_identifier shorthand_field_identifier",
    other_names="type_identifier",
    atoms="string_literal raw_string_literal char_literal boolean_literal lifetime label",
    skipped="line_comment block_comment shebang",
    flow={
        "assignment_expression compound_assignment_expr": Assign("left", "right"),
        "let_declaration let_condition": Declare("pattern", "value"),
        "const_item static_item": Declare("name", "value"),
        "if_expression": Branch(":else_clause", otherwise="else_clause"),
        "match_expression": Cases("body/:match_arm", default=".", subject="value", captures="pattern"),
        "for_expression": Loop(each=Declare("pattern", "value")),
        "while_expression loop_expression": Loop(),
    },
    lists="tuple_pattern tuple_expression",
    lambdas={"closure_expression": "body"},
    headers="use_declaration extern_crate_declaration",
    variables={
        "let_declaration let_condition parameter for_expression match_arm": "pattern",
        "const_item static_item field_declaration enum_variant type_parameter const_parameter": "name",
        "macro_definition": "name",
        "closure_parameters": "*",
    },
    imports={"use_as_clause": "alias"},
    patterns={
        "tuple_pattern slice_pattern or_pattern ref_pattern mut_pattern reference_pattern captured_pattern": "*",
        "tuple_struct_pattern struct_pattern": "1..",
        "field_pattern": "pattern|name",
        "match_pattern generic_type": "0",
    },
    functions={"function_item function_signature_item": "name"},
    classes={
        "struct_item enum_item union_item trait_item mod_item type_item": "name",
        "impl_item": ":for|type",  # without a trait, the type must be the program's own
    },
    pinned={"use_list": ":identifier", "use_declaration": "argument/name"},
    scopes="closure_expression",
    accessors=". ::",
    selves="self Self",
    reserved="None Less Equal Greater Item Output Target Error Err",
    hooks="""main new fmt next cmp partial_cmp eq hash clone drop default from from_str try_from into_iter deref
        deref_mut index index_mut add sub mul div rem neg add_assign sub_assign mul_assign""",
    builtins="format io print std str vec write",
    library_members="""abs chars clear contains count entry extend filter find first get insert is_empty iter join keys
        last len lines map max min parse peek pop pow push read remove reverse sort split sum swap take values write""",
)
