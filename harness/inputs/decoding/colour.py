"""Turn a decoded frame into 8-bit RGB."""

from contextlib import nullcontext

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from harness.inputs.case import Converter
from harness.inputs.decoding.vector_code import portable_code
from harness.inputs.frames import Pixels


class ColourConverter:
    def __init__(self, converter: Converter) -> None:
        self._code = portable_code if converter == "portable" else nullcontext
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        with self._code():
            rgb = self._reformatter.reformat(frame, format="rgb24", threads=1)
        return rgb.to_ndarray().astype(np.uint8, copy=False)
