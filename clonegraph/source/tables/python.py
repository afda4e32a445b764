from clonegraph.source.repairs import join_bracketed_lines
from clonegraph.source.rules import Assign, Branch, Cases, Declare, First, Language, Loop

COMPREHENSIONS = "list_comprehension set_comprehension dictionary_comprehension generator_expression"

PYTHON = Language(
    name="python",
    grammar="tree_sitter_python",
    extensions=".py .pyw .pyi",
    aliases="py python2 python3 pypy pypy3",
    atoms="string",
    interpolations="interpolation",
    skipped="comment line_continuation",
    docstrings="expression_statement",
    indented="block",
    repair=join_bracketed_lines,
    flow={
        "assignment augmented_assignment": Assign("left", "right"),
        "for_in_clause": Assign("left", "-1"),
        "default_parameter typed_default_parameter named_expression": Assign("name", "value"),
        "as_pattern": Declare("alias|-1", "0"),
        "if_statement": Branch(":elif_clause else_clause", otherwise="else_clause"),
        "match_statement": Cases(
            "body/:case_clause", default="body/*/:case_pattern/:_", subject="subject", captures=":case_pattern"
        ),
        "try_statement": Cases(":except_clause except_group_clause else_clause", default=":else_clause"),
        "for_statement": Loop(each=Assign("left", "right"), after="alternative"),
        "while_statement": Loop(),
        COMPREHENSIONS: First(":for_in_clause"),
    },
    lists="pattern_list expression_list",
    lambdas={"lambda": "body"},
    headers="import_statement import_from_statement future_import_statement",
    variables={
        "assignment for_statement for_in_clause": "left",
        "parameters lambda_parameters": "*",
        "case_clause": ":case_pattern",
        "named_expression": "name",
        "as_pattern": "alias|-1",
    },
    imports={"aliased_import": "alias"},
    patterns={
        "pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern": "*",
        "as_pattern_target tuple list parenthesized_expression splat_pattern": "*",
        "default_parameter typed_default_parameter": "name",
        "case_pattern union_pattern": "*",
        "class_pattern": ":case_pattern",
        "dict_pattern": ":case_pattern splat_pattern",
        "typed_parameter": "0",
        "as_pattern": "0,-1",
        "dotted_name keyword_pattern": "-1",
        "attribute": "attribute",
    },
    functions={"function_definition": "name"},
    classes={"class_definition": "name"},
    labels={"aliased_import": "name/*", "import_from_statement": "module_name/*"},
    keywords={"keyword_argument": "name", "keyword_pattern": "0"},
    pinned={"import_statement import_from_statement": "name/0"},
    scopes=f"lambda {COMPREHENSIONS}",
    selves="self cls",
    hooks="run setUp tearDown forward default write flush",
    builtins="""abs all any ascii bin bool bytes callable chr complex dict dir divmod enumerate eval exit file filter
        float format hash hex id input int iter len list long map max min next object oct open ord pow print quit range
        raw_input reduce repr reversed round set slice sorted str sum tuple type vars xrange zip""",
    library_members="""add append appendleft clear close copy count discard extend find format get group imag index
        insert items join keys lower match max mean min name pop popleft put read readline real remove replace reverse
        search shape size sort split start strip sum union update upper value values write""",
)
