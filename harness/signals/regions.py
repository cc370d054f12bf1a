"""The objects that GRiT finds in a frame: their boxes, and on request each one's class or caption."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import torch.nn.functional as F

from harness.engine.signal import NetworkSignal, Tools, Window
from harness.signals.frames import Resized, on_device

# How many boxes get their text together. A CPU pays for each box, and a GPU for each step of decoding.
_BOXES_AT_ONCE = {"cpu": 1, "cuda": 16}


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Regions(NetworkSignal[list[Box]]):
    """The boxes, best first, with their corners truncated to whole pixels of the picture that the network saw.

    That picture is the frame, unless `size` gives another width and height. The resize is bilinear: "opencv"
    rounds to 8 bits, and torch's two do not.
    """

    size: tuple[int, int] | None = None
    resize: Literal["opencv", "torch", "torch_antialiased"] = "torch"
    kept = "for_the_video"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[list[Box]]:
        for found in tools.get(_Found(self.network, self), windows):
            yield [Box(*corners) for corners in found.boxes.int().tolist()]


@dataclass(frozen=True)
class RegionText(NetworkSignal[str]):
    """The class or the caption of the box that has this index in `regions`. Ask only for those that matter."""

    regions: Regions
    index: int
    task: Literal["class", "caption"]
    kept = "for_the_video"

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[str]:
        group, place = divmod(self.index, _BOXES_AT_ONCE[tools.device.type])
        written = _Written(self.network, _Seen(self.network, self.regions, group), self.task)
        return [texts[place] for texts in tools.get(written, windows)]


@dataclass(frozen=True)
class _Found(NetworkSignal[Any]):
    """The exact boxes, and the features that their text is written from. These are too large to keep."""

    regions: Regions

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Any]:
        size, resize = self.regions.size, self.regions.resize
        resized = Resized(size) if size and resize == "opencv" else None
        for pixels in on_device([frame for (frame,) in windows], tools, resized):
            picture = pixels.permute(2, 0, 1)[None].float()
            if size and not resized:
                picture = F.interpolate(picture, size[::-1], mode="bilinear", antialias=resize != "torch")
            yield tools.model.detect(picture[0])


@dataclass(frozen=True)
class _Seen(NetworkSignal[Any]):
    """What the text decoder makes of a group of boxes before it writes. This is most of a text's cost."""

    regions: Regions
    group: int

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Any]:
        count = _BOXES_AT_ONCE[tools.device.type]
        for found in tools.get(_Found(self.network, self.regions), windows):
            yield tools.model.text.read(found.features, found.boxes[self.group * count :][:count])


@dataclass(frozen=True)
class _Written(NetworkSignal[list[str]]):
    seen: _Seen
    task: Literal["class", "caption"]

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[list[str]]:
        # Only the best box is often asked for both texts. Keeping every group would take 9 MB for each box.
        seen = self.seen.compute(windows, tools) if self.seen.group else tools.get(self.seen, windows)
        return [tools.model.text.write(each, self.task) for each in seen]
