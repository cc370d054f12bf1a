"""How a metric cuts a video into clips, and how it combines their scores."""

from typing import Annotated, Literal

from msgspec import Meta

from harness.files import Record

Seconds = Annotated[float, Meta(gt=0)]


class X264(Record, frozen=True):
    """The settings of the codec libx264. All others are x264's defaults."""

    core: int  # The version that the protocol was made with. A row from another one says so.
    preset: Literal[
        "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow"
    ]
    crf: Annotated[float, Meta(ge=0, le=51)]
    slices: Annotated[int, Meta(ge=1, le=128)]  # Each has a thread. x264 makes at most one for 64 rows.


class Clips(Record, frozen=True, omit_defaults=True):
    """The metric scores each clip of a video and takes the mean."""

    seconds: Seconds
    codec: Literal["mp4v", "libx264"] | None
    x264: X264 | None = None
    seconds_field: str | None = None  # A case that has this field gives its own `seconds`.
    whole_fps: bool = False  # The frame rate is rounded down, both to cut the clips and to play them.
    skip_undefined: bool = False  # A clip that is not applicable is left out, instead of the whole video.
    # The clips' first frames are scored as one more clip, which makes up this share of every clip's score.
    across_share: Annotated[float, Meta(ge=0, le=1)] = 0

    def __post_init__(self) -> None:
        if (self.codec == "libx264") != bool(self.x264):
            raise ValueError("`x264` is required with the codec libx264, and not allowed with another")

    @property
    def fits_format_1(self) -> bool:
        return not self.x264 and self == Clips(self.seconds, self.codec)
