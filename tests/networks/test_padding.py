import pytest
import torch

from harness.networks.padding import pad_to_multiple, unpad


def test_edges_are_replicated_with_the_smaller_half_first():
    frames = torch.arange(5.0).expand(1, 1, 8, 5)
    assert pad_to_multiple(frames, 8)[0, 0, 0].tolist() == [0, 0, 1, 2, 3, 4, 4, 4]
    assert pad_to_multiple(frames.mT, 8)[0, 0, :, 0].tolist() == [0, 0, 1, 2, 3, 4, 4, 4]


@pytest.mark.parametrize(("height", "width"), [(16, 32), (1, 17), (29, 30)])
def test_unpad_undoes_padding(height, width):
    frames = torch.rand(2, 3, height, width)
    padded = pad_to_multiple(frames, 16)
    assert padded.shape[2:] == (-(-height // 16) * 16, -(-width // 16) * 16)
    assert torch.equal(unpad(padded, height, width), frames)
