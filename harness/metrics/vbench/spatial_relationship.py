"""Spatial relationship: whether two boxes of the case's objects lie apart along the axis that it names."""

from itertools import combinations
from typing import Literal

from harness.metrics.vbench.detected_objects import ObjectRule, Objects, Sampling, name_in
from harness.sdk import CaseError
from harness.sdk.signals import Box

Axis = Literal["horizontal", "vertical"]


class Settings(Sampling, frozen=True):
    relationships: dict[str, Axis]
    free_overlap: float  # Above this IoU, a pair's score falls in inverse proportion to it.


def pair_score(first: Box, second: Box, axis: Axis, free_overlap: float) -> float:
    """Two boxes without area do not overlap. The original divides by zero there."""
    across = abs(first.left + first.right - second.left - second.right)
    down = abs(first.top + first.bottom - second.top - second.bottom)
    if not (across > down if axis == "horizontal" else down > across):
        return 0.0
    shared = _area(Box(*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:])))
    overlap = shared and shared / (_area(first) + _area(second) - shared)
    return 1.0 if overlap < free_overlap else free_overlap / overlap


def _area(box: Box) -> int:
    return max(0, box.right - box.left) * max(0, box.bottom - box.top)


class SpatialRelationship(ObjectRule[Settings]):
    """As in the original, the order of the two objects is ignored, and two boxes of one class make a pair."""

    def prepare(self) -> None:
        super().prepare()
        self._names = {name_in(self.case, "object_a"), name_in(self.case, "object_b")}
        relationship, known = name_in(self.case, "relationship"), self.settings.relationships
        if relationship not in known:
            raise CaseError(f"the relationship {relationship!r} is none of {', '.join(map(repr, known))}")
        self._axis = known[relationship]

    def score(self, objects: Objects) -> float:
        """Pairs are tried from the best placed down, so classes are read only until one pair has the right ones."""
        scores = {
            (one, other): pair_score(
                objects.boxes[one], objects.boxes[other], self._axis, self.settings.free_overlap
            )
            for one, other in combinations(range(len(objects.boxes)), 2)
        }
        ruled_out: set[int] = set()
        for pair in sorted(scores, key=lambda pair: (-scores[pair], pair[1])):
            if scores[pair] and ruled_out.isdisjoint(pair):
                wrong = next(
                    (index for index in pair if objects.text(index, "class") not in self._names), None
                )
                if wrong is None:
                    return scores[pair]
                ruled_out.add(wrong)
        return 0.0
