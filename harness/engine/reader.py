"""One rule on its way through a video or clip."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harness.engine.graph import Graph
from harness.engine.outcome import Outcome, success
from harness.engine.rule import Rule
from harness.engine.signal import Signal, Window, bound
from harness.engine.stillness import PictureChange
from harness.inputs.case import Case
from harness.inputs.frames import Frame, VideoInfo
from harness.protocol.clips import Clips
from harness.results.stillness import PICTURE_CHANGE


@dataclass(frozen=True)
class Assignment:
    """One metric to score on one case."""

    rule: type[Rule[Any]]
    settings: Any
    case: Case
    findings: dict[str, Any]
    networks: Mapping[str, str] = field(default_factory=dict)  # from the rule's names to the engine's
    clips: Clips | None = None
    needs: str | None = None
    rewards_stillness: bool = False


class Reader:
    """It holds frames until a batch of the rule's windows is complete, and then updates the rule."""

    def __init__(self, assignment: Assignment, video: VideoInfo, graph: Graph, stream: Hashable) -> None:
        """Readers with an equal `stream` are given the same frames under the same numbers."""
        self._graph, self._networks = graph, assignment.networks
        self.rule = assignment.rule(
            assignment.settings,
            assignment.case,
            video,
            dict(assignment.findings),
            self._ask,
            graph.on_threads,
        )
        self.rule.prepare()
        self._windows = [tuple(window) for window in self.rule.windows()]
        self._last_use = {number: index for index, window in enumerate(self._windows) for number in window}
        if not all(0 <= number < video.frame_count for number in self._last_use):
            raise IndexError(f"{assignment.rule.__name__} asks for frames that the video does not have")
        self.wanted = self._last_use.keys()
        size = self.rule.decoded_size
        self.scaled = {(number, size) for number in self.wanted} if size else set()
        self.route = (stream, size, frozenset(window[0] for window in self._windows))
        self._held: dict[int, Frame] = {}
        self._held_digests: Counter[bytes] = Counter()
        self._done = self._complete = (
            0  # how many windows the rule has had, and how many have all their frames
        )
        self._pixels = hashlib.sha256()
        self._change = PictureChange() if assignment.rewards_stillness else None

    def add(self, frame: Frame) -> None:
        if frame.number not in self._last_use:
            return
        if self.rule.decoded_size:
            frame = frame.at_size(self.rule.decoded_size)
        self._pixels.update(frame.digest)
        if self._change:
            self._change.add(frame)
        if self.rule.settled:
            return
        self._held[frame.number] = frame
        self._held_digests[frame.digest] += 1
        windows = self._windows
        while self._complete < len(windows) and max(windows[self._complete]) <= frame.number:
            self._complete += 1
        size = max((self._graph.batch_size(each, (frame,)) for each in self._signals.values()), default=1)
        while not self.rule.settled and self._done < self._complete:
            if (end := min(self._done + size, len(windows))) > self._complete:
                break
            self._update(end)
            if (
                max(windows[end - 1]) < frame.number
            ):  # These waited for a later window, and many more may follow.
                self._graph.free()

    def awaits(self, network: str | None, digests: tuple[bytes, ...]) -> bool:
        """Whether the rule may yet read a value that this network computed from these frames."""
        reads_it = network is None or network in self._networks.values()
        return reads_it and bool(digests) and all(self._held_digests[digest] for digest in digests)

    def finish(self) -> Outcome:
        outcome = success(self.rule.finish(), self._pixels.hexdigest())
        if self._change:
            outcome.details[PICTURE_CHANGE] = self._change.largest
        return outcome

    @cached_property
    def _signals(self) -> dict[str, Signal[Any]]:
        return {name: bound(signal, self._networks) for name, signal in self.rule.needs().items()}

    def _ask(self, signal: Signal[Any], windows: Sequence[Window]) -> list[Any]:
        return self._graph.get(bound(signal, self._networks), windows, self.route)

    def _update(self, end: int) -> None:
        windows = [tuple(map(self._held.__getitem__, each)) for each in self._windows[self._done : end]]
        values = {name: self._graph.get(each, windows, self.route) for name, each in self._signals.items()}
        self.rule.update_batch(len(windows), **values)
        self._done = end
        for number in [each for each in self._held if self.rule.settled or self._last_use[each] < end]:
            digest = self._held.pop(number).digest
            self._held_digests[digest] -= 1
            if not self._held_digests[digest]:
                del self._held_digests[digest]
