"""The integer resize that a GPU runs gives exactly the pixels of the installed Pillow."""

import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from harness.networks.pillow_resize import in_integers

SIZES = st.tuples(st.integers(1, 120), st.integers(1, 120))


@given(SIZES, SIZES, st.booleans())
@example((832, 480), (1024, 1024), False)
@example((832, 480), (388, 224), True)
@example((1080, 1920), (256, 256), False)
@example((20, 3000), (64, 64), False)  # Newer versions of Pillow start with the height here.
def test_equals_pillow(source, size, black_and_white):
    pixels = np.random.default_rng(1).integers(256, size=(*source[::-1], 3), dtype=np.uint8)
    if black_and_white:  # These overshoot, and are clipped.
        pixels = pixels // 128 * 255
    for kernel in (Image.Resampling.BICUBIC, Image.Resampling.BILINEAR):
        expected = np.asarray(Image.fromarray(pixels).resize(size, kernel))
        assert np.array_equal(in_integers(torch.from_numpy(pixels)[None], size, kernel)[0], expected)
