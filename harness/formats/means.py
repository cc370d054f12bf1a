"""Read a CSV file of means: a row for each metric, or a row for each model with a column for each metric."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.formats import vbench, vmbench
from harness.formats.claims import Claim, unreadable
from harness.inputs import user_files

_MODEL_COLUMNS = ("model", "model_name")
_VMBENCH_COLUMN = "average_score"  # It holds percentages without their sign.
_VALUE_COLUMNS = ("mean", "score", "value", _VMBENCH_COLUMN)
_NO_VALUE = ("-", "n/a")
_NUMBER = re.compile(r"([-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,3})?)\s*(%?)")
_COARSEST_ROUNDING = 0.005


def mean_claims(path: Path, model: str | None) -> list[Claim]:
    headers = [("metric", column) for column in _VALUE_COLUMNS] + [(column,) for column in _MODEL_COLUMNS]
    rows = _rows_of_model(user_files.read_rows(path, *headers), model or "", path)
    cells = [(f"{path} {where}", name, text) for where, row in rows for name, text in _cells(row)]
    is_vmbench = any(_VMBENCH_COLUMN in row for _, row in rows) and any(
        name in vmbench.METRICS for _, name, _ in cells
    )
    claims = [_claim(*cell, is_vmbench) for cell in cells if cell[2].lower() not in _NO_VALUE]
    return vmbench.score_claims(claims) if is_vmbench else claims


def _rows_of_model(rows: user_files.Rows, model: str, path: Path) -> user_files.Rows:
    """A row that may or may not be this model's is refused, because leaving it out could hide a difference."""
    names = {where: _model_of(row) for where, row in rows}
    if len(set(names.values())) < 2:
        return rows
    model = unicodedata.normalize("NFC", model)
    if not model or model not in names.values():
        choices = ", ".join(filter(None, dict.fromkeys(names.values())))
        raise InputError(f"{path} holds several models; choose one with --model-name: {choices}")
    for where, row in rows:
        if not names[where] and "metric" in row:
            raise InputError(f"{path} {where} names no model; give each row its model")
        if names[where] != model and _loosely(names[where]) == _loosely(model):
            raise InputError(
                f"{path} {where}: {names[where]} may be {model}; spell them alike, or further apart"
            )
    return [(where, row) for where, row in rows if names[where] == model]


def _model_of(row: dict[str, Any]) -> str:
    name = next((row[column] for column in _MODEL_COLUMNS if column in row), "")
    return unicodedata.normalize("NFC", name.removeprefix("'"))


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _cells(row: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each metric that the row names, with the text of its mean."""
    if "metric" not in row:
        yield from ((name, text) for name, text in row.items() if name not in _MODEL_COLUMNS)
    elif column := next(filter(row.__contains__, _VALUE_COLUMNS), None):
        yield user_files.column_name(row["metric"]), row[column]


def _claim(where: str, name: str, text: str, in_percent: bool) -> Claim:
    on_board = "/" in name  # Our own tables write SUITE/METRIC, and WorldAtlas's reports SUITE__METRIC.
    suite, _, metric = name.rpartition("/" if on_board else "__")
    # WorldAtlas names a suite. Its metrics are not VBench's or VMBench's, even where their names are.
    fields: dict[str, Any] = (
        {"suite": suite, "on_board": on_board}
        if suite
        else {"aliases": (vbench.PREFIX + metric, vmbench.PREFIX + metric)}
    )
    if not (match := _NUMBER.fullmatch(text)):
        return unreadable(metric, f"{where}: {name} is {text!r}, not a number", **fields)
    # Scores lie between 0 and 1, so a comma can only be a decimal one.
    number = Decimal(match[1].replace(",", ".")).scaleb(-2 if match[2] or in_percent else 0)
    if abs(number) > 2:
        remedy = "they are in percent" if in_percent else "add % to a percentage"
        return unreadable(metric, f"{where}: {name} is {text}, but scores are 0 to 1; {remedy}", **fields)
    last_digit = Decimal(1).scaleb(int(number.as_tuple().exponent))
    return Claim(metric, float(number), rounding=min(float(last_digit / 2), _COARSEST_ROUNDING), **fields)
