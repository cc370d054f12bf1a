"""Tag2Text's image encoder, which is built from timm's."""

import msgspec
import torch

from benchmarks.seeding.recognition import SMALL
from harness.networks.seeded import seeded_state
from harness.networks.tag2text.architecture import Architecture
from harness.networks.tag2text.tagging import ImageEncoder, tagging_layout
from harness.protocol.shipped import load_protocol


def test_the_installed_timm_loads_a_file_of_the_layout():
    pinned = load_protocol("vbench_v1").definition.weights["captioner"].architecture
    sizes = msgspec.convert(pinned | SMALL["tag2text"], Architecture)
    encoder = ImageEncoder(seeded_state(tagging_layout(sizes)), sizes.swin, torch.device("cpu"))
    with torch.inference_mode():
        tokens = encoder(torch.ones(1, 3, 384, 384))
    assert tokens.shape == (1, 1 + 12 * 12, 16)
    assert tokens.isfinite().all()
