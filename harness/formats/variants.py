"""Known ways in which the original tools differ from the protocols. They only explain unsigned numbers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from msgspec.structs import replace

from harness.inputs.case import Case, Converter
from harness.inputs.limits import MAX_SIDE
from harness.protocol.applicability import ONLY_METRICS
from harness.protocol.derive import derive
from harness.protocol.folder import Protocol

Settings = dict[str, Any]
_READ_SAMPLES = ("-0", "-1", "-2", "-3", "-4")


@dataclass(frozen=True)
class Variant:
    name: str
    description: str
    metrics: tuple[str, ...] | None = None  # None stands for all.
    converter: Converter | None = None
    settings: Callable[[Settings], Settings] | None = None  # It is given the protocol's own.
    fields: Callable[[Case], dict[str, Any]] | None = None  # those that it gives to a case

    def applies_to(self, metric: str) -> bool:
        return self.metrics is None or metric in self.metrics

    def leaves_alone(self, settings: Settings) -> bool:
        """Protocols may give a metric of one name other settings, which the variant does not touch."""
        return self.settings is not None and self.settings(settings) == settings

    @property
    def changes_scores(self) -> bool:
        """Any other variant only reports the same scores in another way."""
        return bool(self.converter or self.settings or self.fields)


Combination = tuple[Variant, ...]


def _antialiased(settings: Settings) -> Settings:
    if "max_side" in settings:  # Imaging quality has a resize of its own.
        return settings | {"antialias": True}
    return _with_antialiasing(settings, "preprocessing")


def _antialiased_by_default(settings: Settings) -> Settings:
    """VBench 0.1.5 turns antialiasing off everywhere but in these three places."""
    if "max_short_side" in settings:
        return settings | {"resize": "torch_antialiased"}
    if "image_preprocessing" in settings:
        return _with_antialiasing(settings, "preprocessing")
    if "across_preprocessing" in settings:
        return _with_antialiasing(settings, "across_preprocessing")
    return settings


def _with_antialiasing(settings: Settings, key: str) -> Settings:
    rules = settings[key]
    resize = (
        f"{rules['resize']}_antialiased" if rules["resize"] in ("bilinear", "bicubic") else rules["resize"]
    )
    return settings | {key: rules | {"resize": resize}}


def _unfiltered(case: Case) -> dict[str, Any]:
    """VBench itself reads only the samples 0 to 4."""
    if case.fields.get("static_filter") is not True:
        return {}
    return {"static_filter": False} if case.sample_id.endswith(_READ_SAMPLES) else {ONLY_METRICS: []}


PER_VIDEO_SUMS = Variant(
    "per_video_sums",
    "each video's sum over its frames in place of its mean, as in VBench 0.1.1 and 0.1.2",
    ("vbench_subject_consistency",),
)
PORTABLE_CONVERTER = Variant(
    "portable_converter", "FFmpeg's portable colour converter, which ARM machines use", converter="portable"
)
ANTIALIASING = Variant(
    "antialiasing",
    "antialiased resizing, as in VBench up to 0.1.4 with torchvision 0.17 or later",
    (
        "vbench_subject_consistency",
        "vbench_background_consistency",
        "vbench_aesthetic_quality",
        "vbench_imaging_quality",
        "vbench_temporal_style",
        "vbench_overall_consistency",
    ),
    settings=_antialiased,
)
DEFAULT_ANTIALIASING = Variant(
    "default_antialiasing",
    "antialiased resizing where VBench 0.1.5 leaves the choice to torchvision, from torchvision 0.17 on",
    (
        "vbench_object_class",
        "vbench_multiple_objects",
        "vbench_spatial_relationship",
        "vbench_i2v_subject",
        "vbench_i2v_background",
        "vbench_subject_consistency",
        "vbench_background_consistency",
    ),
    settings=_antialiased_by_default,
)
FULL_SIZE_IMAGING = Variant(
    "full_size_imaging",
    "frames that are not shrunk before MUSIQ, as in VBench 0.1.1",
    ("vbench_imaging_quality",),
    settings=lambda settings: settings | {"max_side": MAX_SIDE},
)
NO_STATIC_FILTER = Variant(
    "no_static_filter",
    "flickering on the first five samples, static or not, as when VBench's separate filter is not run",
    ("vbench_temporal_flickering",),
    fields=_unfiltered,
)
VARIANTS = (
    PER_VIDEO_SUMS,
    NO_STATIC_FILTER,
    PORTABLE_CONVERTER,
    ANTIALIASING,
    DEFAULT_ANTIALIASING,
    FULL_SIZE_IMAGING,
)
# The simplest explanation comes first.
COMBINATIONS = [each for size in range(len(VARIANTS)) for each in combinations(VARIANTS, size + 1)]


def applying(variants: Iterable[Variant], metric: str) -> Combination:
    return tuple(variant for variant in variants if variant.applies_to(metric))


def varied_case(case: Case, variants: Sequence[Variant]) -> Case:
    fields = dict(case.fields)
    for change in (variant.fields for variant in variants if variant.fields):
        fields |= change(case)
    converter: Converter = next((variant.converter for variant in variants if variant.converter), "standard")
    return replace(case, fields=fields, converter=converter)


def varied_protocol(protocol: Protocol, variants: Sequence[Variant]) -> Protocol:
    """The protocol with the variants' settings. It exists only in memory, and has a digest of its own."""
    metrics = dict(protocol.definition.metrics)
    for name in metrics:
        for change in (variant.settings for variant in applying(variants, name) if variant.settings):
            metrics[name] = replace(metrics[name], settings=change(metrics[name].settings))
    if metrics == protocol.definition.metrics:
        return protocol
    return derive(protocol, f"variant_of_{protocol.digest[:12]}", metrics=metrics)
