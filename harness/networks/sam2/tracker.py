"""Track masks through a stream of frames, as Meta's video predictor does from prompts on frame 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from harness.networks.pillow_resize import pillow_bicubic
from harness.networks.pixels import upload
from harness.networks.sam2.image_encoder import Features, ImageEncoder
from harness.networks.sam2.mask_decoder import MaskDecoder, Prediction
from harness.networks.sam2.memory_attention import MemoryAttention
from harness.networks.sam2.memory_bank import MemoryBank
from harness.networks.sam2.memory_encoder import MemoryEncoder

_BOX_CORNER_LABELS = [2, 3]


class Tracker:
    """The loaded network. It holds nothing about any one video."""

    def __init__(self, model: Any, mean: Sequence[float], std: Sequence[float]) -> None:
        self._model = model
        self._size: int = model.image_size
        self._device: torch.device = model.device
        self._mean = torch.tensor(mean, dtype=torch.float32, device=self._device)
        self._std = torch.tensor(std, dtype=torch.float32, device=self._device)
        self._image_encoder = ImageEncoder(model)
        self._memory_attention = MemoryAttention(model)
        self._mask_decoder, self._memory_encoder = MaskDecoder(model), MemoryEncoder(model)
        del model.image_encoder, model.memory_attention  # replaced above; this frees their weights

    def start(self, prompts: NDArray[np.bool_], frame_count: int) -> "Track":
        """Follow the masks `prompts` [objects, h, w] from the first of a video's `frame_count` frames."""
        if prompts.ndim != 3 or prompts.size == 0 or prompts.dtype != np.bool_:
            raise ValueError(
                f"prompts must be bool [objects, h, w], not {prompts.dtype} {list(prompts.shape)}"
            )
        if frame_count < 1:
            raise ValueError(f"a video needs at least one frame, not {frame_count}")
        return Track(self, prompts, frame_count)

    def segment(
        self,
        image: NDArray[np.uint8],
        box: Sequence[float] | None = None,
        points: Sequence[tuple[float, float, bool]] = (),
    ) -> NDArray[np.bool_]:
        """One mask [H, W], from a box (l, t, r, b) and points (x, y, is_foreground) in pixels."""
        places = [(x, y) for x, y, _ in points]
        labels = [int(is_foreground) for _, _, is_foreground in points]
        if box is not None:
            left, top, right, bottom = box
            places, labels = [(left, top), (right, bottom), *places], _BOX_CORNER_LABELS + labels
        if not places:
            raise ValueError("segmenting needs a box or a point")
        features = self.encode(image)
        height, width = image.shape[:2]
        relative = torch.tensor([places], dtype=torch.float32) / torch.tensor([width, height])
        prompt = {
            "point_coords": (relative * self._size).to(self._device),
            "point_labels": torch.tensor([labels], dtype=torch.int32, device=self._device),
        }
        outputs = self._model._forward_sam_heads(
            features.coarse + self._model.no_mem_embed.view(1, -1, 1, 1),
            point_inputs=prompt,
            high_res_features=[features.fine, features.medium],
            multimask_output=self._model._use_multimask(True, prompt),
        )
        return Prediction.from_heads(outputs).masks(height, width)[0].cpu().numpy()

    def segment_boxes(self, image: NDArray[np.uint8], boxes: Tensor) -> NDArray[np.bool_]:
        """One mask for each box [boxes, 4], as Meta's image predictor gives them."""
        model, (height, width) = self._model, image.shape[:2]
        pixels = self._upload(image)[None].permute(0, 3, 1, 2) / 255
        pixels = F.interpolate(pixels, (self._size, self._size), mode="bilinear", antialias=True)
        features = self._image_encoder((pixels - self._mean[:, None, None]) / self._std[:, None, None])
        corners = (boxes.view(-1, 1, 2, 2) / torch.tensor([width, height]) * self._size).to(self._device)
        labels = torch.tensor([_BOX_CORNER_LABELS], device=self._device)
        logits = []
        for box in corners:
            sparse, dense = model.sam_prompt_encoder(points=(box, labels), boxes=None, masks=None)
            outputs = model.sam_mask_decoder(
                features.coarse + model.no_mem_embed.view(1, -1, 1, 1),
                model.sam_prompt_encoder.get_dense_pe(),
                sparse,
                dense,
                multimask_output=False,
                repeat_image=False,
                high_res_features=[features.fine, features.medium],
            )
            logits.append(outputs[0].float())
        return (F.interpolate(torch.cat(logits), (height, width), mode="bilinear")[:, 0] > 0).cpu().numpy()

    def _upload(self, array: NDArray[Any]) -> Tensor:
        return upload(array.copy(), self._device)  # the copy is writable and contiguous

    def encode(self, frame: NDArray[np.uint8]) -> Features:
        if frame.ndim != 3 or frame.shape[2] != 3 or frame.dtype != np.uint8:
            raise ValueError(f"a frame must be uint8 [H, W, 3], not {frame.dtype} {list(frame.shape)}")
        return self.encode_batch([self._upload(frame)])[0]

    def encode_batch(self, frames: Sequence[Tensor]) -> list[Features]:
        """The features of uint8 RGB frames [H, W, 3] of one size, which are on the network's device."""
        pixels = (pillow_bicubic(frames, (self._size, self._size)) / 255 - self._mean) / self._std
        maps = self._image_encoder(pixels.permute(0, 3, 1, 2))
        return list(map(Features, *(torch.split(each, 1) for each in maps)))

    def _apply_prompts(self, features: Features, prompts: NDArray[np.bool_]) -> Prediction:
        masks = self._upload(prompts)[:, None].float()
        masks = F.interpolate(masks, (self._size, self._size), mode="bilinear", antialias=True) >= 0.5
        coarse = features.coarse.expand(len(masks), -1, -1, -1)
        outputs = self._model._use_mask_as_output(coarse, [features.fine, features.medium], masks.float())
        return Prediction.from_heads(outputs)

    def _propagate(self, features: Features, bank: MemoryBank) -> Prediction:
        return self._mask_decoder(self._memory_attention(features.coarse, bank.memory()), features)

    def _remember(self, coarse: Tensor, prediction: Prediction, prompted: bool, bank: MemoryBank) -> None:
        bank.add(self._memory_encoder(coarse, prediction, prompted), prediction.pointers)


