"""Disguise a Java program as a copier would."""

import random
from collections.abc import Callable, Iterator
from typing import Any

Edit = tuple[int, int, str]  # a byte span and what replaces it
Disguise = Callable[[Any, random.Random], Iterator[Edit]]  # of one tree-sitter node


def disguised(code: str, rng: random.Random) -> Iterator[str]:
    """A copy at each level. It is not renamed, since every tool that is compared ignores names."""
    for disguises in LEVELS.values():
        for disguise in disguises:
            code = _apply(disguise, code, rng)
        yield code


# The usual ladder of disguises, each level on top of the last. The results are only parsed, and need not compile.


def _move_declaration(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "local_variable_declaration" and node.parent.type == "block":
        parts = node.children_by_field_name("declarator")
        names = ", ".join(_field(part, "name") for part in parts)
        top = node.parent.start_byte + 1
        yield top, top, f" {_field(node, 'type')} {names};"
        yield _replace(node, " ".join(f"{_text(part)};" for part in parts if _field(part, "value")))


def _add_idle_code(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "block" and rng.random() < 0.3:
        idle = rng.choice(["int spare = 0;", "boolean done = false;", 'String note = "";', "double unused;"])
        yield node.start_byte + 1, node.start_byte + 1, f" {idle}"


def _extract_method(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "method_declaration" and (body := node.child_by_field_name("body")) and body.named_children:
        start = rng.randrange(len(body.named_children))
        moved, name = body.named_children[start : start + rng.randint(1, 4)], f"step{node.start_byte}"
        yield node.start_byte, node.start_byte, f"static int {name}(int u, int v) {{\n{_join(moved)}\nreturn u; }}\n"
        yield moved[0].start_byte, moved[-1].end_byte, f"int w = {name}(u, v);"


def _reword_statement(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "for_statement":
        start, test, step, body = (_field(node, name) for name in ("init", "condition", "update", "body"))
        body = body[1:-1] if body.startswith("{") else body
        yield _replace(node, f"{start.rstrip(';')}; while ({test or 'true'}) {{ {body} {step}; }}")
    elif node.type == "expression_statement" and _text(node).startswith("System.out.println("):
        printed = _text(node).removeprefix("System.out.println(").rstrip("; ")[:-1] or '""'
        forms = [f'System.out.print({printed} + "\\n");', f'{{ String o = "" + {printed}; System.out.println(o); }}']
        yield _replace(node, rng.choice(forms))


def _reword_expression(node: Any, rng: random.Random) -> Iterator[Edit]:
    left, operator, right = (_field(node, name) for name in ("left", "operator", "right"))
    mirrored = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!=", "*": "*"}
    if node.type == "update_expression":
        yield _replace(node, f"{_text(node).strip('+-')} {'+' if '++' in _text(node) else '-'}= 1")
    elif node.type == "assignment_expression" and operator != "=":
        yield _replace(node, f"{left} = {left} {operator[:-1]} ({right})")
    elif node.type == "binary_expression" and operator in mirrored:
        yield _replace(node, f"{right} {mirrored[operator]} {left}")
    elif node.type == "string_literal" and rng.random() < 0.3:
        yield _replace(node, _text(node)[:-1] + ' "')


def _invert_branch(node: Any, rng: random.Random) -> Iterator[Edit]:
    if node.type == "if_statement" and (other := _field(node, "alternative")):
        yield _replace(node, f"if (!{_field(node, 'condition')}) {{ {other} }} else {_field(node, 'consequence')}")


LEVELS: dict[str, list[Disguise]] = {
    "declarations": [_move_declaration, _add_idle_code],
    "methods": [_extract_method, _extract_method],
    "statements": [_reword_statement, _reword_statement],
    "logic": [_reword_expression, _invert_branch, _reword_expression],
}


def _apply(disguise: Disguise, code: str, rng: random.Random) -> str:
    import tree_sitter
    import tree_sitter_java

    source = code.encode()
    nodes = [tree_sitter.Parser(tree_sitter.Language(tree_sitter_java.language())).parse(source).root_node]
    edits: list[Edit] = []
    while nodes:
        node = nodes.pop()
        found = list(disguise(node, rng)) if rng.random() < 0.7 else []
        edits += found
        if all(start == end for start, end, _ in found):  # what was replaced cannot be edited inside too
            nodes += node.named_children
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text.encode() + source[end:]
    return source.decode()


def _text(node: Any) -> str:
    return node.text.decode() if node else ""


def _field(node: Any, name: str) -> str:
    return _text(node.child_by_field_name(name))


def _join(nodes: list[Any]) -> str:
    return "\n".join(map(_text, nodes))


def _replace(node: Any, text: str) -> Edit:
    return node.start_byte, node.end_byte, text
