"""Gather a table that is spread over the modules of a package."""

import importlib
import pkgutil
from functools import cache
from typing import Any


@cache
def collected(package: str, table: str) -> dict[str, Any]:
    """The union of the dictionaries called `table`, in the package's modules."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    modules = (importlib.import_module(each.name) for each in found)
    return {name: value for module in modules for name, value in getattr(module, table, {}).items()}
