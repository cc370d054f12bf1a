"""WorldAtlas's own manifest and folders, as they are."""

import pytest
from PIL import Image

from harness.demo.scene import Scene
from harness.files import sha256_file
from harness.preparation.mask_folders import write_mask_folder
from tests.support.command import harness, printed, read_lines, rows_of, summary_of, write_lines
from tests.support.videos import panning, write_video

SCENE = Scene("", 5, object_velocity=(0.1, 0), seconds=0.4)
IMAGE_ID = "image_dynamic_stylized_rigid_0007"
UNREAD = dict.fromkeys(
    ("split", "asset_level", "modality", "category_path", "conditioning_strategy", "source_name"), "x"
)


def row(sample_id, suite, source, **more):
    common = {
        "sample_id": sample_id,
        "prediction_stem": sample_id,
        "suite": suite,
        "prompt_current": "a disc",
    }
    return (
        UNREAD
        | common
        | {"path": str(source), "reference_path": str(source), "relative_path": source.name}
        | more
    )


@pytest.fixture
def manifest(tmp_path):
    data, root = tmp_path / "data" / "dynamic" / "stylized", tmp_path / "predictions"
    source, relative = data / "images" / "rigid" / "7.png", "dynamic/stylized/images/rigid/7.png"
    source.parent.mkdir(parents=True)
    Image.fromarray(SCENE.source()[0]).save(source)
    write_mask_folder(data / "masks" / "rigid" / "7", [SCENE.source()[1]], relative.removeprefix("dynamic/"))
    video = write_video(root / "image_dynamic" / f"{IMAGE_ID}.mp4", list(SCENE.frames((256, 144), 6)), 6)
    binding = {
        "sample_id": IMAGE_ID,
        "source_sha256": sha256_file(source),
        "path": f"/elsewhere/image_dynamic/{IMAGE_ID}.mp4",
        "predictions_root": "/elsewhere",
        "prediction_sha256": sha256_file(video),
        "evidence": "worldatlas_generation_receipt_v1",
        "conditioning_geometry": {
            "type": "resize",
            "source_size": [1280, 720],
            "output_size": [256, 144],
            "evidence": "x",
        },
    }
    image_fields = {"style": "stylized", "motion_category": "rigid", "has_mask": True, "mask_count": 1}
    image_fields |= {"relative_path": relative, "mask_path": str(data / "masks" / "rigid" / "7")}
    reference = write_video(data / "videos" / "1.mp4", panning(20))
    write_video(root / "video_dynamic" / "whole.mp4", panning(21))
    write_video(root / "continuation.mov", panning(15))
    rows = [
        row(
            IMAGE_ID,
            "image_dynamic",
            source,
            sample_id_policy="source_filename_v1",
            prediction_binding=binding,
            **image_fields,
        )
    ]
    rows += [
        row(name, "video_dynamic", reference, evaluation_start_ratio=0.25)
        for name in ("whole", "continuation")
    ]
    return write_lines(root / "evaluation_manifest.jsonl", rows)


def test_suites_and_the_window(manifest, tmp_path):
    harness(
        "run", manifest.parent, "--cases", manifest, "-p", "clip_background_v1", "-o", tmp_path / "result"
    )
    rows = rows_of(tmp_path / "result")
    assert rows[IMAGE_ID]["status"] == "not_applicable"
    assert [rows[name]["details"]["frame_indices"][0] for name in ("whole", "continuation")] == [5, 0]
    assert (
        summary_of(tmp_path / "result")["by_tag"]["suite"]["video_dynamic"]["background_consistency"][
            "counts"
        ]["ok"]
        == 2
    )


def test_a_bound_image_row_is_scored(manifest, small, tmp_path):
    write_lines(manifest, read_lines(manifest)[:1])
    harness(
        "run",
        manifest.parent,
        "--cases",
        manifest,
        "-p",
        small("aligned_mask_contrast_v2"),
        "-o",
        tmp_path / "result",
    )
    assert rows_of(tmp_path / "result")[IMAGE_ID]["details"]["geometry"]["first_frame"] == "verified"


@pytest.mark.parametrize(
    ("field", "cause"),
    [("prediction_sha256", "video_sha256"), ("source_sha256", "source_sha256"), ("sample_id", "must all be")],
)
def test_a_broken_binding_fails_its_own_case(manifest, field, cause):
    rows = read_lines(manifest)
    rows[0]["prediction_binding"][field] = "0" * 64
    write_lines(manifest, rows)
    problems = printed(
        "validate", manifest.parent, "--cases", manifest, "-p", "aligned_mask_contrast_v2", code=2
    )["problems"]
    assert [each["sample_id"] for each in problems if cause in each["reason"]] == [IMAGE_ID]
