"""Start a package that adds a metric."""

import re
from pathlib import Path
from string import Template

from harness.errors import InputError
from harness.files import write_tree
from harness.locations import PACKAGE
from harness.metrics import RULES
from harness.protocol.shipped import shipped_protocols

_TEMPLATES = PACKAGE / "sdk" / "template"
_LONGEST_NAME = 60


def new_metric(name: str, folder: Path) -> Path:
    """Write an installable package with one working metric and the protocol NAME_v1. Returns the rule's file."""
    _check_name(name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; choose another")
    package = f"harness_{name}"  # the prefix keeps it from hiding a module of the same name
    protocol = f"{package}/protocols/{name}_v1"
    words = {
        "name": name,
        "package": package,
        "distribution": package.replace("_", "-"),
        "rule": f"{name.title().replace('_', '')}Rule",
    }
    paths = (
        "pyproject.toml",
        "tests/test_rule.py",
        f"{package}/__init__.py",
        f"{package}/rule.py",
        f"{protocol}/protocol.yaml",
        f"{protocol}/schemas/case.schema.json",
        f"{protocol}/schemas/row.schema.json",
    )
    templates = {path: Template((_TEMPLATES / f"{Path(path).name}.in").read_text()) for path in paths}
    write_tree(folder, {path: each.substitute(words).encode() for path, each in templates.items()})
    return folder / package / "rule.py"


def _check_name(name: str) -> None:
    if not re.fullmatch("[a-z]([a-z0-9_]*[a-z0-9])?", name) or len(name) > _LONGEST_NAME:
        raise InputError(
            f"{name!r} cannot name a metric: use up to {_LONGEST_NAME} small letters, digits and '_', "
            "beginning with a letter, as in camera_shake"
        )
    if f"{name}/1" in RULES or any(
        name in each.metrics or each.name == f"{name}_v1" for each in shipped_protocols()
    ):
        raise InputError(f"the harness has a metric, a rule or a protocol called {name}; choose another name")
