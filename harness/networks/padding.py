"""Pad frames to the multiple that a network's strides need, and take the padding off again."""

import torch.nn.functional as F
from torch import Tensor


def pad_to_multiple(frames: Tensor, multiple: int) -> Tensor:
    """Replicate the edges of [B, C, H, W] frames, with the smaller half on the left and on top."""
    rows, columns = (-side % multiple for side in frames.shape[-2:])
    if rows == columns == 0:
        return frames
    return F.pad(frames, (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2), "replicate")


def unpad(tensor: Tensor, height: int, width: int) -> Tensor:
    """A view of the `height` x `width` pixels that `pad_to_multiple` was given."""
    top, left = (tensor.shape[-2] - height) // 2, (tensor.shape[-1] - width) // 2
    return tensor[..., top : top + height, left : left + width]
