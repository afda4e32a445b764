"""The code of a Jupyter notebook: its code cells, one after another, without IPython's own commands."""

import json
import re

from clonegraph.errors import InputError
from clonegraph.source.languages import resolve_language

WRAPPING_MAGICS = {"time", "timeit", "capture", "prun", "debug", "writefile", "file"}  # the cell under them is code
CELL_MAGIC = re.compile(r"\s*%%(\w+).*")
TIMED = re.compile(r"^([ \t]*(?:[\w, ]+= *)?)%time(?:it)? +(?:-[nrp] ?\d+ +|-[oq] +)*", re.MULTILINE)
MAGIC = re.compile(r"^[ \t]*%[a-zA-Z].*", re.MULTILINE)
PYTHON_COMMAND = re.compile(
    r"""^([ \t]*)(?:
        (?:[\w, ]+=[ ]*)? (?:%[a-zA-Z]|!(?!=)) (?:.*\\\n)* .*   # %magic, !shell, and their results assigned
        | \?\??[\w.]+ | [\w.]+\?\??                             # help
        | (?:pip|conda)[ ]install[ ].*
    )$""",
    re.MULTILINE | re.VERBOSE,
)
PYTHON_TEXT_OR_BRACKET = re.compile(
    r"""#.*|("{3}|'{3})(?s:\\.|.)*?(?:\1|\Z)|(["'])(?:\\.|.)*?(?:\2|$)|[][(){}]|\n""", re.MULTILINE
)


def notebook_code(text: str, language: str | None) -> tuple[str, str]:
    """The code and its language. `language` serves when the notebook names no kernel."""
    try:
        notebook = json.loads(text)
        metadata = notebook.get("metadata") or {}
        kernel = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
        cells = [cell for sheet in notebook.get("worksheets") or [notebook] for cell in sheet["cells"]]
        codes = ["".join(cell.get("source", cell.get("input", ""))) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError("a damaged notebook") from error
    try:
        language = resolve_language(str(kernel or language or "python").rstrip("0123456789"))  # C++17
    except InputError as error:
        raise InputError(f"a notebook in a language that cannot be read ({str(kernel)[:20]})") from error
    codes = [_without_magics(code.replace("\r\n", "\n"), language).strip("\n") for code in codes]
    return "\n".join(f"{code}\n" for code in codes if code.strip()).encode(errors="replace").decode(), language


def _without_magics(cell: str, language: str) -> str:
    if magic := CELL_MAGIC.match(cell):
        if language == "python" and magic[1] not in WRAPPING_MAGICS:  # %%bash, %%sql
            return ""
        cell = cell[magic.end() :]
    if language != "python":
        return MAGIC.sub("", cell)
    cell = TIMED.sub(r"\1", cell)

    # Only a statement can be a command: a line inside brackets or a string may also start with % or !.
    kept, at, depth, line_start = [], 0, 0, True
    while at < len(cell):
        if line_start and depth <= 0 and (command := PYTHON_COMMAND.match(cell, at)):
            kept.append(command[1] and f"{command[1]}pass")
            at = command.end()
        if not (found := PYTHON_TEXT_OR_BRACKET.search(cell, at)):
            break
        kept.append(cell[at : found.end()])
        depth += (found[0] in "([{") - (found[0] in ")]}")
        at, line_start = found.end(), found[0] == "\n" and cell[found.start() - 1 : found.start()] != "\\"
    return "".join(kept) + cell[at:]
