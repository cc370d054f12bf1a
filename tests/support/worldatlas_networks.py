"""The metrics of WorldAtlas's board that have networks of their own, as a protocol on seeded weights."""

from benchmarks.stand_ins import shrink, stand_in

BOARD = "worldatlas_board_v1"
METRICS = (
    "style_consistency",
    "sharpness_retention",
    "optical_flow_aepe",
    "motion_magnitude",
    "motion_smoothness",
    "segment_continuity",
)
ROLES = ("style", "distortion", "flow", "midpoint", "lpips", "lpips_heads", "shot_detector")


def seeded_board(folder, small, files=None, edit=lambda document: None):
    def narrow(document):
        document.update(includes=[], included_apply_to={})
        document["metrics"] = {name: document["metrics"][name] for name in METRICS}
        document["weights"] = {role: document["weights"][role] for role in ROLES}
        if small:
            shrink(document)
        edit(document)

    return stand_in(BOARD, folder, ROLES, files, narrow)
