"""Score one video: the streaming call that every executor, and scoring from memory, goes through."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack

from msgspec.structs import replace

from harness.engine.clips import ClipGroup
from harness.engine.cutting import Cutting, cutting_of
from harness.engine.graph import Graph, Workplace
from harness.engine.group import Group
from harness.engine.outcome import Outcome, Outcomes, isolated
from harness.engine.reader import Assignment
from harness.inputs.frames import Frame, VideoInfo


class VideoScoring:
    """Construction prepares the rules and uses no network, so validation can learn their `failures` from it."""

    def __init__(self, assignments: Mapping[str, Assignment], video: VideoInfo, workplace: Workplace) -> None:
        self._video, self._graph = video, Graph(workplace)
        self.failures: Outcomes = {}
        by_cutting: dict[Cutting | None, dict[str, Assignment]] = defaultdict(dict)
        for name, each in assignments.items():
            with isolated(self.failures, name):
                by_cutting[cutting_of(each.clips, each.case, video) if each.clips else None][name] = each
        self._groups = [
            ClipGroup(members, video, cutting, self._graph) if cutting else Group(members, video, self._graph)
            for cutting, members in by_cutting.items()
        ]
        self.wanted: set[int] = set().union(*(group.wanted for group in self._groups))
        self.scaled = {each for group in self._groups for each in group.scaled}
        self.failures |= {name: each for group in self._groups for name, each in group.failures.items()}

    def score(self, frames: Iterable[Frame]) -> Outcomes:
        """`frames` gives at least the `wanted` ones, in order."""
        with ExitStack() as stack:
            for each in (self._graph, *self._groups):
                stack.callback(each.close)
            for frame in frames:
                for group in self._groups:
                    group.add(frame)
            outcomes = {name: each for group in self._groups for name, each in group.finish().items()}
        return {name: _with_facts(each, self._video) for name, each in (self.failures | outcomes).items()}


def _with_facts(outcome: Outcome, video: VideoInfo) -> Outcome:
    """The video's facts come first, and no rule can replace them. If both have a note, the row has both."""
    facts = video.details()
    if "note" in facts and "note" in outcome.details:
        facts["note"] += f"; {outcome.details['note']}"
    return replace(outcome, details=facts | outcome.details | facts)
