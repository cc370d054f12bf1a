"""Whether a video has pixels that a viewer would see through. Scores ignore alpha, so rows say so."""

from typing import TYPE_CHECKING

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

if TYPE_CHECKING:
    from PIL import Image

_OPAQUE = 250  # Alpha from this level up counts as opaque, since lossy codecs blur 255.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


def in_picture(image: "Image.Image") -> bool:
    return image.has_transparency_data and _is_transparent(image.convert("RGBA").getchannel("A"))


def in_frame(frame: av.VideoFrame) -> bool:
    has_alpha = frame.format.has_palette or any(each.is_alpha for each in frame.format.components)
    return has_alpha and _is_transparent(frame.to_ndarray(format="rgba", threads=1)[..., 3])


def side_stream_decoder(stream: VideoStream, max_pixels: int) -> VideoCodecContext | None:
    """WebM keeps alpha in a second stream, which FFmpeg's own decoders pass over. This decoder reads it."""
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if stream.codec.name not in _ALPHA_DECODERS or tags.get("alpha_mode") != "1":
        return None
    decoder = av.CodecContext.create(_ALPHA_DECODERS[stream.codec.name], "r")
    assert isinstance(decoder, VideoCodecContext)
    decoder.thread_count, decoder.options = 1, {"max_pixels": str(max_pixels)}
    return decoder


def _is_transparent(alpha: object) -> bool:
    return bool(np.asarray(alpha).min() < _OPAQUE)
