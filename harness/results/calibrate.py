"""Derive a z-score's constants from a result."""

import statistics

from msgspec.structs import replace

from harness.errors import InputError
from harness.files import checksum_listing, sha256_bytes
from harness.protocol.derive import derive
from harness.protocol.folder import Protocol
from harness.protocol.scale import Calibration, ZScore
from harness.results.contents import Contents
from harness.results.rows import encode_lines

MIN_CASES = 3
_DECILES = (0.1, 0.9)
_DIGITS = 6


def calibrate(contents: Contents, name: str, metric: str | None = None) -> Protocol:
    """The metric's protocol under a new name, with its first and ninth deciles at score_low and score_high."""
    scales = {
        each: scale for each in contents.protocols if isinstance(scale := contents.metric(each).scale, ZScore)
    }
    candidates = [each for each in scales if metric in (None, each)]
    if len(candidates) != 1:
        raise InputError(
            f"choose one metric with a z_score scale by --metric; the result has {', '.join(scales) or 'none'}"
        )
    (metric,) = candidates
    rows, parent = contents.rows_by_metric[metric], contents.protocols[metric]
    if contents.shard or any(row.status in ("error", "missing") for row in rows):
        raise InputError("the result is incomplete or one shard, which would bias the constants")
    raws = [row.raw for row in rows if row.raw is not None]
    if len(raws) < MIN_CASES:
        raise InputError(f"calibration needs at least {MIN_CASES} scored cases; the result has {len(raws)}")
    low, *_, high = statistics.quantiles(raws, n=10, method="inclusive")
    if low == high:
        raise InputError(f"the raw values of {metric} do not vary enough to calibrate")
    mean, std = statistics.fmean(raws), statistics.stdev(raws)
    origin = Calibration(
        model=contents.model.name,
        cases=len(raws),
        inputs_sha256=sha256_bytes(checksum_listing(contents.inputs)),
        scores_sha256=sha256_bytes(encode_lines(contents.rows)),
        protocol_sha256=parent.digest,
        quantiles=_DECILES,
    )
    constants = {"mean": mean, "std": std, "z_low": (low - mean) / std, "z_high": (high - mean) / std}
    rounded = {key: float(f"{value:.{_DIGITS}g}") for key, value in constants.items()}
    scale = replace(scales[metric], calibration=origin, **rounded)
    written = parent.definition.metrics
    return derive(parent, name, metrics=written | {metric: replace(written[metric], scale=scale)})
