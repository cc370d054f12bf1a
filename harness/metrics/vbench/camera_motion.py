"""VBench-I2V's camera motion: whether four points at the frame's edges move as the wanted move would move them."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from harness.sdk import CaseError, Measurement, Record, Rule, Signal
from harness.sdk.signals import GridTracks, on_host

STATIC = "static"
# For each move: where it takes the top and the bottom point, and where it takes the left and the right one.
_MOVES = {
    "pans left": (("right", "right"), ("right", "right")),
    "pans right": (("left", "left"), ("left", "left")),
    "tilts up": (("down", "down"), ("down", "down")),
    "tilts down": (("up", "up"), ("up", "up")),
    "zooms in": (("up", "down"), ("left", "right")),
    "zooms out": (("down", "up"), ("right", "left")),
}
_PAIRS = (("top", "bottom"), ("left", "right"))


class Settings(Record, frozen=True):
    grid: int
    margin: float
    threshold: float  # as a share of the frame's shorter side
    min_frames: int


def moves_of(shifts: Mapping[str, Sequence[int]], threshold: float) -> list[str]:
    """Every move that either pair of edge points shows, given each point's shift in x and y."""
    went = {
        edge: {"right": x > threshold, "left": x < -threshold, "down": y > threshold, "up": y < -threshold}
        for edge, (x, y) in shifts.items()
    }
    if not any(any(directions.values()) for directions in went.values()):
        return [STATIC]
    return [
        move
        for move, ways in _MOVES.items()
        if any(
            went[first][a] and went[second][b] for (first, second), (a, b) in zip(_PAIRS, ways, strict=True)
        )
    ]


class CameraMotion(Rule[Settings]):
    networks = ("tracker",)

    def prepare(self) -> None:
        self._wanted = self.case.fields.get("camera_motion")
        if self._wanted not in (known := [*_MOVES, STATIC]):
            raise CaseError(f"its camera_motion is {self._wanted!r}, not one of: {', '.join(known)}")
        self.require_frames(self.settings.min_frames)
        self._ends: list[Tensor] = []  # the points' places in the first frame, and in the latest

    def needs(self) -> dict[str, Signal[Any]]:
        settings = self.settings
        return {"tracks": GridTracks("tracker", settings.grid, settings.margin, self.video.frame_count)}

    def update(self, tracks: Tensor) -> None:
        if len(tracks):
            self._ends = [(self._ends or tracks)[0], tracks[-1]]

    def finish(self) -> Measurement:
        side, middle = self.settings.grid, self.settings.grid // 2
        first, last = on_host(self._ends, "tracker").long().view(2, side, side, 2)
        edges = {"top": (0, middle), "bottom": (-1, middle), "left": (middle, 0), "right": (middle, -1)}
        shifts = {edge: (last[place] - first[place]).tolist() for edge, place in edges.items()}
        threshold = min(self.video.width, self.video.height) * self.settings.threshold
        moves = moves_of(shifts, threshold)
        details = {"wanted": self._wanted, "moves": moves, "shifts": shifts, "threshold_pixels": threshold}
        return Measurement(float(self._wanted in moves), details)
