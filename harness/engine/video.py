"""Score one video: the streaming call that every executor, and scoring from memory, goes through."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack

from msgspec.structs import replace

from harness.engine.clips import ClipGroup
from harness.engine.graph import Graph, Workplace
from harness.engine.group import Group
from harness.engine.outcome import Outcome, Outcomes
from harness.engine.reader import Assignment
from harness.inputs.frames import Frame, VideoInfo
from harness.protocol.definition import Clips


class VideoScoring:
    """Construction prepares the rules and uses no network, so validation can learn their `failures` from it."""

    def __init__(self, assignments: Mapping[str, Assignment], video: VideoInfo, workplace: Workplace) -> None:
        self._video, self._graph = video, Graph(workplace)
        by_clips: dict[Clips | None, dict[str, Assignment]] = defaultdict(dict)
        for name, each in assignments.items():
            by_clips[each.clips][name] = each
        self._groups = [
            ClipGroup(members, video, clips, self._graph) if clips else Group(members, video, self._graph)
            for clips, members in by_clips.items()
        ]
        self.wanted: set[int] = set().union(*(group.wanted for group in self._groups))
        self.scaled = {each for group in self._groups if isinstance(group, Group) for each in group.scaled}
        self.failures = {name: each for group in self._groups for name, each in group.failures.items()}

    def score(self, frames: Iterable[Frame]) -> Outcomes:
        """`frames` gives at least the `wanted` ones, in order."""
        with ExitStack() as stack:
            for each in (self._graph, *self._groups):
                stack.callback(each.close)
            for frame in frames:
                for group in self._groups:
                    group.add(frame)
            outcomes = {name: each for group in self._groups for name, each in group.finish().items()}
        return {name: _with_facts(each, self._video) for name, each in outcomes.items()}


def _with_facts(outcome: Outcome, video: VideoInfo) -> Outcome:
    """The video's facts come first, and no rule can replace them. If both have a note, the row has both."""
    facts = video.details()
    if "note" in facts and "note" in outcome.details:
        facts["note"] += f"; {outcome.details['note']}"
    return replace(outcome, details=facts | outcome.details | facts)
