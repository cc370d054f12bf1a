"""What the readers of numbers that were never signed have in common."""

import json
import math
from dataclasses import dataclass
from typing import Any

from harness.errors import InputError

NOT_APPLICABLE = "not_applicable"
FAILED = "failed"  # The publisher's tool gave no value, so there is nothing to check.


@dataclass(frozen=True)
class Claim:
    """One published figure: a case's raw value, or a mean of scores."""

    metric: str
    value: float | str  # a number, NOT_APPLICABLE, FAILED, "nan" or "inf"
    sample_id: str | None = None
    video_path: str | None = None  # as it was on the publisher's machine
    aliases: tuple[str, ...] = ()  # what a protocol may call the metric, if not `metric`
    suite: str | None = (
        None  # A suite's mean is on the scale of WorldAtlas's reports, unless it is `on_board`.
    )
    on_board: bool = False
    parts: dict[str, Any] | None = None  # The value follows from these, once the metric's protocol is known.
    mean_of: tuple[str, ...] = ()  # A total that has this is the plain mean of these metrics.
    rounding: float = 0.0  # half of the last digit printed
    unreadable: str | None = None  # This becomes an error only if the metric is to be checked.

    @property
    def is_mean(self) -> bool:
        return self.sample_id is None and self.video_path is None


def claim_from_json(metric: str, value: Any, where: str, factor: float = 1, **fields: Any) -> Claim:
    """The file holds `factor` times our value. Other tools' metrics may hold anything in its place."""
    if not isinstance(value, float | bool):
        return unreadable(metric, f"{where}: {metric} is {json.dumps(value)[:80]}, not a number", **fields)
    return Claim(metric, value / factor if math.isfinite(value) else str(abs(value)), **fields)


def unreadable(metric: str, message: str, **fields: Any) -> Claim:
    return Claim(metric, "unreadable", unreadable=message, **fields)


def parse_python_json(text: str, where: object) -> Any:
    """JSON as Python writes it, with NaN and Infinity. Every number becomes a float."""
    try:
        return json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        line = f" line {error.lineno}" if "\n" in text else ""
        raise InputError(f"{where}{line}: not JSON ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise InputError(f"{where}: the JSON is nested too deeply") from None
