import json
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from harness.errors import CaseError
from harness.inputs.masks import read_mask
from tests.support.command import harness, printed, read_lines, rows_of, write_lines

SHAPE = np.zeros((12, 16), bool)
SHAPE[3:8, 4:11] = True


def palette():
    image = Image.fromarray(SHAPE.astype(np.uint8))
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def rgba(colour, alpha):
    return Image.fromarray((np.dstack([colour] * 3 + [alpha]) * 255).astype(np.uint8))


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(SHAPE),
        Image.fromarray(SHAPE.astype(np.uint8)),
        Image.fromarray(SHAPE.astype(np.uint8) * 255),
        Image.fromarray(SHAPE.astype(np.uint16)),
        Image.fromarray(SHAPE.astype(np.uint16) * 256),
        palette(),
        rgba(SHAPE, SHAPE | True),
        rgba(SHAPE, SHAPE),
        rgba(SHAPE | True, SHAPE),
        rgba(SHAPE & False, SHAPE),
    ],
)
def test_every_encoding_gives_the_same_instance(tmp_path, image):
    image.save(tmp_path / "mask.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png"), SHAPE)


@pytest.mark.parametrize(
    ("image", "cause"),
    [(Image.fromarray(SHAPE & False), "is empty"), (rgba(SHAPE, SHAPE[::-1]), "different shapes")],
)
def test_an_empty_or_ambiguous_mask_names_the_cause(tmp_path, image, cause):
    image.save(tmp_path / "mask.png")
    with pytest.raises(CaseError, match=rf"mask\.png.*{cause}"):
        read_mask(tmp_path / "mask.png")


class Dataset:
    """A copy of one scene, to be spoilt."""

    def __init__(self, scenes, folder):
        self.folder = shutil.copytree(scenes, folder)
        self.case = read_lines(folder / "cases.jsonl")[0]
        self.masks, self.source = folder / self.case["mask_dir"], folder / self.case["source_image"]

    def metadata(self, **changes):
        path = self.masks / "meta.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    def arguments(self):
        cases = write_lines(self.folder / "one.jsonl", [self.case])
        return self.folder, "-p", "aligned_mask_contrast_v2", "--cases", cases

    def problem(self):
        (problem,) = printed("validate", *self.arguments(), code=2)["problems"]
        return problem["reason"]

    def not_applicable(self):
        harness("run", *self.arguments(), "-o", self.folder / "result")
        row = rows_of(self.folder / "result")["moving"]
        assert (row["status"], row["raw"], row["score"]) == ("not_applicable", None, None)
        return row["reason"]


@pytest.fixture
def dataset(scenes, tmp_path):
    return Dataset(scenes, tmp_path / "copy")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"relative_image_path": "other.png"}, "describes dynamic/other.png"),
        ({"relative_image_path": "../moving.png"}, "without '..'"),
        ({"num_saved_masks": 2}, "num_saved_masks"),
        ({"saved_masks": []}, "saved_masks"),
    ],
)
def test_metadata_must_agree(dataset, changes, cause):
    dataset.metadata(relative_image_path="moving.png")
    harness("validate", *dataset.arguments())
    dataset.metadata(**changes)
    assert cause in dataset.problem()


@pytest.mark.parametrize("field", ["source_sha256", "video_sha256"])
def test_declared_digests_are_checked(dataset, field):
    dataset.case[field] = "0" * 64
    assert f"but {field} is" in dataset.problem()


def test_a_geometry_that_the_first_frame_contradicts_is_an_error(dataset):
    dataset.case["conditioning_geometry"] |= {
        "type": "ffmpeg_runtime_crop",
        "resize": [290, 163],
        "crop": [17, 9, 273, 153],
    }
    assert "contradicts conditioning_geometry" in dataset.problem()


def test_a_video_of_another_image_is_an_error(dataset):
    dataset.case["video"] = "frozen.mp4"
    assert "made from another image" in dataset.problem()


def test_a_source_stored_sideways_is_an_error_that_names_exif(dataset):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.open(dataset.source).rotate(180).save(dataset.source, exif=exif)
    assert "EXIF orientation 3" in dataset.problem()


def test_a_mask_of_another_size_is_an_error(dataset):
    Image.fromarray(SHAPE).save(dataset.masks / "00.png")
    assert "but source_size is [1280, 720]" in dataset.problem()


def test_a_full_mask_is_not_applicable(dataset):
    Image.new("L", (1280, 720), 255).save(dataset.masks / "00.png")
    assert dataset.not_applicable() == "conditioning_crop_has_no_background"


def test_only_a_deliberately_emptied_annotation_is_not_applicable(dataset):
    (dataset.masks / "00.png").unlink()
    dataset.metadata(num_saved_masks=0, saved_masks=[])
    assert "holds no masks" in dataset.problem()
    dataset.metadata(manual_deletions=["00.png"])
    assert dataset.not_applicable() == "annotation_deliberately_emptied"
