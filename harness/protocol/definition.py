"""What `protocol.yaml` holds."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from harness.files import Record, Sha256
from harness.protocol.clips import Clips
from harness.protocol.evidence import Curve
from harness.protocol.quota import Quota
from harness.protocol.scale import Scale
from harness.protocol.suite import Suite, VideoSeconds

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
Precision = Literal["float32", "tf32", "tf32_convolutions", "bfloat16", "float16"]
# The second is torch's default on a GPU, and so the arithmetic of most originals.
TF32_LAYERS = {"tf32": ("products", "convolutions"), "tf32_convolutions": ("convolutions",)}
DeviceClass = Literal["cpu", "cuda"]


class ProtocolId(Record, frozen=True):
    name: Name
    digest: Sha256

    def __str__(self) -> str:
        return f"{self.name} (sha256:{self.digest})"


class Source(Record, frozen=True, omit_defaults=True):
    """A hub file, an address, a member of the archive at an address, or a file that only its owner has."""

    file: str
    hub: str | None = None
    revision: str | None = None
    url: str | None = None
    archive_member: str | None = None  # a name, or a pattern that one member matches

    def __str__(self) -> str:
        if self.hub:
            return f"https://huggingface.co/{self.hub}/resolve/{self.revision or 'main'}/{self.file}"
        if self.archive_member:
            return f"{self.archive_member} inside {self.url}"
        return self.url or "the protocol's author (it has no download address)"


class Weight(Record, frozen=True, omit_defaults=True, kw_only=True):
    """A pinned file. One without a `network` is a part of another weight, or the protocol's cases."""

    network: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*$")] | None = None
    architecture: dict[str, Any] = {}
    parts: dict[str, Name] = {}  # the network's name for a further file -> its role
    source: Source
    mirrors: list[Source] = []  # further sources of the same bytes
    format: Literal["safetensors", "torch", "onnx", "data"]
    sha256: Sha256 | None
    size: Annotated[int, Meta(ge=0)] | None
    licence: str
    precision: dict[DeviceClass, Precision] = {}

    def __post_init__(self) -> None:
        if self.network and len(self.precision) != 2:
            raise ValueError("precision needs both cpu and cuda")
        if self.precision.get("cpu") in TF32_LAYERS:
            raise ValueError("tf32 is a precision of cuda only")

    @property
    def holds_tensors(self) -> bool:
        return self.format in ("safetensors", "torch")


class Tolerance(Record, frozen=True):
    """How far `raw` may move when a case is scored again."""

    same_device_class: Annotated[float, Meta(ge=0)]
    across_device_classes: Annotated[float, Meta(ge=0)]


class Condition(Record, frozen=True, omit_defaults=True):
    """A metric applies only to cases that have `field`, with one of these values if any are listed."""

    field: str
    one_of: list[str] | None = None
    or_absent: bool = False  # A case without the field passes.
    when: dict[str, str] = {}  # Only cases with these values are held to the condition.
    when_absent: str | None = None  # Only cases without this field are held to the condition.
    reason: str | None = (
        None  # The row of a case that is left out gives this. "{value}" stands for the field's.
    )


class Label(Record, frozen=True):
    title: str
    description: str


class Metric(Record, frozen=True, omit_defaults=True):
    implementation: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*/[0-9]+$")]
    units: str
    networks: dict[str, Name]  # the implementation's name for a network -> the weight role
    settings: dict[str, Any]
    scale: Scale
    tolerance: Tolerance
    clips: Clips | None = None
    needs: Name | None = None  # the metric whose raw value this one reads
    weight_by: str | None = None  # the detail that weights a row in the mean
    worldatlas_suites: list[str] | None = None  # the suites of a WorldAtlas manifest that it scores
    title: str = ""
    description: str = ""  # one sentence
    report_scale: Scale | None = None  # It gives the detail `report_normalized`, and ranks nothing.
    higher_is_better: bool = True  # of the score
    reads: list[str] = []  # the case's fields and files, beside the video, that it is given
    applies_to: list[Condition] = []
    quota: Quota | None = None
    curve: Curve | None = None  # for the report, as are the next two
    cautions: dict[str, str] = {}  # A row in which the detail is not zero or empty gets the sentence.
    rewards_stillness: bool = False  # A frozen video wins it.


