"""ViCLIP against its description, built from open_clip's blocks. The parity tests compare it with VBench's code."""

import pytest
import torch
import torch.nn.functional as F
from open_clip.transformer import QuickGELU, VisionTransformer

from harness.networks import viclip
from harness.networks.seeded import seeded_state

CPU = torch.device("cpu")
TEXT = {"width": 16, "depth": 1, "heads": 2, "context": 32, "embedding": 8, "repair_text": True}
SMALL = {
    "frames": 3,
    "video": {"patch": 56, "width": 32, "depth": 2, "heads": 2, "embedding": 8},
    "text": TEXT,
}


@pytest.fixture(scope="module")
def state():
    return seeded_state(viclip.layout(SMALL), {"positional_embedding": 5})


def described(state, clips):
    tower = {name.removeprefix("vision_encoder."): each for name, each in state.items() if "vision" in name}
    times, kernel = tower.pop("temporal_positional_embedding"), tower.pop("conv1.weight")
    stock = VisionTransformer(224, 56, 32, 2, 2, 4, output_dim=8, act_layer=QuickGELU).eval()
    stock.load_state_dict(tower | {"conv1.weight": kernel[:, :, 0]})
    patches = F.conv3d(clips.transpose(1, 2), kernel, stride=(1, 56, 56)).flatten(3).permute(0, 3, 2, 1)
    patches = patches + stock.positional_embedding[1:, None] + times
    first = (stock.class_embedding + stock.positional_embedding[0]).expand(len(clips), 1, -1)
    tokens = stock.transformer(stock.ln_pre(torch.cat([first, patches.flatten(1, 2)], dim=1)))
    return stock.ln_post(tokens[:, 0]) @ stock.proj


@torch.inference_mode()
def test_it_equals_its_description_and_sees_the_order_of_frames(state, route):
    clips = torch.randn(2, 3, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    clips[1] = clips[0].flip(0)
    found = viclip.load(dict(state), SMALL, CPU)(clips)
    torch.testing.assert_close(found, described(state, clips), atol=2e-5, rtol=0)
    assert (found[0] - found[1]).abs().max() > 1e-3


def test_the_real_layout_has_the_recorded_counts():
    video = {"patch": 14, "width": 1024, "depth": 24, "heads": 16, "embedding": 768}
    text = TEXT | {"width": 768, "depth": 12, "heads": 12, "embedding": 768}
    shapes = viclip.layout({"frames": 8, "video": video, "text": text}).values()
    assert (len(shapes), sum(torch.Size(each).numel() for each in shapes)) == (447, 427_590_145)


def test_another_number_of_frames_is_refused(state):
    with pytest.raises(ValueError, match="takes 3 frames, not 4"):
        viclip.load(dict(state), SMALL, CPU)(torch.zeros(1, 4, 3, 224, 224))
