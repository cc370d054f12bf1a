"""The image that a video was generated from, in the form that signals take."""

import numpy as np
from PIL import ExifTags

from harness.errors import CaseError
from harness.inputs.case import Case
from harness.inputs.frames import Frame, make_frame
from harness.inputs.images import open_image, to_rgb


def source_frame(case: Case) -> Frame:
    """The case's `source_image`, for `Rule.ask`.

    Generators differ in how they read a rotation tag or transparency, so an image with either is refused.
    """
    path = case.path("source_image")
    with open_image(path) as image:
        if (orientation := image.getexif().get(ExifTags.Base.Orientation, 1)) not in (0, 1):
            raise CaseError(
                f"{path.name} has EXIF orientation {orientation}: save it as the model was given it"
            )
        if image.has_transparency_data and np.asarray(image.convert("RGBA").getchannel("A")).min() < 255:
            raise CaseError(f"{path.name} has transparent pixels: save it as the model was given it")
        return make_frame(0, np.asarray(to_rgb(image)))
