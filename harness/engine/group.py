"""Feed one stream of frames to several rules. A rule that fails takes no other with it."""

from collections.abc import Mapping

from harness.engine.graph import Graph
from harness.engine.outcome import Outcomes, isolated, needed_value
from harness.engine.reader import Assignment, Reader
from harness.engine.rule import NEEDED
from harness.inputs.frames import Frame, VideoInfo


class Group:
    """The metrics that score a video, or one clip of it, as one piece."""

    def __init__(self, assignments: Mapping[str, Assignment], video: VideoInfo, graph: Graph) -> None:
        self.failures: Outcomes = {}
        self._graph, self._readers = graph, dict[str, Reader]()
        stream = object()
        for name, each in assignments.items():
            with isolated(self.failures, name):
                self._readers[name] = Reader(each, video, graph, stream)
        self._needs = {name: each.needs for name, each in assignments.items() if each.needs in assignments}
        self.wanted: set[int] = set().union(*(reader.wanted for reader in self._readers.values()))
        self.scaled = {each for reader in self._readers.values() for each in reader.scaled}
        graph.readers += self._readers.values()

    def add(self, frame: Frame) -> None:
        for name in list(self._readers):
            with isolated(self.failures, name):
                self._readers[name].add(frame)
            if name in self.failures:
                self._drop(name)
        self._graph.free()

    def finish(self) -> Outcomes:
        outcomes = dict(self.failures)
        for name in sorted(self._readers, key=lambda name: name in self._needs):
            with isolated(outcomes, name):
                if needed := self._needs.get(name):
                    self._readers[name].rule.findings[NEEDED] = needed_value(needed, outcomes)
                outcomes[name] = self._readers[name].finish()
            self._drop(name)
        self._graph.free()
        return outcomes

    def close(self) -> None:
        for name in list(self._readers):
            self._drop(name)

    def _drop(self, name: str) -> None:
        self._graph.leave(self._readers.pop(name))
