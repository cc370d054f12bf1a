"""Colour: of the frames whose best box is the case's object, the share in which a caption has its colour."""

import re

from harness.metrics.vbench.detected_objects import ObjectRule, Objects, Sampling, name_in
from harness.metrics.vbench.wording import as_written
from harness.sdk import Case, CaseError, Measurement, NotApplicableError


class Settings(Sampling, frozen=True):
    color_words: tuple[str, ...]
    removed_from_prompt: tuple[str, ...]


def object_name(case: Case, color: str, settings: Settings) -> str:
    """The case's object, or else what is left of a prompt such as "a red car".

    Only whole words are removed, and only once. VBench would make "sofbed" of "a red sofa bed".
    """
    if "object" in case.tags:
        return name_in(case, "object")
    prompt = str(case.fields.get("prompt") or "").strip().removesuffix(".")
    name = prompt and as_written(prompt, "prompt (which stands in for the missing object)")
    for removed in (*settings.removed_from_prompt, color):
        name = re.sub(rf"\b{re.escape(removed.strip())}( |$)", "", name, count=1)
    if not name.strip():
        raise CaseError('the case needs an object, or a prompt such as "a red car"')
    return name.strip()


class Color(ObjectRule[Settings]):
    """As in the original, only the best box's class is read, and the caption of any box counts."""

    def prepare(self) -> None:
        super().prepare()
        self._color = name_in(self.case, "color")
        self._name = object_name(self.case, self._color, self.settings)

    def score(self, objects: Objects) -> float | None:
        if not objects.boxes or objects.text(0, "class") != self._name:
            return None
        names_a_color = False
        for index in range(len(objects.boxes)):
            caption = objects.text(index, "caption")
            if self._color in caption:
                return 1.0
            names_a_color |= any(word in caption for word in self.settings.color_words)
        return 0.0 if names_a_color else None

    def finish(self) -> Measurement:
        if self.scored:
            return super().finish()
        if any(frame["read"] and frame["read"][0]["class"] == self._name for frame in self.found):
            raise NotApplicableError(
                f"no caption names a colour in the frames whose best box is {self._name!r}"
            )
        raise NotApplicableError(f"the best box is not {self._name!r} in any sampled frame")
