"""The HTML templates. Everything that they print is escaped."""

from functools import cache
from typing import Any

import jinja2

from harness.results.formatting import number, span


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": number, "span": span}
    return templates


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
