"""The integer resize that a GPU runs gives exactly the pixels of the installed OpenCV."""

import cv2
import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from harness.networks.opencv_resize import opencv_bilinear

SIZES = st.tuples(st.integers(1, 120), st.integers(1, 120))


@given(SIZES, SIZES)
@example((832, 480), (443, 256))
@example((1920, 1080), (1280, 720))
@example((512, 512), (256, 256))  # OpenCV has other code for exact halves.
def test_equals_opencv(source, size):
    pictures = np.random.default_rng(1).integers(256, size=(2, *source[::-1], 3), dtype=np.uint8)
    expected = [cv2.resize(each, size, interpolation=cv2.INTER_LINEAR) for each in pictures]
    assert np.array_equal(opencv_bilinear(torch.from_numpy(pictures), size), expected)
