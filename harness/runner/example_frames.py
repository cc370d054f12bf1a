"""Take the frames that the report shows. Only the runner has the videos, and only now does it know which."""

import logging
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from harness.errors import CaseError
from harness.files import write_atomically
from harness.inputs.decoder import Decoded, Decoder
from harness.inputs.frames import Pixels
from harness.locations import cache_folder
from harness.results.contents import Contents
from harness.results.examples import wanted_frames
from harness.runner.validation import CaseState

log = logging.getLogger(__name__)
_LONGER_SIDE = 320
_QUALITY = 75
_END_OF_JPEG = b"\xff\xd9"
_THREADS = min(8, os.cpu_count() or 1)


def with_example_frames(contents: Contents, states: Sequence[CaseState], use_cache: bool) -> Contents:
    """Each of the few videos is decoded again as far as its last frame shown, unless the cache has them."""
    wanted = wanted_frames(contents)
    shown = [state for state in states if state.case.sample_id in wanted]
    with ThreadPoolExecutor(_THREADS) as pool:
        taken = pool.map(lambda state: _frames(state, wanted[state.case.sample_id], use_cache), shown)
        return replace(contents, frames={name: picture for each in taken for name, picture in each.items()})


def _frames(state: CaseState, names: Mapping[int, str], use_cache: bool) -> dict[str, bytes]:
    case = state.case
    found = {name: picture for name in names.values() if use_cache and (picture := _cached(name))}
    if not (lacking := {number for number, name in names.items() if name not in found}):
        return found
    try:
        with Decoder() as decoder:
            messages = decoder.ask(case.path("video"), case.fields.get("fps"), lacking, whole=False)
            taken = {names[each.number]: _jpeg(each.pixels) for each in messages if isinstance(each, Decoded)}
        state.inputs.check_unchanged()
    except CaseError as error:  # The scores are sound, and are worth more than their pictures.
        log.warning("the report lacks frames of %s: %s", case.video_name, error)
        return found
    if use_cache:
        for name, picture in taken.items():
            write_atomically(cache_folder() / name, picture)
    return found | taken


def _cached(name: str) -> bytes | None:
    """A picture that has been cut short is a miss."""
    try:
        picture = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    return picture if picture.endswith(_END_OF_JPEG) else None


def _jpeg(pixels: Pixels) -> bytes:
    import cv2  # A fully cached run need not wait for OpenCV.

    height, width, _ = pixels.shape
    scale = min(1, _LONGER_SIDE / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
