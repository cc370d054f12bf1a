import torch
from transformers import SamVisionConfig
from transformers.models.sam.modeling_sam import SamVisionSdpaAttention

from harness.networks.sam import _attend_by_head


def test_attention_head_by_head_equals_the_librarys():
    torch.manual_seed(0)
    config = SamVisionConfig(hidden_size=48, num_attention_heads=3, image_size=96)
    attention, maps = SamVisionSdpaAttention(config, window_size=0).eval(), torch.randn(2, 6, 6, 48)
    with torch.no_grad():
        attention.rel_pos_h.normal_()
        attention.rel_pos_w.normal_()
        torch.testing.assert_close(_attend_by_head(attention, maps)[0], attention(maps)[0])
