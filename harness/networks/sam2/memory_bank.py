"""What SAM 2 can still attend to: the prompted frame and the latest few."""

from collections import deque
from typing import Any

import torch
from torch import Tensor

from harness.networks.sam2.memory_attention import grid_encoding
from harness.networks.sam2.recall import Memory


class MemoryBank:
    def __init__(self, model: Any, frame_count: int) -> None:
        self._model = model
        self._places = grid_encoding(
            model.memory_encoder.position_encoding, model.sam_image_embedding_size, model.device
        )
        self._pointer_reach = min(frame_count, model.max_obj_ptrs_in_encoder) - 1
        self._prompted: tuple[Tensor, Tensor] | None = None
        self._count = 0
        # Newest first.
        self._maps: deque[Tensor] = deque(maxlen=model.num_maskmem - 1)
        self._pointers: deque[Tensor] = deque(maxlen=self._pointer_reach)

    def add(self, features: Tensor, pointer: Tensor) -> None:
        """Remember the next frame: features [objects, 64, side, side] and pointers [objects, 256]."""
        # Meta's predictor stores bfloat16 at every precision, and that rounding reaches the masks.
        tokens = features.flatten(2).mT.to(torch.bfloat16)
        if self._prompted is None:
            self._prompted = tokens, pointer
        else:
            self._maps.appendleft(tokens)
            self._pointers.appendleft(pointer)
        self._count += 1

    def memory(self) -> Memory:
        """The memory of the frame after the last one added."""
        from sam2.modeling.sam2_utils import get_1d_sine_pe

        assert self._prompted is not None
        model = self._model
        maps = [*self._maps, self._prompted[0]]
        ages = model.maskmem_tpos_enc[:, 0]  # the last belongs to the prompted frame
        map_encodings = self._places + torch.cat([ages[: len(self._maps)], ages[-1:]])

        pointers = torch.stack([self._prompted[1], *self._pointers], dim=1)
        distances = torch.arange(pointers.shape[1], device=pointers.device)
        distances[:1].fill_(self._count)
        times = model.obj_ptr_tpos_proj(get_1d_sine_pe(distances / self._pointer_reach, model.hidden_dim))
        # A pointer is cut into tokens as wide as the maps'.
        pointer_encodings = times.repeat_interleave(model.hidden_dim // model.mem_dim, dim=0)
        pointer_tokens = pointers.view(len(pointers), -1, model.mem_dim)

        content = torch.cat([*(tokens.float() for tokens in maps), pointer_tokens.float()], dim=1)
        encodings = torch.cat([map_encodings.flatten(0, 1), pointer_encodings.float()])
        return Memory(content, content + encodings, pointer_tokens.shape[1])
