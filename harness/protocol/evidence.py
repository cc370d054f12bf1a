"""How a protocol says where its rows keep their values over time. Nothing here changes a score."""

from typing import Annotated, Literal

from msgspec import Meta

from harness.files import Record


class Curve(Record, frozen=True, omit_defaults=True, kw_only=True):
    """The names are those of a row's details or, if the metric scores clips, of each clip's.

    Example:
        curve: {values: frame_scores, frames: frame_numbers, label: Sharpness, worst: lowest}
    """

    values: str
    # It lists their frames. Without it, they are `first` and every `step` from there.
    frames: str | None = None
    label: str
    worst: Literal["lowest", "highest"] = "lowest"
    first: Annotated[int, Meta(ge=0)] = 0
    step: Annotated[int, Meta(ge=1)] | str = 1  # It may name the detail that holds the number.
    pairs: bool = False  # Each value compares a frame with the next. A list with one more frame implies this.
    # It lists the pairs that have no value, each with its first frame as `pair_index`.
    skipped: str | None = None
    changes: bool = False  # The curve shows how far each value is from the one before.
