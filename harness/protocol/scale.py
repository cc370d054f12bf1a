"""From a metric's raw value to its score."""

from typing import Annotated

from msgspec import Meta

from harness.files import Record, Sha256

REPORT_SCORE = (
    "report_normalized"  # the detail that holds the score on the scale of a benchmark's own reports
)


def clip(value: float) -> float:
    return min(max(value, 0.0), 1.0)


class Linear(Record, frozen=True, tag="linear"):
    divisor: Annotated[float, Meta(gt=0)]
    clip: bool

    def score(self, raw: float) -> float:
        return clip(raw / self.divisor) if self.clip else raw / self.divisor

    @property
    def slope(self) -> float:
        return 1 / self.divisor


class Calibration(Record, frozen=True):
    """Where a z-score's constants came from."""

    model: str
    cases: int
    inputs_sha256: Sha256
    scores_sha256: Sha256
    protocol_sha256: Sha256
    quantiles: tuple[float, float]


class ZScore(Record, frozen=True, tag="z_score", omit_defaults=True):
    """Maps z_low and z_high to score_low and score_high, and clips once at the end."""

    mean: float
    std: Annotated[float, Meta(gt=0)]
    z_low: float
    z_high: float
    score_low: float
    score_high: float
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        if not self.z_high > self.z_low:
            raise ValueError("z_high must exceed z_low")

    def score(self, raw: float) -> float:
        z = (raw - self.mean) / self.std
        spread = self.score_high - self.score_low
        return clip(self.score_low + spread * (z - self.z_low) / (self.z_high - self.z_low))

    @property
    def slope(self) -> float:
        return abs(self.score_high - self.score_low) / (self.z_high - self.z_low) / self.std


class Ramp(Record, frozen=True, tag="ramp"):
    """A straight line from a score of 0 at `zero_at` to 1 at `one_at`, which is flat beyond them.

    For an error, `one_at` is 0. The score then falls as the raw value rises, and a higher score is still better.
    """

    zero_at: float
    one_at: float

    def __post_init__(self) -> None:
        if self.zero_at == self.one_at:
            raise ValueError("zero_at and one_at must differ")

    def score(self, raw: float) -> float:
        return clip((raw - self.zero_at) / (self.one_at - self.zero_at)) + 0.0  # The sum turns -0.0 into 0.0.

    @property
    def slope(self) -> float:
        return 1 / abs(self.one_at - self.zero_at)


class Reciprocal(Record, frozen=True, tag="reciprocal"):
    """A curve that gives 1 at the `best` raw value, and 0.5 at a distance of `half_point` from it."""

    best: float
    half_point: Annotated[float, Meta(gt=0)]

    def score(self, raw: float) -> float:
        return 1 / (1 + abs(self.best - raw) / self.half_point)

    @property
    def slope(self) -> float:
        return 1 / self.half_point


# A scale's `slope` is the most that a unit of the raw value moves the score, in either direction.
Scale = Linear | ZScore | Ramp | Reciprocal
