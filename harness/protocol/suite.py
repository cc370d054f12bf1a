"""What a protocol says of the videos that it is meant for."""

from typing import Annotated, Any

from msgspec import Meta

from harness.files import Record


class Suite(Record, frozen=True):
    """The protocol's `cases` file is a benchmark's own list, which `reader` matches with the user's videos."""

    title: str
    reader: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*/[0-9]+$")]
    settings: dict[str, Any]


class VideoSeconds(Record, frozen=True, omit_defaults=True):
    """Videos of another length are scored all the same, after a warning that ends with the `advice`."""

    advice: str
    at_least: float = 0
    below: float | None = None

    def admits(self, seconds: float) -> bool:
        seconds = round(seconds, 6)
        return self.at_least <= seconds and (self.below is None or seconds < self.below)

    def __str__(self) -> str:
        limits = [f"{self.at_least:g} s or more"] if self.at_least else []
        return " and ".join(limits + ([f"less than {self.below:g} s"] if self.below else []))
