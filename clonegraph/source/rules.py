"""What a language's table is made of.

A *selector* picks children of a node: `left` by field, `:block` by kind, `-1` by position, `1..` from a position on,
`*` all the named ones, and `.` the node itself. From tightest to loosest, `a/b` is a child's child, `a?b` is `a` if `b`
finds anything, `a,b` is both, and `a|b` is the first of the two that finds anything.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True, slots=True)
class Assign:
    """Each value token of `target` comes from each of `value`, and becomes its name's definition."""

    target: str
    value: str


@dataclass(frozen=True, slots=True)
class Declare:
    """Like Assign, but only the names that `target` binds are set; the rest of it (`n` in `a[n]`) is read."""

    target: str
    value: str | None = None


@dataclass(frozen=True, slots=True)
class Update:
    """`i++`: each value token comes from each, if `when` finds anything."""

    when: str = "."


@dataclass(frozen=True, slots=True)
class Branch:
    """An `if`. Each of `others` starts a branch. All may be skipped, unless the last is of a kind in `otherwise`."""

    others: str
    otherwise: str = ""
    before: str | None = None  # the part that ends with this runs ahead of every branch


@dataclass(frozen=True, slots=True)
class Cases:
    """A switch, or a try's handlers: at most one of the `cases` runs, and exactly one if `default` finds anything."""

    cases: str
    default: str | None = None
    subject: str | None = None  # runs first, even where it stands last
    captures: str | None = None  # a case's pattern, whose names come from the subject
    repeats: bool = False


@dataclass(frozen=True, slots=True)
class Loop:
    """Runs twice, but for the part that ends with `before` and the one that starts with `after`."""

    before: str | None = None
    after: str | None = None
    each: Assign | Declare | None = None
    needs_before: bool = False  # with no `before` part it runs once


@dataclass(frozen=True, slots=True)
class First:
    """`parts` are evaluated before the rest of the node, as a comprehension's `for` clauses are."""

    parts: str


Rule = Assign | Declare | Update | Branch | Cases | Loop | First


@dataclass(frozen=True, eq=False)
class Language:
    """A language's table. Plain strings are lists of words, and so are the keys of the mappings."""

    name: str
    grammar: str  # the package, which is imported on first use
    extensions: str
    aliases: str = ""
    # (the package's function, prefix, suffix): tried in turn until one parses.
    # A prefix ends in the { that a suffix closes.
    readings: tuple[tuple[str, str, str], ...] = (("language", "", ""),)
    repair: Callable[[bytes], Iterable[tuple[int, int, bytes]]] | None = None  # from repairs.py

    # Tokens
    identifiers: str = "identifier"  # leaves that define themselves when first read
    other_names: str = ""  # leaves that can be names but do not
    atoms: str = ""  # one token, whatever is inside
    interpolations: str = ""  # code inside an atom
    skipped: str = "comment"
    docstrings: str = ""  # statements that are left out when they hold one atom and nothing else
    unparsed: str = ""  # leaves that hold raw code, like a macro's body
    indented: str = ""  # blocks that only layout marks
    heredocs: bytes = b""  # a pattern for their openers, if the grammar keeps their names in a buffer of fixed size

    # Data flow
    flow: Mapping[str, Rule] = field(default_factory=dict)
    lists: str = ""  # bare comma lists, which pair up one to one
    lists_constant_targets: bool = True  # whether `flag` in `flag = true` is listed among the nodes

    # Outlines
    lambdas: Mapping[str, str] = field(default_factory=dict)  # an anonymous function's body
    headers: str = ""  # imports and their like
    prototypes: Mapping[str, str] = field(
        default_factory=dict
    )  # a function's signature, if the selector finds anything

    # Names. Each mapping gives, for a kind of node, a selector.
    variables: Mapping[str, str] = field(default_factory=dict)  # the pattern that it binds
    imports: Mapping[str, str] = field(default_factory=dict)  # the program's own name for a library
    patterns: Mapping[str, str] = field(default_factory=dict)  # where a pattern's names are
    functions: Mapping[str, str] = field(default_factory=dict)  # its name
    named_lambdas: Mapping[str, str] = field(default_factory=dict)  # the variable that a function is stored in
    classes: Mapping[str, str] = field(default_factory=dict)  # its name
    members: Mapping[str, str] = field(default_factory=dict)  # a member that it defines outside a class's body
    labels: Mapping[str, str] = field(default_factory=dict)  # a word that is no variable, like an object's key
    keywords: Mapping[str, str] = field(default_factory=dict)  # a keyword argument's name
    pinned: Mapping[str, str] = field(default_factory=dict)  # a name that cannot change, like an imported one
    scopes: str = ""  # besides functions and classes
    accessors: str = "."
    selves: str = "this"
    implicit_self: bool = False  # methods see their class's members by bare name
    callable_variables: bool = True
    reserved: str = ""  # never the program's own
    hooks: str = ""  # functions and members that the runtime or a library calls by name
    builtins: str = ""  # library names that programs also take for their own
    library_members: str = ""  # the same, for members


@cache
def words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


@cache
def selector(path: str) -> Callable[["Node"], list["Node"]]:
    if "|" in path:
        first, second = map(selector, path.split("|", 1))
        return lambda node: first(node) or second(node)
    if "," in path:
        first, second = map(selector, path.split(",", 1))
        return lambda node: first(node) + second(node)
    if "?" in path:
        wanted, test = map(selector, path.split("?", 1))
        return lambda node: wanted(node) if test(node) else []
    if "/" in path:
        outer, inner = map(selector, path.split("/", 1))
        return lambda node: [found for child in outer(node) for found in inner(child)]
    if path == ".":
        return lambda node: [node]
    if path == "*":
        return attrgetter("named_children")
    if path.startswith(":"):
        kinds = frozenset(path[1:].split())
        return lambda node: [child for child in node.children if child.type in kinds]
    if path.endswith(".."):
        start = int(path[:-2])
        return lambda node: node.children[start:]
    if path.lstrip("-").isdigit():
        index = int(path)
        return lambda node: node.children[index : index + 1 or None]
    return lambda node: node.children_by_field_name(path)
