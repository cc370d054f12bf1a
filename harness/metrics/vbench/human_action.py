"""Human action: 1 if a Kinetics classifier is confident of the wanted action, else 0."""

import difflib
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from harness.sdk import (
    CaseError,
    Measurement,
    NotApplicableError,
    OnDemand,
    Record,
    Rule,
    Signal,
    middle_frames,
    rounded,
)
from harness.sdk.signals import ClassLogits, ClassNames, on_host


class Settings(Record, frozen=True):
    frames: int
    short_side: int
    lead_in: str  # In a prompt, the action follows these words.
    top: int
    threshold: float
    decimals: int  # A probability is rounded to these before it meets the threshold.


def action_in(prompt: str, lead_in: str) -> str:
    """The label that VBench would read from the name of this prompt's video, less a closing full stop."""
    return prompt.lower().split("-")[0].split(lead_in)[-1].split("_")[0].strip(" .")


class HumanAction(Rule[Settings]):
    networks = ("classifier",)

    def prepare(self) -> None:
        action, prompt = self.case.fields.get("action"), self.case.fields.get("prompt")
        if action is None and not prompt:
            raise NotApplicableError("the case has no action and no prompt")
        self._is_stated = action is not None
        self._action = (
            str(action).lower().strip() if self._is_stated else action_in(str(prompt), self.settings.lead_in)
        )
        self.sampled = middle_frames(self.video.frame_count, self.settings.frames)

    def needs(self) -> dict[str, Signal[Any]]:
        width, height, side = self.video.width, self.video.height, self.settings.short_side
        size = (side * width // min(width, height), side * height // min(width, height))
        return {"classes": ClassNames("classifier"), "logits": OnDemand(ClassLogits("classifier", size))}

    def update(self, classes: Sequence[str], logits: Callable[[], Tensor]) -> None:
        if self._action not in classes:
            raise self._unknown_action(classes)
        self._classes, self._logits = classes, logits()

    def finish(self) -> Measurement:
        settings = self.settings
        probabilities = on_host([self._logits], "classifier")[0].float().sigmoid()
        values, indices = (each.tolist() for each in probabilities.topk(settings.top))
        names = [self._classes[index] for index in indices]
        found = any(
            name == self._action and round(value, settings.decimals) >= settings.threshold
            for name, value in zip(names, values, strict=True)
        )
        details = {
            "action": self._action,
            "action_probability": rounded([probabilities[self._classes.index(self._action)].item()])[0],
            "top_classes": names,
            "top_probabilities": rounded(values),
        }
        return Measurement(float(found), details)

    def _unknown_action(self, classes: Sequence[str]) -> CaseError:
        """VBench scores such a video 0, whatever it shows."""
        nearest = difflib.get_close_matches(self._action, classes)
        hint = f" (the nearest: {', '.join(map(repr, nearest))})" if nearest else ""
        if self._is_stated:
            return CaseError(f"its action {self._action!r} is not one of the classifier's classes{hint}")
        return NotApplicableError(
            f"its prompt names none of the classifier's classes{hint}; the case's action field can give one"
        )
