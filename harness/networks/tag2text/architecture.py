"""What a protocol says of Tag2Text's sizes and of its search for a caption."""

from harness.files import Record
from harness.networks.layers.bert import Sizes
from harness.networks.tag2text.beam_search import Search


class SwinSizes(Record, frozen=True):
    """These are the arguments of timm's `SwinTransformer`."""

    img_size: int
    patch_size: int
    window_size: int
    embed_dim: int
    depths: list[int]
    num_heads: list[int]


class Text(Record, frozen=True):
    """The sizes that the tags' encoder and the caption's decoder have in common."""

    layers: int
    width: int
    heads: int
    eps: float
    positions: int
    pieces: int  # The vocabulary has this many. The decoder's start token and then the encoder's follow them.


class Tagging(Record, frozen=True):
    tags: int
    layers: int
    heads: int
    threshold: float
    dropped: list[int]
    separator: str
    tokens: int  # The tags' text is cut or padded to this length.


class Architecture(Record, frozen=True):
    mean: list[float]
    std: list[float]
    swin: SwinSizes
    text: Text
    tagging: Tagging
    prompt: str
    search: Search

    @property
    def decoder(self) -> Sizes:
        text = self.text
        return Sizes(text.layers, text.width, text.heads, text.eps, context_width=text.width)

    @property
    def encoder(self) -> Sizes:
        return self.decoder._replace(context_width=self.swin.embed_dim << (len(self.swin.depths) - 1))

    @property
    def tagger(self) -> Sizes:
        return self.encoder._replace(
            layers=self.tagging.layers, heads=self.tagging.heads, self_attention=False
        )
