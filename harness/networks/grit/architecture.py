"""GRiT's sizes and thresholds, as a protocol writes them under `architecture`."""

from typing import Literal

from harness.files import Record

Task = Literal["class", "caption"]


class BackboneSizes(Record, frozen=True):
    patch: int
    width: int
    depth: int
    heads: int
    eps: float
    window: int
    global_blocks: tuple[int, ...]
    position_grid: int  # the side of the stored position embedding
    global_grid: int  # the side for which the global blocks store their relative positions


class ProposalSettings(Record, frozen=True):
    tower_depth: int
    groups: int
    min_heat: float
    per_level: int
    min_side: float
    overlap: float  # A proposal is dropped if its IoU with a better one is above this.
    count: int


class CascadeSettings(Record, frozen=True):
    width: int
    pooled: int
    divisors: tuple[tuple[float, float, float, float], ...]  # of each stage's shifts and growths
    max_growth: float
    threshold: float
    overlap: float
    count: int


class TextSettings(Record, frozen=True):
    layers: int
    width: int
    heads: int
    eps: float
    embedding_eps: float
    pooled: int
    vocabulary: int
    positions: int
    start_tokens: dict[Task, int]
    end_token: int
    max_tokens: int  # with the start token
    repeat_logit: float  # replaces the logit of the token that came last


class Architecture(Record, frozen=True):
    mean: tuple[float, float, float]  # in levels of 0 to 255
    std: tuple[float, float, float]
    channels: int  # of the pyramid
    eps: float  # of the norms in the pyramid, the tower and the projection of a box's features
    middle_level_side: float  # A box is pooled from the middle level if its side is once to twice this.
    backbone: BackboneSizes
    proposals: ProposalSettings
    cascade: CascadeSettings
    text: TextSettings