class Term(Record, frozen=True):
    """The share in a total of a metric or of another total: weight * (mean - low) / (high - low).

    Where lower is better, it is weight * (high - mean) / (high - low).
    """

    low: float
    high: float
    weight: Annotated[float, Meta(gt=0)]

    def __post_init__(self) -> None:
        if not self.high > self.low:
            raise ValueError("high must exceed low")


class Definition(Record, frozen=True, omit_defaults=True, kw_only=True):
    format: Literal[1, 2]
    name: Name
    title: str
    supersedes: Name | None = None
    derived_from: ProtocolId | None = None
    cases: Name | None = None  # the role of the cases file to use when none is given
    suite: Suite | None = None
    video_seconds: VideoSeconds | None = None
    includes: list[ProtocolId] = []  # Their metrics run too, and their rows stay their own.
    included_apply_to: dict[Name, list[Condition]] = {}  # further conditions on the included metrics
    separate_by: str | None = None  # Cases with different values of this tag are never pooled in a ranking.
    videos_named_by_prompt: bool = False  # PROMPT-0.mp4 and PROMPT-1.mp4 are samples of one prompt.
    weights: dict[Name, Weight]
    metrics: dict[Name, Metric]
    totals: dict[Name, Annotated[dict[Name, Term], Meta(min_length=1)]] = {}
    total_labels: dict[Name, Label] = {}

    def __post_init__(self) -> None:
        if not self.metrics and not self.includes:
            raise ValueError("it needs at least one metric")
        if self.format == 1 and (keys := self._keys_of_format_2()):
            raise ValueError(f"to use {', '.join(keys)}, write `format: 2`")
        parts = {role for weight in self.weights.values() for role in weight.parts.values()}
        if unknown := {*parts, *filter(None, [self.cases])} - set(self.weights):
            raise ValueError(f"undeclared weight roles: {', '.join(sorted(unknown))}")
        if self.suite and not self.cases:
            raise ValueError("a suite needs `cases`, the role of its list")
        for name, metric in self.metrics.items():
            needed = self.metrics.get(metric.needs or name)
            if needed is None or (metric.needs and (needed.needs or needed.clips or metric.clips)):
                raise ValueError(
                    f"metric {name} must need a declared metric that needs none, and neither may use clips"
                )
            if metric.needs and (metric.quota or needed.quota):
                raise ValueError(f"neither metric {name} nor the one that it needs may have a quota")
            if metric.clips and metric.clips.seconds_field not in (None, *metric.reads):
                raise ValueError(f"metric {name} must list {metric.clips.seconds_field} under `reads`")
            if unknown := set(metric.networks.values()) - set(self.weights):
                raise ValueError(f"metric {name} uses undeclared weight roles: {', '.join(sorted(unknown))}")
        self._check_totals()

    def _check_totals(self) -> None:
        """A total uses only totals above it, so none can depend on itself."""
        known = set(self.metrics)
        for name, terms in self.totals.items():
            unknown = set(terms) - known
            if self.includes:  # The other names are checked once those protocols are loaded.
                unknown &= set(self.totals)
            if unknown:
                raise ValueError(f"total {name} uses undeclared metrics: {', '.join(sorted(unknown))}")
            known.add(name)

    def _keys_of_format_2(self) -> list[str]:
        metrics, weights = self.metrics.values(), self.weights.values()
        terms = {name for each in self.totals.values() for name in each}
        used = {
            "includes": self.includes,
            "suite": self.suite,
            "video_seconds": self.video_seconds,
            "quota": any(each.quota for each in metrics),
            "included_apply_to": self.included_apply_to,
            "separate_by": self.separate_by,
            "videos_named_by_prompt": self.videos_named_by_prompt,
            "total_labels": self.total_labels,
            "totals of totals": terms & set(self.totals) - set(self.metrics),
            "these settings of clips": any(each.clips and not each.clips.fits_format_1 for each in metrics),
            "mirrors": any(each.mirrors for each in weights),
            "tf32": any(each.precision.get("cuda") in TF32_LAYERS for each in weights),
            "a metric's title or description": any(each.title or each.description for each in metrics),
            "higher_is_better": not all(each.higher_is_better for each in metrics),
            "report_scale": any(each.report_scale for each in metrics),
            "curve": any(each.curve for each in metrics),
            "cautions": any(each.cautions for each in metrics),
            "rewards_stillness": any(each.rewards_stillness for each in metrics),
            "reads": any(each.reads for each in metrics),
            "applies_to": any(each.applies_to for each in metrics),
        }
        return [key for key, value in used.items() if value]
