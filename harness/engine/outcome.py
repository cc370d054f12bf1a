"""What became of one metric on one video."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from harness.engine.memory import exhaustion_as_case_error
from harness.engine.rule import Measurement
from harness.errors import OUT_OF_RESOURCES, CaseError, OutOfResourcesError
from harness.files import Record
from harness.results.rows import Status


class Outcome(Record, frozen=True):
    status: Status
    raw: float | None = None
    reason: str | None = None
    details: dict[str, Any] = {}
    overlay: bytes | None = None


Outcomes = dict[str, Outcome]  # by metric


def success(measured: Measurement, pixels_sha256: str) -> Outcome:
    if not math.isfinite(raw := float(measured.raw)):
        raise CaseError("the value is non-finite")
    details = plain(measured.details) | {"pixels_sha256": pixels_sha256}
    return Outcome("ok", raw, None, details, measured.overlay)


def failure(error: CaseError, file: str | None = None) -> Outcome:
    reason = f"{file}: {error}" if file else str(error)
    return Outcome(error.status, reason=reason, details=plain(error.details))


def plain(details: dict[str, Any]) -> dict[str, Any]:
    """The details as they will be read back from JSON."""
    return msgspec.json.decode(msgspec.json.encode(details, enc_hook=_as_list), type=dict[str, Any])


def _as_list(value: Any) -> Any:
    """NumPy's scalars and arrays, and tensors on any device, all have `tolist`."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"details must be JSON, NumPy values or tensors, not {type(value).__name__}")
    return value.tolist()


@contextmanager
def isolated(outcomes: Outcomes, *metrics: str) -> Iterator[None]:
    """Record what the video causes as the outcome of these metrics. A bug passes, and stops the run."""
    try:
        with exhaustion_as_case_error():
            yield
    except CaseError as error:
        for metric in metrics:
            outcomes.setdefault(metric, failure(error))
    except SystemExit as error:  # it would pass for a finished run, or for a worker that was killed
        raise RuntimeError(f"{', '.join(metrics)} tried to end the program") from error


def needed_value(metric: str, outcomes: Outcomes) -> float:
    """The raw value of a metric that another one needs."""
    outcome = outcomes[metric]
    if outcome.raw is None:
        kind = OutOfResourcesError if outcome.details.get(OUT_OF_RESOURCES) else CaseError
        raise kind(f"it needs {metric}, which has no score")
    return outcome.raw
