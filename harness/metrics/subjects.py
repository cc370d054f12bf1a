"""Find a case's subject by its noun."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from harness.errors import CaseError
from harness.inputs.frames import Frame
from harness.metrics.base import Task
from harness.metrics.batching import Batched, Item


def subject_noun(task: Task) -> str:
    match task.case.tags.get("subject_noun"):
        case [noun] if noun.strip():
            return noun
    raise CaseError("the case needs one subject_noun")


def subject_boxes(task: Task, frame: Frame, threshold: float) -> Tensor:
    """[boxes, 4], in the detector's order. Equal pixels are searched once, whichever metric asks."""
    noun = subject_noun(task)

    def detect(model: Any, items: Sequence[Item]) -> Tensor:
        found: Tensor = model.detect(items[0][0].pixels, noun)
        return found[None]

    detections = Batched(task, "detector", noun, detect, cpu=1, cuda=1)
    detections.add(frame)
    found = detections.outputs()[0].float()
    return found[found[:, 4] > threshold, :4]
