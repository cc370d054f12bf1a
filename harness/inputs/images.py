"""Open still images within the limits."""

import io
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from harness.errors import CaseError, OutOfResourcesError
from harness.inputs.frames import Mask, Pixels
from harness.inputs.limits import MAX_IMAGE_PIXELS

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Pillow decodes lazily, so what it raises inside the block is the file's fault too."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise CaseError(f"{path.name} has more than the limit of {MAX_IMAGE_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise CaseError(f"{path.name} is not a readable image") from None
    except MemoryError:
        raise OutOfResourcesError(f"there was too little memory to read {path.name}") from None
    except Exception as error:
        if not _came_from_pillow(error):
            raise
        cause = getattr(error, "strerror", None) or f"damaged or truncated ({error})"
        raise CaseError(f"{path.name}: {cause}") from None


def _came_from_pillow(error: Exception) -> bool:
    """Pillow has no exception class of its own for a damaged file."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(module.startswith("PIL.") for module in modules)


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow would clip at 255 instead of scaling
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGB")


def png_bytes(array: Pixels | Mask) -> bytes:
    """A mask is written as 8-bit grey, 0 and 255."""
    file = io.BytesIO()
    Image.fromarray(array.astype(np.uint8) * 255 if array.dtype == bool else array).save(
        file, "PNG", compress_level=3
    )
    return file.getvalue()