class Track:
    """One video's objects. Its memory use does not grow with the video's length."""

    def __init__(self, tracker: Tracker, prompts: NDArray[np.bool_], frame_count: int) -> None:
        self._tracker = tracker
        self._prompts = prompts
        self._frames_left = frame_count
        self._bank = MemoryBank(tracker._model, frame_count)
        self._prompted = False
        self._predicted: tuple[Tensor, Prediction, bool] | None = None
        self._unremembered: tuple[Tensor, Prediction, bool] | None = None

    def step(self, frame: NDArray[np.uint8], features: Features | None = None) -> Tensor:
        """The objects' masks, bool [objects, H, W], in the video's next frame, uint8 RGB [H, W, 3]."""
        masks = self.predict(features or self._tracker.encode(frame), *frame.shape[:2])
        self.advance()
        return masks

    def predict(self, features: Features, height: int, width: int) -> Tensor:
        """The masks in the next frame. Until `advance`, this can be repeated, as after running out of memory."""
        if not self._frames_left:
            raise ValueError("the video has more frames than the track was started with")
        if self._unremembered:  # A frame is encoded only now, so that the last one never is.
            self._tracker._remember(*self._unremembered, self._bank)
            self._unremembered = None
        if self._prompted:
            prediction = self._tracker._propagate(features, self._bank)
        else:
            prediction = self._tracker._apply_prompts(features, self._prompts)
        self._predicted = features.coarse, prediction, not self._prompted
        return prediction.masks(height, width)

    def advance(self) -> None:
        """Accept the last prediction, and go on to the next frame."""
        self._unremembered, self._prompted = self._predicted, True
        self._frames_left -= 1
