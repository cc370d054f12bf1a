"""A small dataset in WorldAtlas's layout, and its board's protocol with tiny networks."""

import json
import shutil

import numpy as np
from PIL import Image

from benchmarks.stand_ins import including, shrink, stand_in
from harness.demo.scene import Scene
from harness.preparation.mask_folders import write_mask_folder
from harness.protocol.shipped import load_protocol
from tests.support.videos import write_video

BOARD = "worldatlas_board_v1"
STATIC_IDS = ["image_static_photorealistic_city_0043", "image_static_photorealistic_city_0044"]
DYNAMIC_ID = "image_dynamic_stylized_rigid_0007"
DYNAMIC_IMAGE = "dynamic/stylized/images/rigid/7.png"
DYNAMIC_MASKS = "dynamic/stylized/masks/rigid/7"


def write_dataset(folder):
    """`dataset` and `videos`, with two static cases and a dynamic one."""
    static = {"mode": "static", "camera_path": ["pan_left"], "prompt_list": ["A street", "A square"]}
    sources = {
        STATIC_IDS[0]: ("static/photorealistic/outdoor/city/43.png", static),
        STATIC_IDS[1]: ("static/photorealistic/outdoor/city/44.png", static),
        DYNAMIC_ID: (DYNAMIC_IMAGE, {"mode": "dynamic", "prompt": "A disc rolls"}),
    }
    entries = []
    for seed, (sample_id, (name, spec)) in enumerate(sources.items(), 3):
        scene = Scene("", seed, object_velocity=(0.1, 0), seconds=0.34)
        (folder / "dataset" / name).parent.mkdir(parents=True, exist_ok=True)
        picture, mask = (Image.fromarray(each).resize((448, 252)) for each in scene.source())
        picture.save(folder / "dataset" / name)
        if sample_id == DYNAMIC_ID:
            write_mask_folder(folder / "dataset" / DYNAMIC_MASKS, [np.asarray(mask) > 0], name)
        write_video(folder / "videos" / f"{sample_id}.mp4", list(scene.frames((224, 126), 6)), 6, crf="12")
        entries.append({"relative_path": name, "caption": {}, "instructions": {}, "generation_spec": spec})
    (folder / "dataset" / "image_annotations.json").write_text(json.dumps({"items": entries}))
    return folder


def tiny_board(folder, motion_accuracy):
    """`motion_accuracy` is the folder of a stand-in for aligned_mask_contrast_v2."""
    included = {
        "aligned_mask_contrast_v2": shutil.copytree(motion_accuracy, folder / motion_accuracy.name),
        "clip_background_v1": stand_in(
            "clip_background_v1", folder / "tiny_background", ["encoder"], edit=shrink
        ),
    }

    def edit(document):
        shrink(document)
        including(included)(document)

    return stand_in(BOARD, folder / "tiny_board", load_protocol(BOARD).definition.weights, edit=edit)
