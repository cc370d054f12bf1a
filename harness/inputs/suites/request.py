"""What a suite's reader is given, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness.inputs.case import Case


@dataclass(frozen=True)
class Request:
    settings: Mapping[str, Any]  # the protocol's
    pinned_list: Callable[[], Path]  # It fetches the list, or raises an UnavailableError.
    videos: Path
    cases: Path | None = None
    images: Path | None = None
    fps: float | None = None


class FoundCases(NamedTuple):
    """Either all of the suite's cases, even those without a video, or else the user's own."""

    root: Path  # The names of the videos are relative to it.
    cases: list[Case]


class Reader(NamedTuple):
    read: Callable[[Request], FoundCases]
    # From the protocol's settings and the pinned list, it makes the rows of a cases file that lists every video.
    videos_to_make: Callable[[Mapping[str, Any], Path], list[dict[str, Any]]]
