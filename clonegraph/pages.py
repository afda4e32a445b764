"""Self-contained HTML pages, in which users' code and file names stay text."""

from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    """Fill a template, named by its path inside the package, such as "evaluation/report.html".

    Every value is escaped. Pages extend "templates/base.html", which holds the shared style.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("clonegraph", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**values)
