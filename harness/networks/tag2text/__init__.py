"""Tag2Text: it finds a picture's tags, and writes a caption from them."""

from collections.abc import Mapping
from typing import Any

import msgspec
import torch

from harness.inputs.frames import Pixels
from harness.networks.checkpoint import Layout, State
from harness.networks.loading.strays import without_strays
from harness.networks.loading.strict import checked_state, require_finite_tensors
from harness.networks.pixels import normalised
from harness.networks.tag2text.architecture import Architecture
from harness.networks.tag2text.tagging import ImageEncoder, Tagger, tagging_layout
from harness.networks.tag2text.writing import Writer, writing_layout


class Captioner:
    def __init__(
        self,
        state: State,
        architecture: Mapping[str, Any],
        device: torch.device,
        vocabulary: bytes,
        tags: bytes,
    ) -> None:
        self._architecture, self._device = architecture, device
        typed = msgspec.convert(architecture, Architecture)
        self.side = typed.swin.img_size
        self._image_encoder = ImageEncoder(state, typed.swin, device)
        self._tagger = Tagger(state, typed, tags)
        self._writer = Writer(state, typed, vocabulary)

    def look(self, pictures: Pixels) -> tuple[torch.Tensor, torch.Tensor]:
        """The tokens and the tags' logits for [batch, side, side, 3] levels."""
        pixels = normalised(pictures, self._architecture, self._device)
        # One picture fills a CPU's products, and a batch would only spill out of its cache.
        images = [
            self._image_encoder(some) for some in (torch.split(pixels, 1) if pixels.is_cpu else [pixels])
        ]
        return torch.cat(images), torch.cat([self._tagger.logits(some) for some in images])

    def describe(self, pictures: Pixels) -> list[tuple[list[str], str]]:
        """Each picture's tags and caption."""
        images, logits = self.look(pictures)
        tags = self._tagger.tags(logits)
        return list(zip(tags, self._writer.captions(images, tags), strict=True))


def layout(architecture: Mapping[str, Any]) -> Layout:
    typed = msgspec.convert(architecture, Architecture)
    return tagging_layout(typed) | writing_layout(typed)


def load(
    state: State, architecture: Mapping[str, Any], device: torch.device, vocabulary: bytes, tags: bytes
) -> Captioner:
    """The file also holds masks and tables of indices, which follow from the architecture."""
    shapes = layout(architecture)
    weights = checked_state(without_strays(state, shapes), shapes, device)
    require_finite_tensors(weights)
    return Captioner(weights, architecture, device, vocabulary, tags)
