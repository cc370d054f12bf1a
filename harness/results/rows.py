"""The lines of `scores.jsonl` and `cases.jsonl`."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

import msgspec

from harness.files import Record, Sha256

Status = Literal["ok", "not_applicable", "error", "missing"]
Line = TypeVar("Line", bound=Record)


class Row(Record, frozen=True):
    sample_id: str
    metric: str
    protocol: str
    status: Status
    raw: float | None
    score: float | None
    reason: str | None
    details: dict[str, Any]

    def __post_init__(self) -> None:
        if {self.raw is not None, self.score is not None} != {self.status == "ok"}:
            raise ValueError("raw and score must be numbers if the status is ok, and null otherwise")


class CaseRecord(Record, frozen=True, omit_defaults=True):
    sample_id: str
    video: str
    inputs: dict[str, Sha256]  # "video", "source_image", "masks/00.png", ...
    prompt: str | None = None
    tags: dict[str, list[str]] = {}
    fps: float | None = None  # of a folder of frames

    @property
    def conditioning(self) -> dict[str, str]:
        """The inputs that every model is given alike."""
        return {name: digest for name, digest in self.inputs.items() if name != "video"}

    @property
    def cluster(self) -> str:
        """Videos from one source image, or else one prompt, are not independent."""
        if source := self.inputs.get("source_image"):
            return f"source {source}"
        return f"prompt {self.prompt}" if self.prompt else f"case {self.sample_id}"


def encode_lines(lines: Iterable[Record]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)


def decode_lines(content: bytes, kind: type[Line]) -> list[Line]:
    return msgspec.json.Decoder(kind).decode_lines(content)
