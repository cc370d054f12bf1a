"""VBench's `*_eval_results.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from harness.attest.result import Result
from harness.errors import InputError
from harness.files import pretty_json
from harness.formats.claims import Claim, claim_from_json, unreadable

PREFIX = "vbench_"
_PER_VIDEO_FACTORS = {"imaging_quality": 100}  # VBench divides only the overall mean.


class _Video(msgspec.Struct):
    video_path: str
    video_results: Any


class _Dimension(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    mean: Any
    videos: list[_Video] = []  # A submission to VBench's board needs only the mean.


def result_claims(document: dict[str, Any], path: Path) -> Iterator[Claim]:
    for name, entry in document.items():
        metric, factor = PREFIX + name, _PER_VIDEO_FACTORS.get(name, 1)
        try:
            dimension = msgspec.convert(entry, _Dimension)
        except msgspec.ValidationError as error:
            yield unreadable(metric, f"{path}: {name} is not VBench's [mean, videos]: {error}")
            continue
        yield claim_from_json(metric, dimension.mean, f"{path}")
        for video in dimension.videos:
            where = f"{path}, for {video.video_path}"
            yield claim_from_json(metric, video.video_results, where, factor, video_path=video.video_path)


def eval_results(result: Result) -> bytes:
    contents, dimensions = result.contents, dict[str, Any]()
    for metric, rows in contents.rows_by_metric.items():
        if metric.startswith(PREFIX):
            dimension = metric.removeprefix(PREFIX)
            factor = _PER_VIDEO_FACTORS.get(dimension, 1)
            videos = [
                {
                    "video_path": case.video,
                    "video_results": bool(row.score) if dimension == "dynamic_degree" else row.score * factor,
                }
                for case, row in zip(contents.cases, rows, strict=True)
                if row.score is not None
            ]
            dimensions[dimension] = [result.summary.metrics[metric].mean, videos]
    if not dimensions:
        raise InputError(f"{result.path} has no {PREFIX} metric")
    return pretty_json(dimensions)
