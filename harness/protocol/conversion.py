"""The one conversion that gives every protocol the keys of format 2. It changes no file and no digest."""

from collections.abc import Sized

from msgspec.structs import replace

from harness.protocol.definition import Condition, Definition, Label, Metric
from harness.protocol.evidence import Curve

WORLDATLAS_FAMILY = {"benchmark_family": "worldatlas"}
WORLDATLAS_REASON = "WorldAtlas does not score this metric on {value}"

_MASK_FIELDS = [
    "source_image",
    "mask_dir",
    "conditioning_geometry",
    "relative_path",
    "has_mask",
    "mask_count",
    "suite",
]
# For each released implementation: the case fields that it reads, and what it measures.
_IMPLEMENTATIONS: dict[str, tuple[list[str], str]] = {
    "aesthetic/1": ([], "How highly a predictor trained on people's ratings scores the frames' looks."),
    "amplitude/1": (["subject_noun"], "How far the subject travels, apart from the background's motion."),
    "coherence/1": (
        ["subject_noun", "fps"],
        "The share of objects that neither vanish nor appear without a cause.",
    ),
    "commonsense/1": ([], "A classifier's grade of how plausible the motion is."),
    "dynamic_degree/1": (["fps"], "The share of videos or clips that show large motion."),
    "flickering/1": ([], "How little neighbouring frames differ."),
    "frame_consistency/1": (
        [],
        "How alike each frame's embedding is to the previous frame's and the first's.",
    ),
    "imaging/1": ([], "How free the frames are of blur, noise and bad exposure, as MUSIQ rates them."),
    "integrity/1": ([], "The share of a person's limbs and joints whose length or angle never jumps."),
    "mask_contrast/1": (_MASK_FIELDS, "How much faster the marked objects move than the rest of the frame."),
    "quality_jumps/1": ([], "The share of frames at which the rated quality does not jump."),
    "robust_contrast/1": (
        [*_MASK_FIELDS, "fps"],
        "How much faster the marked objects move than the rest, at any size and frame rate.",
    ),
    "sampled_similarity/1": (
        ["reference_video", "evaluation_start_ratio"],
        "How alike neighbours are among a few evenly spaced frames.",
    ),
    "smoothness/1": ([], "How well each frame is predicted from its two neighbours."),
}
# Where one implementation serves two metrics that measure different things.
_DESCRIPTIONS = {
    "vbench_subject_consistency": "How well the subject keeps its look from frame to frame, by DINO's features.",
    "vbench_background_consistency": "How well the scene keeps its look from frame to frame, by CLIP's features.",
}
_CONTRAST = Curve(
    values="pair_values", label="Objects' motion less the rest's", pairs=True, skipped="skipped_pairs"
)
_CURVES = {
    "aesthetic/1": Curve(values="frame_values", label="Rating of each frame's looks"),
    "dynamic_degree/1": Curve(
        values="flow_values",
        label="Fastest flow in pixels, until it is decided",
        step="frame_step",
        pairs=True,
    ),
    "flickering/1": Curve(
        values="differences", label="Difference from the frame before", worst="highest", pairs=True
    ),
    "frame_consistency/1": Curve(
        values="frame_values", label="Likeness to the frame before and the first", first=1
    ),
    "imaging/1": Curve(values="frame_values", label="Rated quality of each frame"),
    "mask_contrast/1": _CONTRAST,
    "quality_jumps/1": Curve(
        values="frame_values", label="Jump in rated quality", worst="highest", changes=True
    ),
    "robust_contrast/1": replace(_CONTRAST, frames="frame_indices"),
    "sampled_similarity/1": Curve(
        values="pairwise_cosine", frames="frame_indices", label="Likeness to the sample before", pairs=True
    ),
    "smoothness/1": Curve(
        values="differences", label="Error of the predicted frame", worst="highest", first=1, step=2
    ),
}
_LOST_TRACKING = {
    "skipped_pairs": "The tracker lost the objects, or they filled the frame, so part of the video has no value."
}
_CAUTIONS = {"mask_contrast/1": _LOST_TRACKING, "robust_contrast/1": _LOST_TRACKING}
_REWARDING_STILLNESS = {
    "coherence/1",
    "flickering/1",
    "frame_consistency/1",
    "integrity/1",
    "quality_jumps/1",
    "sampled_similarity/1",
    "smoothness/1",
}


def to_format_2(definition: Definition) -> Definition:
    """The definition with what it leaves unsaid filled in."""
    metrics = {name: _completed(name, metric) for name, metric in definition.metrics.items()}
    for name, metric in metrics.items():
        if metric.needs:  # Whatever moves the value that it needs moves its own.
            reads = dict.fromkeys([*metric.reads, *metrics[metric.needs].reads])
            metrics[name] = replace(metric, reads=list(reads))
    labels = {name: Label(_title(name), _weighted_mean(terms)) for name, terms in definition.totals.items()}
    is_vbench = definition.format == 1 and any(name.startswith("vbench_") for name in metrics)
    return replace(
        definition,
        format=2,
        metrics=metrics,
        total_labels=labels | definition.total_labels,
        videos_named_by_prompt=definition.videos_named_by_prompt or is_vbench,
    )


def _completed(name: str, metric: Metric) -> Metric:
    reads, description = _IMPLEMENTATIONS.get(metric.implementation, ([], ""))
    conditions = list(metric.applies_to)
    if suites := metric.worldatlas_suites:
        conditions.append(Condition("suite", suites, when=WORLDATLAS_FAMILY, reason=WORLDATLAS_REASON))
    return replace(
        metric,
        title=metric.title or _title(name),
        description=metric.description or _DESCRIPTIONS.get(name, description),
        curve=metric.curve or _CURVES.get(metric.implementation),
        cautions=_CAUTIONS.get(metric.implementation, {}) | metric.cautions,
        rewards_stillness=metric.rewards_stillness
        or (metric.higher_is_better and metric.implementation in _REWARDING_STILLNESS),
        reads=list(dict.fromkeys([*reads, *metric.reads, *(["fps"] if metric.clips else [])])),
        applies_to=conditions,
        worldatlas_suites=None,
    )


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize().replace("Vbench", "VBench").replace("Vmbench", "VMBench")


def _weighted_mean(terms: Sized) -> str:
    return f"The weighted mean of {len(terms)} scores, each scaled to its range."
