"""Scale a decoded frame straight from its stored planes, as decord does when it is asked for a size."""

from contextlib import nullcontext
from fractions import Fraction

import av
import av.filter
import numpy as np

from harness.inputs.case import Converter
from harness.inputs.decoding.colour import ColourConverter
from harness.inputs.decoding.vector_code import portable_code
from harness.inputs.frames import Pixels, Size

UPRIGHT = (1, 0, 0, 1)


def scaled(
    frame: av.VideoFrame, size: Size, converter: Converter = "standard", matrix: tuple[int, ...] = UPRIGHT
) -> Pixels:
    """RGB by FFmpeg's bilinear `scale` filter, after the turn that the signs of the display `matrix` describe."""
    a, b, c, d = matrix
    if matrix == UPRIGHT and size == (frame.width, frame.height):
        return ColourConverter(converter)(frame)
    steps = [] if a else [("transpose", "cclock_flip")]
    steps += [(name, "") for name, sign in (("hflip", a or c), ("vflip", d or b)) if sign < 0]
    # Where the height stays, decord's older FFmpeg takes each row's chroma as if it were sited at the bottom.
    siting = "bottom" if size[1] == (frame.height if a else frame.width) else "center"
    steps += [("scale", f"{size[0]}:{size[1]}:flags=bilinear:in_chroma_loc={siting}"), ("format", "rgb24")]
    with portable_code() if converter == "portable" else nullcontext():
        graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
        graph.link_nodes(source, *(graph.add(*step) for step in steps), graph.add("buffersink")).configure()
        graph.vpush(frame)
        return np.asarray(graph.vpull().to_ndarray(), np.uint8)
