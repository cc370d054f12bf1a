"""What a result's signature attests, beside the digests of its files."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from harness.files import Record, Sha256
from harness.protocol.definition import DeviceClass, Name, Precision
from harness.results.statistics import Interval

ImageDigest = Annotated[str, Meta(pattern="^sha256:[0-9a-f]{64}$")]


class Model(Record, frozen=True):
    name: str
    generation: dict[str, Any] = {}  # declared by the submitter; nothing checks it


class Provider(Record, frozen=True):
    """A package, other than this one, that supplied a rule or a network."""

    version: str
    code_digest: Sha256


class Environment(Record, frozen=True, omit_defaults=True):
    harness_version: str
    code_digest: Sha256
    execution: Literal["native", "container"]
    image: ImageDigest | None
    device_class: DeviceClass
    device_name: str
    libraries: dict[str, str]
    providers: dict[str, Provider] = {}  # by package


class Shard(Record, frozen=True):
    index: Annotated[int, Meta(ge=1)]
    count: Annotated[int, Meta(ge=1)]
    case_ids_sha256: Sha256  # of the whole run's sorted ids


class LoadedWeight(Record, frozen=True):
    sha256: Sha256
    precision: dict[DeviceClass, Precision]  # on the device classes that were used


class ProtocolEntry(Record, frozen=True):
    name: Name
    digest: Sha256
    metrics: list[Name]  # none for a protocol that only includes others
    weights: dict[str, LoadedWeight]


class Counts(Record, frozen=True):
    expected: int
    ok: int
    not_applicable: int
    error: int
    missing: int


class Aggregate(Record, frozen=True):
    protocol: str
    mean: float | None
    interval: Interval | None
    raw_mean: float | None
    counts: Counts
    clusters: int = 0  # behind the interval


class Total(Record, frozen=True):
    protocol: str
    value: float | None
    interval: Interval | None
    lacking: list[str]  # the metrics without which there is no total
    clusters: int = 0


class Manifest(Record, frozen=True):
    created: str
    model: Model
    protocols: Annotated[list[ProtocolEntry], Meta(min_length=1)]
    environments: Annotated[list[Environment], Meta(min_length=1)]
    shard: Shard | None
    complete: bool
    counts: Counts
    aggregates: dict[str, Aggregate]
    totals: dict[str, Total]
