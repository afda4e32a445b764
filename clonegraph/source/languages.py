"""The languages that can be analysed, by name, alias or file ending."""

from pathlib import Path, PurePath

from clonegraph.errors import InputError
from clonegraph.source.rules import Language
from clonegraph.source.tables.c import C
from clonegraph.source.tables.cpp import CPP
from clonegraph.source.tables.csharp import CSHARP
from clonegraph.source.tables.go import GO
from clonegraph.source.tables.java import JAVA
from clonegraph.source.tables.javascript import JAVASCRIPT
from clonegraph.source.tables.php import PHP
from clonegraph.source.tables.python import PYTHON
from clonegraph.source.tables.ruby import RUBY
from clonegraph.source.tables.rust import RUST
from clonegraph.source.tables.typescript import TYPESCRIPT

LANGUAGES: dict[str, Language] = {
    table.name: table for table in (PYTHON, JAVA, C, CPP, CSHARP, JAVASCRIPT, TYPESCRIPT, GO, RUST, RUBY, PHP)
}


def resolve_language(name: str) -> str:
    """The key in LANGUAGES for a name as people write it: `Python3`, `C++`, `c#`."""
    wanted = str(name).strip().lower()
    for table in LANGUAGES.values():
        if wanted == table.name or wanted in table.aliases.split():
            return table.name
    raise InputError(f"unknown language {name!r}; choose from {', '.join(LANGUAGES)}")


def language_of(path: str | Path) -> str | None:
    ending = PurePath(path).suffix.lower()
    return next((table.name for table in LANGUAGES.values() if ending in table.extensions.split()), None)


def grammar_versions() -> dict[str, str]:
    """The installed parser and grammars, for cache keys and run records."""
    from importlib.metadata import version

    packages = ["tree_sitter", *(table.grammar for table in LANGUAGES.values())]
    return {package.replace("_", "-"): version(package) for package in packages}
