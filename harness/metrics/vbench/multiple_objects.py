"""Multiple objects: the share of frames in which GRiT finds both of the case's objects."""

import re

from harness.metrics.vbench.detected_objects import ObjectRule, Objects, Sampling
from harness.metrics.vbench.wording import as_written
from harness.sdk import CaseError


class MultipleObjects(ObjectRule[Sampling]):
    def prepare(self) -> None:
        super().prepare()
        given = self.case.fields.get("objects")
        names = re.split(r"\sand\s", given.lower()) if isinstance(given, str) else given
        match names:
            case [str(first), str(second)] if first.strip() and second.strip():
                self._names = (as_written(first, "objects"), as_written(second, "objects"))
            case _:
                raise CaseError(f'objects must name two objects, as in "cat and dog", but it is {given!r}')

    def score(self, objects: Objects) -> float:
        return float(objects.include(self._names))
