"""The columns of WorldAtlas's leaderboard, including those that no protocol here computes."""

from typing import NamedTuple

from harness.results.rows import CaseRecord

STATIC, DYNAMIC = "image_static", "image_dynamic"
_VIDEO_STATIC, _VIDEO_DYNAMIC, _MEMORY = "video_static", "video_dynamic", "memory_loop"
NO_SUITE = "no_suite"  # our name for the cases that have none
SUITES = (STATIC, DYNAMIC, _VIDEO_STATIC, _VIDEO_DYNAMIC, _MEMORY, "experimental", NO_SUITE)
SUITE_SIZES = {STATIC: 3372, DYNAMIC: 1628}


class Column(NamedTuple):
    dimension: str
    suites: tuple[str, ...]  # Only the four main suites are listed in full.
    is_diagnostic: bool = False  # The reports keep it out of their main summaries. The leaderboard shows it.


_ACTION, _QUALITY, _GEOMETRY, _PHYSICS = "action_control", "quality", "consistency_3d_4d", "physics"
_VIDEO = (_VIDEO_STATIC, _VIDEO_DYNAMIC)
_ALL = (STATIC, DYNAMIC, *_VIDEO)
_STILL_SCENES, _MOVING_SCENES = (STATIC, _VIDEO_STATIC), (DYNAMIC, _VIDEO_DYNAMIC)
_LONG = (_VIDEO_DYNAMIC, _MEMORY)
_GROUPS = {
    Column(_ACTION, _ALL): ["prompt_alignment"],
    Column(_ACTION, _STILL_SCENES): ["camera_error"],
    Column(_ACTION, _MOVING_SCENES): ["motion_accuracy"],
    Column(_ACTION, _VIDEO, True): [
        "keystroke_strict_action_accuracy",
        "keystroke_partial_action_accuracy",
        "keystroke_traj_score",
        "keystroke_natet",
        "keystroke_nater",
    ],
    Column(_QUALITY, _ALL): [
        "style_consistency",
        "image_quality",
        "perceptual_quality",
        "brightness_distribution_consistency",
        "color_temperature_constraint",
        "sharpness_retention",
        "temporal_flickering",
        "hpsv3_norm",
        "jedi",
    ],
    Column(_QUALITY, (STATIC, *_VIDEO)): ["background_consistency"],
    Column(_QUALITY, (_MEMORY,)): ["segment_continuity"],
    Column(_QUALITY, (*_VIDEO, _MEMORY), True): ["rollout_aesthetic_drift", "rollout_imaging_drift"],
    Column(_QUALITY, _LONG, True): ["long_sequence_aesthetic_quality", "long_sequence_imaging_quality"],
    Column(_GEOMETRY, (STATIC, DYNAMIC, _VIDEO_STATIC)): ["optical_flow_aepe"],
    Column(_GEOMETRY, (STATIC, *_VIDEO), True): [
        "epipolar_error",
        "epipolar_inlier_rate",
        "feature_match_coverage",
    ],
    Column(_GEOMETRY, (STATIC, *_VIDEO)): [
        "geometric_consistency",
        "photometric_consistency",
        "met3r_consistency",
    ],
    Column(_GEOMETRY, _STILL_SCENES): ["reprojection_error"],
    Column(_PHYSICS, _MOVING_SCENES): ["motion_magnitude", "motion_smoothness", "fvmd", "trajan"],
    Column(_PHYSICS, (DYNAMIC,)): [
        "physical_fps_error",
        "physical_fps_pct_error",
        "physical_fps_intra_video_cv",
    ],
    Column(_PHYSICS, _LONG, True): ["long_sequence_dynamic_degree"],
    Column("long_sequence", _LONG, True): ["long_sequence_motion_smoothness"],
}
COLUMNS = {name: column for column, names in _GROUPS.items() for name in names}


def suite_of(case: CaseRecord) -> str:
    return ", ".join(case.tags.get("suite", ())) or NO_SUITE


def columns_of(suite: str) -> list[str]:
    """Cases without a suite are held against both rows of the published board."""
    wanted = {STATIC, DYNAMIC} if suite == NO_SUITE else {suite}
    return [name for name, column in COLUMNS.items() if wanted.intersection(column.suites)]


def is_diagnostic(metric: str, suite: str) -> bool:
    """The static board shows segment_continuity, but WorldAtlas's static reports no longer count it."""
    if (metric, suite) == ("segment_continuity", STATIC):
        return True
    return metric in COLUMNS and COLUMNS[metric].is_diagnostic
