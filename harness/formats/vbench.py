"""VBench's `*_eval_results.json`, and the zip of it that its board takes."""

import io
import logging
import re
import statistics
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from harness.attest.result import Result
from harness.errors import InputError
from harness.files import pretty_json
from harness.formats.claims import Claim, claim_from_json, unreadable
from harness.protocol.shipped import standing
from harness.results.standard import has_own_cases, notes_on

log = logging.getLogger(__name__)
PREFIX = "vbench_"
_PER_VIDEO_FACTORS = {"imaging_quality": 100}  # VBench divides only the overall mean.
# VBench-Long takes the path of a clip for a folder, so what it lists under a video's name is one clip's value.
_CLIP_AS_VIDEO = re.compile(
    r"(?P<folder>.*)split_clip[/\\](?P<video>[^/\\]+)[/\\][^/\\]+_[0-9]+\.mp4[/\\][^/\\]+"
)


class _Video(msgspec.Struct):
    video_path: str
    video_results: Any


class _WholeVideo(msgspec.Struct):
    video_path: str | None = None  # The last entry of flickering holds only a count.
    video_results: Any = None


class _Dimension(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    mean: Any
    videos: list[_Video] = []  # A submission to VBench's board needs only the mean.
    whole_videos: list[_WholeVideo] | None = None  # VBench-Long adds these, and its `videos` are clips.


def result_claims(document: dict[str, Any], path: Path) -> Iterator[Claim]:
    for name, entry in document.items():
        metric, factor = PREFIX + name, _PER_VIDEO_FACTORS.get(name, 1)
        try:
            dimension = msgspec.convert(entry, _Dimension)
        except msgspec.ValidationError as error:
            yield unreadable(metric, f"{path}: {name} is not VBench's [mean, videos]: {error}")
            continue
        yield claim_from_json(metric, dimension.mean, f"{path}")
        yield from _with_clips_joined(
            claim_from_json(
                metric,
                each.video_results,
                f"{path}, for {each.video_path}",
                factor,
                video_path=each.video_path,
            )
            for each in (dimension.videos if dimension.whole_videos is None else dimension.whole_videos)
            if each.video_path is not None
        )


def _with_clips_joined(claims: Iterable[Claim]) -> Iterator[Claim]:
    """The claims about a video's clips become one about their mean, which is the video's score."""
    clips = defaultdict(list)
    for claim in claims:
        if (match := _CLIP_AS_VIDEO.fullmatch(str(claim.video_path))) and isinstance(claim.value, float):
            clips[f"{match['folder']}{match['video']}.mp4"].append((claim, claim.value))
        else:
            yield claim
    for video, found in clips.items():
        yield replace(found[0][0], value=statistics.fmean(value for _, value in found), video_path=video)


def submission(result: Result) -> bytes:
    """The zip for VBench's board. That counts an absent dimension as 0, and fails on any other file or key."""
    contents = result.contents
    protocol = next((each for each in contents.distinct_protocols if each.definition.suite), None)
    if protocol is None or has_own_cases(contents, protocol):
        raise InputError(
            f"{result.path} is not of a standard suite, so VBench's board cannot take it. Score the suite's "
            "videos with vbench_v1, vbench_long_v1 or vbench_i2v_v1, or export to FILE.json"
        )
    totals = [name for name, total in contents.totals.items() if total.protocol is protocol]
    if lacking := sorted({metric for name in totals for metric in result.summary.totals[name].lacking}):
        raise InputError(f"{result.path} lacks {', '.join(lacking)}, which VBench's board would count as 0")
    if standing(protocol) != "released":
        log.warning("%s is no released protocol, so these scores may not be VBench's", protocol.name)
    for note in notes_on(contents):
        log.warning("%s", note)
    metrics = {metric for name in totals for metric in contents.totals[name].coefficients}
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w") as archive:
            member = zipfile.ZipInfo(
                "results_eval_results.json"
            )  # It has no date, so its bytes are always the same.
            member.external_attr = 0o644 << 16
            archive.writestr(member, eval_results(result, metrics), zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


def eval_results(result: Result, metrics: Collection[str] | None = None) -> bytes:
    contents, dimensions = result.contents, dict[str, Any]()
    for metric, rows in contents.rows_by_metric.items():
        if metric.startswith(PREFIX) and (metrics is None or metric in metrics):
            dimension = metric.removeprefix(PREFIX)
            factor = _PER_VIDEO_FACTORS.get(dimension, 1)
            is_decision = dimension == "dynamic_degree" and not contents.metric(metric).clips
            videos = [
                {
                    "video_path": case.video,
                    "video_results": bool(row.score) if is_decision else row.score * factor,
                }
                for case, row in zip(contents.cases, rows, strict=True)
                if row.score is not None
            ]
            dimensions[dimension] = [result.summary.metrics[metric].mean, videos]
    if not dimensions:
        raise InputError(f"{result.path} has no {PREFIX} metric")
    return pretty_json(dimensions)
