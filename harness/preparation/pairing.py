"""Decide which source image each video was made from: by name, or else by its first frame."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from PIL import Image, ImageOps

from harness.errors import CaseError
from harness.inputs.first_frame import Matching, correlation, read_source
from harness.inputs.geometry import COMPUTED_MODES
from harness.preparation.dataset import SourceEntry
from harness.preparation.find_geometry import best_match

_SHORTLIST = 5
_THUMBNAIL = (96, 96)
_CLEAR_LEAD = 2


class Pairing:
    def __init__(self, sources: Sequence[SourceEntry], rules: Matching) -> None:
        self._sources, self._rules = sources, rules
        self._by_name: dict[str, dict[str, SourceEntry]] = defaultdict(dict)
        for source in sources:
            for name in source.names:
                self._by_name[name][source.sample_id] = source

    def by_name(self, video_id: str) -> SourceEntry | None:
        namesakes = self._namesakes(video_id)
        return namesakes[0] if len(namesakes) == 1 else None

    def _namesakes(self, video_id: str) -> list[SourceEntry]:
        parts = PurePosixPath(video_id).parts
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((list(self._by_name[name].values()) for name in endings if name in self._by_name), [])

    def by_content(self, video_id: str, frame: Image.Image) -> SourceEntry:
        sources = self._namesakes(video_id) or self._sources
        small_frame = frame.resize(_THUMBNAIL, Image.Resampling.BOX)

        def likeness(source: SourceEntry) -> float:
            thumbnail = self._thumbnails[source.sample_id]
            regions = (
                COMPUTED_MODES[mode](thumbnail.size, frame.size).visible_region()
                for mode in ("pil_fit", "resize")
            )
            return max(correlation(thumbnail, region, small_frame, self._rules) for region in regions)

        readable = [each for each in sources if each.sample_id in self._thumbnails]
        shortlist = sorted(readable, key=likeness, reverse=True)[:_SHORTLIST]
        votes = [
            (len(best_match(read_source(each.image).grey, frame, self._rules).frame_points), each)
            for each in shortlist
        ]
        votes.sort(key=lambda pair: -pair[0])
        if not votes or votes[0][0] < self._rules.min_inliers:
            raise CaseError("no source image has its name or matches its first frame")
        if len(votes) > 1 and votes[1][0] * _CLEAR_LEAD > votes[0][0]:
            raise CaseError(
                f"its first frame matches both {votes[0][1].sample_id} and {votes[1][1].sample_id}; name it after one"
            )
        return votes[0][1]

    @cached_property
    def _thumbnails(self) -> dict[str, Image.Image]:
        thumbnails = {}
        for source in self._sources:
            with suppress(CaseError):  # an unreadable source is reported as having no video
                thumbnails[source.sample_id] = ImageOps.contain(
                    read_source(source.image).grey, _THUMBNAIL, Image.Resampling.BOX
                )
        return thumbnails
