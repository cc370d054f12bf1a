"""The shipped protocols with smaller networks, derived as a user would derive them."""

import msgspec

from benchmarks.stand_ins import shrink, stand_in
from benchmarks.vmbench_stand_ins import vmbench_stand_in
from harness.protocol.shipped import load_protocol

SMALL_TRACKER_SIDE = 256


def _weight(protocol, role):
    return msgspec.json.decode(msgspec.json.encode(load_protocol(protocol).definition.weights[role]))


def small_tracker(side=SMALL_TRACKER_SIDE):
    """Trained SAM 2.1 tiny, at a size that is quick."""
    tracker = _weight("robust_mask_contrast_v1", "tracker")
    tracker["architecture"]["image_size"] = side
    return tracker


def _shrink(document):
    weights = document["weights"]
    if "tracker" in weights:
        weights["tracker"] = small_tracker()
    if "aesthetic_encoder" in weights:
        weights["aesthetic_encoder"] = _weight("clip_background_v1", "encoder")
        weights["aesthetic_head"]["architecture"]["widths"][0] = 512
        weights["flow"]["architecture"]["iterations"] = 2


def small(parent, folder):
    """Under format 1, CLIP, DINO and SAM 2 keep trained weights. Every other network is seeded."""
    if parent.startswith("vmbench"):
        return vmbench_stand_in(parent, folder)
    definition = load_protocol(parent).definition
    roles = definition.weights
    if definition.format == 2:
        return stand_in(parent, folder, roles, edit=shrink)
    seeded = [role for role in ("flow", "interpolator", "quality", "aesthetic_head") if role in roles]
    return stand_in(parent, folder, seeded, edit=_shrink)
