"""How a report finds its videos. The report is signed and submitted, so it may hold no path that is private."""

import os
from pathlib import Path
from urllib.parse import quote, urlencode

from harness.files import as_text

_TELLING_NOTHING = {"..", ".", "videos"}


def public_address(result: Path, videos: Path, model: str) -> str | None:
    """The way from the result to the videos, unless a folder on it has a name that the result does not give away."""
    way = Path(os.path.relpath(videos, result))
    if {as_text(part) for part in way.parts} <= {*_TELLING_NOTHING, model}:
        return quote(os.fsencode(way)) + "/"
    return None


def private_link(report: Path, videos: Path) -> str:
    """A link to the report that brings the videos' folder with it."""
    return f"{report.resolve().as_uri()}?{urlencode({'videos': videos.resolve().as_uri() + '/'})}"
