import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from harness.errors import CaseError
from harness.inputs.geometry import COMPUTED_MODES, parse_geometry

NEAREST = Image.Resampling.NEAREST
sizes = st.tuples(st.integers(32, 400), st.integers(32, 400))


def geometry(mode, source=(1000, 667), output=(832, 480), **more):
    return parse_geometry(
        {"type": mode, "source_size": source, "output_size": output, "evidence": "x"} | more
    )


@pytest.mark.parametrize(
    ("mode", "height", "top"),
    [
        ("resize_center_crop", 555, 38),
        ("resize_center_crop_ceil", 555, 38),
        ("resize_center_crop_floor", 555, 37),
        ("ceil_floor", 555, 37),
        ("resize_center_crop_ceil_floor", 555, 37),
        ("even_trim_ceil_floor", 555, 37),
        ("resize_center_crop_trunc_floor", 554, 37),
    ],
)
def test_worked_resizes(mode, height, top):
    found = geometry(mode)
    assert (found.resized, found.crop) == ((832, height), (0, top, 832, top + 480))


@pytest.mark.parametrize("mode", ["source_crop_resize", "source_crop_th_tw_resize"])
def test_worked_source_crops(mode):
    assert geometry(mode).source_crop == (0, 46, 1000, 622)


@given(st.sampled_from(sorted(COMPUTED_MODES)), sizes, sizes)
def test_every_mode_fills_the_output_from_inside_the_source(mode, source, output):
    try:
        found = geometry(mode, source, output)
    except CaseError:
        assume(False)
    image = found.apply(Image.new("L", source, 255), NEAREST)
    assert (image.size, image.getextrema()) == (output, (255, 255))
    left, top, right, bottom = found.visible_region()
    assert (left + right) / 2 == pytest.approx(source[0] / 2, abs=1.5 + (right - left) / output[0])
    assert (top + bottom) / 2 == pytest.approx(source[1] / 2, abs=1.5 + (bottom - top) / output[1])


@given(sizes, sizes)
def test_pil_fit_is_pillows(source, output):
    image = Image.fromarray(np.random.RandomState(0).randint(256, size=source[::-1], dtype=np.uint8))
    assert geometry("pil_fit", source, output).apply(image, NEAREST) == ImageOps.fit(image, output, NEAREST)


def test_recorded_values_are_looked_up_at_the_top_then_in_layout_then_in_evidence():
    evidence = {"resized_size": [900, 600], "resize": [1, 1], "crop_box": [0, 0, 832, 480]}
    found = geometry("ffmpeg_runtime_crop", evidence=evidence, layout={"crop": [10, 20, 842, 500]})
    assert (found.resized, found.crop) == ((900, 600), (10, 20, 842, 500))


@pytest.mark.parametrize(
    ("mode", "more", "message"),
    [
        ("letterbox", {}, "unknown type"),
        ("resize", {"evidence": ""}, "evidence"),
        ("resize", {"output_size": [832.0, 480]}, "integers"),
        ("resize", {"evidence": {"exif_orientation": 6}}, "exif_orientation"),
        ("source_crop_resize", {"crop": [0, 45, 1000, 621]}, "recorded as"),
        ("even_trim_ceil_floor", {"even_trim_size": [1000, 667]}, "recorded as"),
        ("ffmpeg_runtime_crop", {}, "crop must be"),
        (
            "ffmpeg_yuv420p_scale_crop",
            {"resize": [832, 500], "crop": [0, 30, 832, 510]},
            "does not lie inside",
        ),
    ],
)
def test_faulty_declarations(mode, more, message):
    with pytest.raises(CaseError, match=message):
        geometry(mode, **more)
