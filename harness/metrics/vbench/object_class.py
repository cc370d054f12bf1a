"""Object class: the share of frames in which GRiT finds the case's object."""

from harness.metrics.vbench.detected_objects import ObjectRule, Objects, Sampling, name_in


class ObjectClass(ObjectRule[Sampling]):
    def prepare(self) -> None:
        super().prepare()
        self._name = name_in(self.case, "object")

    def score(self, objects: Objects) -> float:
        return float(objects.include([self._name]))
