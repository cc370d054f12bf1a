"""Score a video clip by clip."""

import dataclasses
import tempfile
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.engine.clip_scores import ClipScores
from harness.engine.cutting import Cutting
from harness.engine.graph import Graph
from harness.engine.group import Group
from harness.engine.outcome import Outcomes, isolated
from harness.engine.reader import Assignment
from harness.inputs.clips import RoundTrip, RoundTripOnThread, Trip, with_even_sides
from harness.inputs.frames import Frame, VideoInfo
from harness.inputs.x264 import X264RoundTrip, installed_core

_Assignments = Mapping[str, Assignment]


class ClipGroup:
    """The metrics that score each clip and take the mean. A clip is re-encoded once for all of them."""

    def __init__(self, assignments: _Assignments, video: VideoInfo, cutting: Cutting, graph: Graph) -> None:
        self._assignments, self._cutting, self._graph = assignments, cutting, graph
        self._starts = {frames.start: frames for frames in cutting.ranges}
        self._clip = VideoInfo(video.width, video.height, len(cutting.ranges[0]), cutting.fps)
        self._open: dict[range, Trip | Group] = {}
        # While a GPU scores one clip, a thread re-encodes the next. On the CPU, no core is free for that.
        self._on_threads = bool(cutting.codec) and graph.workplace.device != "cpu"
        self._complete: deque[range] = deque()
        self._scores = {
            name: ClipScores(each.clips, video) for name, each in assignments.items() if each.clips
        }
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.failures: Outcomes = {}
        decoded = with_even_sides(self._clip) if cutting.codec else self._clip
        with closing(self._group(assignments, decoded)) as trial:  # all clips are alike
            self.failures = trial.failures
        self.wanted = set(range(video.frame_count)) if self._live(assignments) else set()
        starts = () if cutting.codec else self._starts  # A re-encoded clip has its own decoder.
        self.scaled = {(start + number, size) for start in starts for number, size in trial.scaled}
        # The clips' first frames make one more clip, for the metrics that also look across clips.
        self._across = _across_clips(assignments) if len(cutting.ranges) > 1 else {}
        self._across_clip = replace(decoded, frame_count=len(cutting.ranges))
        self._first_frames: Trip | Group | None = None
        self._first_frames_added = 0

    def add(self, frame: Frame) -> None:
        if not self._live(self._assignments):
            return
        with isolated(self.failures, *self._assignments):
            if frames := self._starts.get(frame.number):
                self._open[frames] = self._begin(str(frames.start), self._assignments, self._clip)
                if not self._cutting.codec:
                    self._add_first_frame(frame)
            for frames, sink in list(self._open.items()):
                if frame.number in frames:
                    sink.add(frame._replace(number=frame.number - frames.start))
                if frame.number == frames[-1]:
                    self._complete.append(frames)
                    self._end_clips(leaving=int(self._on_threads))

    def finish(self) -> Outcomes:
        if self._live(self._assignments):
            with isolated(self.failures, *self._assignments):
                self._end_clips(leaving=0)
        if self._first_frames and self._live(self._across):
            with isolated(self.failures, *self._across):
                for name, outcome in self._outcomes(self._first_frames, self._across).items():
                    if ending := self._scores[name].add_across(outcome):
                        self.failures.setdefault(name, ending)
        live = self._live(self._assignments)
        return {name: self._scores[name].outcome(self._encoding()) for name in live} | self.failures

    def close(self) -> None:
        for sink in (*self._open.values(), self._first_frames):
            _end_thread(sink)
        if self._scratch:
            self._scratch.cleanup()

    def _live(self, assignments: _Assignments) -> _Assignments:
        return {name: each for name, each in assignments.items() if name not in self.failures}

    def _group(self, assignments: _Assignments, clip: VideoInfo) -> Group:
        return Group(self._live(assignments), clip, self._graph)

    def _begin(self, name: str, assignments: _Assignments, clip: VideoInfo) -> Trip | Group:
        if not self._cutting.codec:
            return self._group(assignments, clip)
        begin: Callable[[], Trip]
        if self._cutting.x264:
            begin = partial(X264RoundTrip, self._cutting.x264, clip)
        else:
            self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="harness-clips-")
            begin = partial(RoundTrip, Path(self._scratch.name, f"{name}.mp4"), self._cutting.codec, clip)
        return RoundTripOnThread(begin, clip) if self._on_threads else begin()

    def _add_first_frame(self, frame: Frame) -> None:
        if not self._live(self._across):
            return
        with isolated(self.failures, *self._across):
            self._first_frames = self._first_frames or self._begin("across", self._across, self._across_clip)
            self._first_frames.add(frame._replace(number=self._first_frames_added))
            self._first_frames_added += 1

    def _end_clips(self, leaving: int) -> None:
        while len(self._complete) > leaving:
            frames = self._complete.popleft()
            outcomes = self._outcomes(self._open[frames], self._assignments, self._add_first_frame)
            for name, outcome in outcomes.items():
                if ending := self._scores[name].add(frames, outcome):
                    self.failures.setdefault(name, ending)
            _end_thread(self._open.pop(frames))

    def _outcomes(
        self, sink: Trip | Group, assignments: _Assignments, on_first: Callable[[Frame], None] | None = None
    ) -> Outcomes:
        """Finish scoring a clip. If it was re-encoded, `on_first` is given its first decoded frame."""
        if isinstance(sink, Group):
            return sink.finish()
        clip, decoded = sink.read()
        group = self._group(assignments, clip)
        for frame in decoded:
            if on_first and not frame.number:
                on_first(frame)
            group.add(frame)
        return group.finish()

    def _encoding(self) -> dict[str, Any]:
        if not (pinned := self._cutting.x264):
            return {}
        core = installed_core(pinned)
        return {"x264_core": core, "other_encoder": core != pinned.core}


def _end_thread(sink: Trip | Group | None) -> None:
    if isinstance(sink, RoundTripOnThread):
        sink.close()


def _across_clips(assignments: _Assignments) -> _Assignments:
    return {
        name: dataclasses.replace(each, rule=each.rule.across_clips or each.rule)
        for name, each in assignments.items()
        if each.clips and each.clips.across_share
    }
