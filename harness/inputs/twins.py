"""ComfyUI's VideoHelperSuite saves a video with sound twice: as `NAME` and as `NAME-audio`."""

from collections.abc import Collection
from contextlib import closing
from itertools import zip_longest
from pathlib import Path

from harness.errors import CaseError
from harness.files import check_size
from harness.inputs.decoder import Decoder
from harness.inputs.frames import VideoInfo
from harness.inputs.limits import MAX_VIDEO_BYTES
from harness.inputs.stream import FrameStream, MiscountedError


def audio_twins(videos: Collection[Path]) -> dict[Path, Path]:
    """Each `-audio` file that has the same frames as its silent video, and that video."""
    named = {path: path.stem.removesuffix("-audio") for path in videos if path.stem.endswith("-audio")}
    pairs = (
        (path, path.with_name(stem + path.suffix)) for path, stem in named.items() if stem and path.suffix
    )
    present = set(videos)
    return {twin: silent for twin, silent in pairs if silent in present and _have_same_frames(twin, silent)}


def _have_same_frames(first: Path, second: Path) -> bool:
    """A file that cannot be read is no twin: it stays a case, and its rows give the cause."""
    try:
        with Decoder() as decoder:
            for path in (first, second):
                check_size(path, MAX_VIDEO_BYTES)
            info, other = (decoder.probe(path)[0] for path in (first, second))
        if info != other:
            return False
        try:
            return _decode_alike(first, second, info)
        except MiscountedError as miscounted:
            return _decode_alike(first, second, miscounted.actual)
    except (CaseError, MiscountedError, OSError):
        return False


def _decode_alike(first: Path, second: Path, info: VideoInfo) -> bool:
    every = range(info.frame_count)
    with closing(FrameStream(first, info, every)) as one, closing(FrameStream(second, info, every)) as other:
        return all(a and b and a.digest == b.digest for a, b in zip_longest(one, other))
