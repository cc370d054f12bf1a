import numpy as np
import pytest
from PIL import Image

from harness.demo.scene import Scene
from harness.inputs.geometry import COMPUTED_MODES, parse_geometry
from tests.support.command import harness, printed, read_lines
from tests.support.videos import write_video

SOURCE, OUTPUT = (900, 640), (416, 240)


def add_source(dataset, name, seed):
    pixels, mask = (Image.fromarray(each).resize(SOURCE) for each in Scene("", seed).source())
    (dataset / "masks").mkdir(parents=True, exist_ok=True)
    pixels.save(dataset / f"{name}.png")
    mask.save(dataset / "masks" / f"{name}.png")
    return pixels


def generate(path, image, geometry):
    write_video(path, [np.asarray(geometry.apply(image, Image.Resampling.BICUBIC))] * 3, crf="23")


def corners(geometry):
    """Where two far-apart marks on the source land in the frame."""
    found = []
    for x, y in ((0.25, 0.3), (0.75, 0.7)):
        marked = Image.new("L", SOURCE)
        left, top = round(x * SOURCE[0]), round(y * SOURCE[1])
        marked.paste(255, (left - 10, top - 10, left + 10, top + 10))
        weights = np.asarray(geometry.apply(marked, Image.Resampling.BILINEAR), float)
        found += [np.average(axis, weights=weights) for axis in np.indices(weights.shape)]
    return found


@pytest.mark.parametrize("mode", COMPUTED_MODES)
def test_each_mode_is_recovered_within_a_pixel_after_h264(tmp_path, mode):
    output = SOURCE if mode == "identity" else OUTPUT
    used = COMPUTED_MODES[mode](SOURCE, output)
    generate(tmp_path / "videos" / "a.mp4", add_source(tmp_path / "data", "a", 3), used)
    harness("bind", tmp_path / "data", tmp_path / "videos", "-o", tmp_path / "cases.jsonl")
    (case,) = read_lines(tmp_path / "cases.jsonl")
    assert corners(parse_geometry(case["conditioning_geometry"])) == pytest.approx(corners(used), abs=1)


def test_an_off_centre_crop_is_recovered(tmp_path):
    image = add_source(tmp_path / "data", "a", 3)
    write_video(
        tmp_path / "videos" / "a.mp4", [np.asarray(image.resize((450, 320)).crop((4, 10, 420, 250)))] * 3
    )
    harness("bind", tmp_path / "data", tmp_path / "videos", "-o", tmp_path / "cases.jsonl")
    (case,) = read_lines(tmp_path / "cases.jsonl")
    expected = [192 / 2 - 10.5, 225 / 2 - 4.5, 448 / 2 - 10.5, 675 / 2 - 4.5]
    assert corners(parse_geometry(case["conditioning_geometry"])) == pytest.approx(expected, abs=1)


def test_videos_are_matched_by_name_or_first_frame_and_the_cases_validate(tmp_path):
    crop = COMPUTED_MODES["resize_center_crop"](SOURCE, OUTPUT)
    for name, video, seed in (("a", "a", 3), ("b", "output-17", 4)):
        generate(tmp_path / "videos" / f"{video}.mp4", add_source(tmp_path / "data", name, seed), crop)
    harness("bind", tmp_path / "data", tmp_path / "videos", "-o", tmp_path / "cases.jsonl")
    cases = read_lines(tmp_path / "cases.jsonl")
    assert [(case["sample_id"], case["video"].rpartition("/")[2]) for case in cases] == [
        ("a", "a.mp4"),
        ("b", "output-17.mp4"),
    ]
    assert (tmp_path / "cases.jsonl.html").read_text().count("data:image") >= 2
    validate = (
        "validate",
        tmp_path / "videos",
        "--cases",
        tmp_path / "cases.jsonl",
        "-p",
        "aligned_mask_contrast_v2",
    )
    harness(*validate)
    generate(tmp_path / "videos" / "a.mp4", Image.open(tmp_path / "data" / "a.png").rotate(1), crop)
    assert "SHA-256" in printed(*validate, code=2)["problems"][0]["reason"]


def test_a_video_made_from_another_image_is_not_bound(tmp_path):
    add_source(tmp_path / "data", "a", 3)
    crop = COMPUTED_MODES["resize_center_crop"](SOURCE, OUTPUT)
    generate(tmp_path / "videos" / "a.mp4", add_source(tmp_path / "elsewhere", "x", 9), crop)
    (video,) = printed("bind", tmp_path / "data", tmp_path / "videos", "-o", tmp_path / "c.jsonl", code=1)[
        "videos"
    ]
    assert video["problem"]


@pytest.mark.parametrize("kind", ["--box", "--point"])
def test_mask_finds_the_object(tmp_path, small, kind):
    pixels, truth = Scene("", 3).source()
    Image.fromarray(pixels).save(tmp_path / "a.png")
    rows, columns = np.nonzero(truth)
    box = (columns.min(), rows.min(), columns.max(), rows.max())
    prompt = ",".join(map(str, box if kind == "--box" else (columns.mean(), rows.mean())))
    harness(
        "mask",
        tmp_path / "a.png",
        kind,
        prompt,
        "-p",
        small("robust_mask_contrast_v1"),
        "-o",
        tmp_path / "masks",
    )
    (path,) = (tmp_path / "masks").glob("*.png")
    found, truth = np.asarray(Image.open(path)) > 0, truth > 0
    assert (found & truth).sum() / (found | truth).sum() > 0.9
