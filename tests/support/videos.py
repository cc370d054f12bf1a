"""Small generated videos."""

from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from harness.demo.scene import texture
from harness.errors import CaseError
from harness.inputs.decoder import Decoder
from harness.inputs.stream import FrameStream, MiscountedError


def panning(count=6, size=(64, 48), step=2, seed=1):
    picture = texture(seed, (120, 110, 100))
    offsets = (abs((number * step + 400) % 800 - 400) for number in range(count))
    return [np.ascontiguousarray(picture[: size[1], left : left + size[0]]) for left in offsets]


def flat(*levels, size=(32, 32)):
    return [np.full((size[1], size[0], 3), level, np.uint8) for level in levels]


def write_video(
    path, frames, fps=8, codec="libx264", pix_fmt="yuv420p", *, times=None, muxer=None, setup=None, **options
):
    """`times` are each frame's milliseconds. `setup` is given the stream. `options` go to the encoder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), options)
        stream.height, stream.width, _ = frames[0].shape
        stream.pix_fmt = pix_fmt
        if times:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        if setup:
            setup(stream)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
            if times:
                frame.pts, frame.time_base = times[number], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_exact(path, frames, fps=8, **options):
    """It decodes to exactly these pixels."""
    return write_video(path, frames, fps, "libx264rgb", "rgb24", crf="0", **options)


def write_animation(path, frames, milliseconds, **options):
    """A GIF, WebP or PNG as Pillow writes it, which merges equal neighbours."""
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, duration=milliseconds, lossless=True, **options)
    return path


def tagged(colorspace, color_range=1, transfer=2):
    """A `setup` for `write_video`."""

    def setup(stream):
        context = stream.codec_context
        context.colorspace, context.color_range, context.color_trc = colorspace, color_range, transfer

    return setup


def remux(source, target, first=0, *, shift=0, timed=True):
    """A stream copy from packet `first`. `shift` frames fall before time 0, as after `ffmpeg -ss ... -c copy`.

    Without `timed`, nothing says that the frames are reordered.
    """
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        (stream,) = old.streams
        copy, ticks = (
            new.add_stream_from_template(stream),
            int(shift / stream.average_rate / stream.time_base),
        )
        for number, packet in enumerate([packet for packet in old.demux() if packet.size][first:]):
            packet.stream = copy
            if not timed:
                packet.pts = packet.dts = number * packet.duration
            if shift:
                packet.pts, packet.dts = packet.pts - ticks, packet.dts - ticks
            new.mux(packet)
    return target


def write_model(folder, flickers):
    """One video per entry, whose temporal flickering is exactly 1 - entry / 255."""
    for number, flicker in enumerate(flickers):
        write_exact(folder / f"{number:02}.mp4", flat(number, number + flicker, number))
    return folder


def decoded(path, fps=None):
    """The description and every frame, as a metric gets them."""

    def read(info):
        with closing(FrameStream(path, info, range(info.frame_count))) as stream:
            return info, [frame.pixels for frame in stream]

    with Decoder() as decoder:
        info, _ = decoder.probe(path, fps)
    try:
        return read(info)
    except MiscountedError as miscounted:
        return read(miscounted.actual)


def error_of(path):
    with Decoder() as decoder, pytest.raises(CaseError) as caught:
        decoder.probe(path, whole=True)
    return str(caught.value)


def packets_of(path):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]
