"""Score a video clip by clip."""

import hashlib
import statistics
import tempfile
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.engine.graph import Graph
from harness.engine.group import Group
from harness.engine.outcome import Outcome, Outcomes, isolated
from harness.engine.reader import Assignment
from harness.inputs.clips import RoundTrip, RoundTripOnThread, clip_ranges
from harness.inputs.frames import Frame, VideoInfo
from harness.protocol.definition import Clips

_Sink = RoundTrip | RoundTripOnThread | Group


class ClipGroup:
    """The metrics that score each clip and take the mean. A clip is re-encoded once for all of them."""

    def __init__(
        self, assignments: Mapping[str, Assignment], video: VideoInfo, rules: Clips, graph: Graph
    ) -> None:
        self._assignments, self._video, self._codec, self._graph = assignments, video, rules.codec, graph
        ranges = clip_ranges(video.frame_count, video.fps, rules.seconds)
        self._starts = {frames.start: frames for frames in ranges}
        self._clip = VideoInfo(video.width, video.height, len(ranges[0]), video.fps)
        self._open: dict[range, _Sink] = {}
        # While a GPU scores one clip, a thread re-encodes the next. On the CPU, no core is free for that.
        self._on_threads = bool(rules.codec) and graph.workplace.device != "cpu"
        self._complete: deque[range] = deque()
        self._scores: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.failures: Outcomes = {}
        even = replace(self._clip, width=video.width // 2 * 2, height=video.height // 2 * 2)
        with closing(self._group(even if rules.codec else self._clip)) as trial:  # all clips are alike
            self.failures = trial.failures
        self.wanted = set(range(video.frame_count)) if len(self.failures) < len(assignments) else set()

    def add(self, frame: Frame) -> None:
        if len(self.failures) == len(self._assignments):
            return
        with isolated(self.failures, *self._assignments):
            if frames := self._starts.get(frame.number):
                self._open[frames] = self._begin(frames)
            for frames, sink in list(self._open.items()):
                if frame.number in frames:
                    sink.add(frame._replace(number=frame.number - frames.start))
                if frame.number == frames[-1]:
                    self._complete.append(frames)
                    self._end_clips(leaving=int(self._on_threads))

    def finish(self) -> Outcomes:
        if len(self.failures) < len(self._assignments):
            with isolated(self.failures, *self._assignments):
                self._end_clips(leaving=0)
        outcomes = {}
        for name, clips in self._scores.items():
            pixels = hashlib.sha256("".join(clip.pop("pixels_sha256") for clip in clips).encode())
            details = {"clips": clips, "pixels_sha256": pixels.hexdigest()}
            outcomes[name] = Outcome("ok", statistics.fmean(clip["score"] for clip in clips), None, details)
        return outcomes | self.failures

    def close(self) -> None:
        for frames in list(self._open):
            self._drop(frames)
        if self._scratch:
            self._scratch.cleanup()

    def _group(self, clip: VideoInfo) -> Group:
        live = {name: each for name, each in self._assignments.items() if name not in self.failures}
        return Group(live, clip, self._graph)

    def _begin(self, frames: range) -> _Sink:
        if not self._codec:
            return self._group(self._clip)
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="harness-clips-")
        round_trip = RoundTripOnThread if self._on_threads else RoundTrip
        return round_trip(Path(self._scratch.name, f"{frames.start}.mp4"), self._codec, self._clip)

    def _end_clips(self, leaving: int) -> None:
        while len(self._complete) > leaving:
            frames = self._complete.popleft()
            self._end(frames, self._open[frames])
            self._drop(frames)

    def _drop(self, frames: range) -> None:
        if isinstance(sink := self._open.pop(frames), RoundTripOnThread):
            sink.close()

    def _end(self, frames: range, sink: _Sink) -> None:
        if not isinstance(sink, Group):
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
                own = bounds | {"score": outcome.raw}  # they come first, and no rule can replace them
                self._scores[name].append(own | outcome.details | own)
            else:
                reason = f"the clip from frame {frames.start}: {outcome.reason}"
                self.failures.setdefault(name, replace(outcome, reason=reason))
