"""Feed one stream of frames to several metrics. A metric that fails takes no other with it."""

import hashlib
import math
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import CaseError, HarnessError
from harness.inputs.clips import RoundTrip, clip_ranges
from harness.inputs.frames import Frame, VideoInfo
from harness.metrics.base import NEEDED, Implementation, Scorer, Task
from harness.protocol.definition import Clips
from harness.runner.work import Outcome, Outcomes, failure


@dataclass(frozen=True)
class Assignment:
    implementation: Implementation
    clips: Clips | None
    task: Task
    needs: str | None


def needed_value(metric: str, outcomes: Outcomes) -> float:
    if (raw := outcomes[metric].raw) is None:
        raise CaseError(f"it needs {metric}, which has no score")
    return raw


class WholeGroup:
    """Metrics that score the stream as one piece."""

    def __init__(self, assignments: Mapping[str, Assignment]) -> None:
        self.failures: Outcomes = {}
        self._scorers: dict[str, Scorer[Any]] = {}
        for name, each in assignments.items():
            with self._isolated(name):
                self._scorers[name] = each.implementation.scorer(each.implementation.settings, each.task)
        self._needs = {name: each.needs for name, each in assignments.items() if each.needs in assignments}
        self._wanted = {name: set(scorer.wanted) for name, scorer in self._scorers.items()}
        self._pixels = {name: hashlib.sha256() for name in self._scorers}
        self.wanted: set[int] = set().union(*self._wanted.values())

    def add(self, frame: Frame) -> None:
        for name, scorer in self._scorers.items():
            if name not in self.failures and frame.number in self._wanted[name]:
                self._pixels[name].update(frame.digest)
                with self._isolated(name):
                    scorer.add(frame)

    def finish(self) -> Outcomes:
        outcomes: Outcomes = {}
        for name, scorer in sorted(self._scorers.items(), key=lambda item: item[0] in self._needs):
            if name not in self.failures:
                with self._isolated(name):
                    if needed := self._needs.get(name):
                        scorer.task.findings[NEEDED] = needed_value(needed, outcomes | self.failures)
                    measured = scorer.finish()
                    if not math.isfinite(measured.raw):
                        raise CaseError("the value is non-finite")
                    details = measured.details | {"pixels_sha256": self._pixels[name].hexdigest()}
                    outcomes[name] = Outcome("ok", measured.raw, None, details, measured.overlay)
        self._scorers.clear()
        return outcomes | self.failures

    @contextmanager
    def _isolated(self, name: str) -> Iterator[None]:
        try:
            yield
        except CaseError as error:
            self.failures[name] = failure(error)
        except (HarnessError, OSError):
            raise
        except Exception as error:  # from a library, on this video: out of memory, a size that it cannot take
            first_line = str(error).strip().partition("\n")[0]
            self.failures[name] = failure(CaseError(f"{type(error).__name__}: {first_line}"))


class ClipGroup:
    """Metrics that score each clip and take the mean. A clip is re-encoded once for all of them."""

    def __init__(self, assignments: Mapping[str, Assignment], video: VideoInfo, rules: Clips) -> None:
        self._assignments, self._video, self._codec = assignments, video, rules.codec
        self._ranges = clip_ranges(video.frame_count, video.fps, rules.seconds)
        self._starts = {frames.start: frames for frames in self._ranges}
        self._clip = VideoInfo(video.width, video.height, len(self._ranges[0]), video.fps)
        self._open: dict[range, RoundTrip | WholeGroup] = {}
        self._scores: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.failures: Outcomes = {}
        even = VideoInfo(video.width // 2 * 2, video.height // 2 * 2, self._clip.frame_count, video.fps)
        self.failures = self._group(even if rules.codec else self._clip).failures  # all clips are alike
        self.wanted = set(range(video.frame_count)) if len(self.failures) < len(assignments) else set()

    def add(self, frame: Frame) -> None:
        if len(self.failures) == len(self._assignments):
            return
        try:
            if frames := self._starts.get(frame.number):
                self._open[frames] = self._begin(frames)
            for frames, sink in list(self._open.items()):
                sink.add(frame._replace(number=frame.number - frames.start))
                if frame.number == frames[-1]:
                    self._end(frames, self._open.pop(frames))
        except CaseError as error:
            self.failures = dict.fromkeys(self._assignments, failure(error)) | self.failures

    def finish(self) -> Outcomes:
        if self._scratch:
            self._scratch.cleanup()
        outcomes = {}
        for name, clips in self._scores.items():
            pixels = hashlib.sha256("".join(clip.pop("pixels_sha256") for clip in clips).encode())
            details = {"clips": clips, "pixels_sha256": pixels.hexdigest()}
            outcomes[name] = Outcome("ok", statistics.fmean(clip["score"] for clip in clips), None, details)
        return outcomes | self.failures

    def _group(self, clip: VideoInfo) -> WholeGroup:
        live = {name: each for name, each in self._assignments.items() if name not in self.failures}
        return WholeGroup(
            {name: replace(each, task=replace(each.task, video=clip)) for name, each in live.items()}
        )

    def _begin(self, frames: range) -> RoundTrip | WholeGroup:
        if not self._codec:
            return self._group(self._clip)
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="harness-clips-")
        return RoundTrip(Path(self._scratch.name, f"{frames.start}.mp4"), self._codec, self._clip)

    def _end(self, frames: range, sink: RoundTrip | WholeGroup) -> None:
        if isinstance(sink, RoundTrip):
            clip, decoded = sink.read()
            sink = self._group(clip)
            for frame in decoded:
                sink.add(frame)
        bounds = {
            "first_frame": frames.start,
            "frames": len(frames),
            "start_seconds": round(self._video.time_of(frames.start), 6),
            "end_seconds": round(self._video.time_of(frames[-1]) + 1 / self._video.fps, 6),
        }
        for name, outcome in sink.finish().items():
            if outcome.status == "ok":
                self._scores[name].append(bounds | {"score": outcome.raw} | outcome.details)
            else:
                reason = f"the clip from frame {frames.start}: {outcome.reason}"
                self.failures.setdefault(name, msgspec.structs.replace(outcome, reason=reason))


def make_groups(assignments: Mapping[str, Assignment], video: VideoInfo) -> list[WholeGroup | ClipGroup]:
    by_clips: dict[Clips | None, dict[str, Assignment]] = defaultdict(dict)
    for name, each in assignments.items():
        by_clips[each.clips][name] = each
    return [
        ClipGroup(members, video, clips) if clips else WholeGroup(members)
        for clips, members in by_clips.items()
    ]
