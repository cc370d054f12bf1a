"""The HTML templates. Everything that they print is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from harness.results.formatting import counted, number, ranks, some, span
from harness.results.stillness import percent

STATUS_NAMES = {"ok": "Scored", "not_applicable": "Not applicable", "error": "Failed", "missing": "Missing"}
# Pages that are already on users' disks are known by these lines, so they must stay as they are in `page.html`.
_FIRST_LINES = b"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;"""


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # A page is rendered once, so folding its constants would never repay the time.
    )
    templates.filters |= {each.__name__: each for each in (number, span, ranks, counted, some, percent)}
    templates.filters |= {
        "status": STATUS_NAMES.__getitem__,
        "titled": lambda name, labels: labels[name].title,
    }
    templates.globals["asset"] = _asset
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates


def _asset(name: str) -> str:
    """One of our styles or scripts. They are plain text, and need not be compiled as templates."""
    return (Path(__file__).with_name("templates") / name).read_text(encoding="utf-8")


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def is_our_page(path: Path) -> bool:
    """Whether the file begins as every page from these templates does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_FIRST_LINES)) == _FIRST_LINES
