"""Run a rule on a few frames in a test, with no protocol, video file or weights."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from typing import Any

from harness.engine.graph import Graph, Workplace
from harness.engine.reader import Assignment, Reader
from harness.engine.rule import Inspection, Measurement, Rule
from harness.inputs.case import PATH_FIELDS, Case
from harness.inputs.decoder import Decoder
from harness.inputs.frames import Pixels, VideoInfo, make_frame


@dataclass(frozen=True)
class StandIn:
    """Any object with a network's methods, in place of a loaded network."""

    model: Any

    def active(self) -> AbstractContextManager[Any]:
        return nullcontext(self.model)


def measure(
    rule: type[Rule[Any]],
    frames: Sequence[Pixels],
    settings: Mapping[str, Any] | None = None,
    *,
    fps: float = 24,
    fields: Mapping[str, Any] | None = None,
    networks: Mapping[str, Any] | None = None,
) -> Measurement:
    """What the rule makes of these uint8 [H, W, 3] frames. A video that it refuses raises its CaseError.

    `settings` are as a protocol writes them, `fields` are the case's, and each of `networks` is a `StandIn`.

        assert measure(Brightness, [np.full((8, 8, 3), 51, np.uint8)], {"white": 255}).raw == 0.2
    """
    typed, fields, networks = rule.read_settings(settings or {}), dict(fields or {}), networks or {}
    case = Case("", "", fields, {name: str(fields[name]) for name in PATH_FIELDS if name in fields})
    video = VideoInfo(frames[0].shape[1], frames[0].shape[0], len(frames), fps)
    with Decoder() as decoder:
        findings = rule.inspect(
            typed, Inspection(case, video, frames[0], lambda path: decoder.probe(path)[0])
        )
    assignment = Assignment(rule, typed, case, findings, {name: name for name in networks})
    with closing(Graph(Workplace(networks))) as graph:
        reader = Reader(assignment, video, graph, stream=None)
        graph.readers.append(reader)
        for number, pixels in enumerate(frames):
            reader.add(make_frame(number, pixels))
            graph.free()
        return reader.rule.finish()
