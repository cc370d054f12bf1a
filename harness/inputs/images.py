"""Open still images within the limits."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from harness.errors import CaseError
from harness.inputs.frames import Mask, Pixels
from harness.inputs.limits import MAX_IMAGE_PIXELS

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Pillow decodes lazily, so a failure inside the block is the file's too."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise CaseError(f"{path.name} has more than the limit of {MAX_IMAGE_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise CaseError(f"{path.name} is not a readable image") from None
    except (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"damaged or truncated ({error})"
        raise CaseError(f"{path.name}: {cause}") from None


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
