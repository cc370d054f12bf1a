"""VFIMamba from stock torch operators, step by step as its authors define it.

Their code is not a package, and its scan needs a CUDA extension. Here the scan is the plain recurrence.
"""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor


def _resize(images: Tensor, factor: float) -> Tensor:
    return images if factor == 1 else F.interpolate(images, scale_factor=factor, mode="bilinear")


def _warp(images: Tensor, flow: Tensor) -> Tensor:
    height, width = images.shape[2:]
    x = torch.linspace(-1, 1, width, device=flow.device) + flow[:, 0] / ((width - 1) / 2)
    y = torch.linspace(-1, 1, height, device=flow.device)[:, None] + flow[:, 1] / ((height - 1) / 2)
    return F.grid_sample(images, torch.stack([x, y], dim=3), padding_mode="border", align_corners=True)


def _warp_pair(both: Tensor, flows: Tensor) -> list[Tensor]:
    return [_warp(*each) for each in zip(both.chunk(2), flows.chunk(2, dim=1), strict=True)]


def recurrence(values: Tensor, steps: Tensor, entries: Tensor, readouts: Tensor, rates: Tensor) -> Tensor:
    """Each sequence has its steps first. The rates are [..., channels, state size]."""
    state, outputs = torch.zeros_like(rates), []
    for value, step, entry, readout in zip(values, steps, entries, readouts, strict=True):
        state = (step[..., None] * rates).exp() * state + (step * value)[..., None] * entry[..., None, :]
        outputs.append((state @ readout[..., None])[..., 0])
    return torch.stack(outputs)


class VfiMamba:
    def __init__(self, path: Path, depths: Sequence[int], device: torch.device) -> None:
        state = torch.load(path, map_location=device, weights_only=True)
        self.state: dict[str, Tensor] = {name.removeprefix("module."): each for name, each in state.items()}
        self.depths = depths

    @torch.no_grad()
    def __call__(self, first: Tensor, second: Tensor) -> Tensor:
        """The midpoint of two padded [1, 3, H, W] frames, with the turned pair in the same batch."""
        upright, turned = self.forward(torch.cat([first, first.flip(2, 3), second, second.flip(2, 3)])).chunk(
            2
        )
        return (upright + turned.flip(2, 3)) / 2

    def forward(self, frames: Tensor) -> Tensor:
        """`frames` holds all first frames, and then all second ones."""
        levels, pair = self.features(frames), frames.chunk(2)
        time = torch.full_like(pair[0][:, :1], 0.5)
        flows, mask = self.head("block.0", levels[4], [_resize(torch.cat([*pair, time], 1), 1 / 4)], 4)
        for name, shrink in (("block.1", 2), ("local_block.0", 2), ("local_block.1", 1)):
            seen = [*pair, *_warp_pair(frames, flows), mask, *[time] * (name == "block.1")]
            seen = [_resize(torch.cat(seen, 1), 1 / shrink), _resize(flows, 1 / shrink) / shrink]
            step = (
                self.head(name, levels[3], seen, 2)
                if name == "block.1"
                else self.local(name, seen, 2 * shrink)
            )
            flows, mask = flows + step[0], mask + step[1]
        warped = _warp_pair(frames, flows)
        correction = self.unet(torch.cat([*pair, *warped, mask, flows], 1), levels, flows)
        return (warped[0] * mask.sigmoid() + warped[1] * (1 - mask.sigmoid()) + 2 * correction - 1).clamp(
            0, 1
        )

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.state[f"{name}.weight"], self.state[f"{name}.bias"]

    def conv(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        weight, bias = self.pair(name)
        return F.conv2d(x, weight, bias, stride, weight.shape[2] // 2, groups=x.shape[1] // weight.shape[1])

    def conv_prelu(self, name: str, x: Tensor, stride: int = 1, number: int = 0) -> Tensor:
        return F.prelu(self.conv(f"{name}.{number}", x, stride), self.state[f"{name}.{number + 1}.weight"])

    def norm(self, name: str, x: Tensor) -> Tensor:
        return F.layer_norm(x.movedim(1, 3), x.shape[1:2], *self.pair(name)).movedim(3, 1).contiguous()

    def features(self, x: Tensor) -> list[Tensor]:
        levels = []
        for level, depth in enumerate(self.depths):
            embed, block = f"feature_bone.patch_embed{level}", f"feature_bone.block{level}"
            if level > 2:
                x = self.conv(f"{embed}.proj", self.norm(f"{embed}.norm", x), 2)
            elif level:
                x = self.conv_prelu(embed, x, 2)
            for index in range(depth):
                if level > 2:
                    x = self.unit(f"{block}.blocks.{index}", x)
                else:
                    x = self.conv_prelu(f"{block}.conv", x, number=2 * index)
            levels.append(x)
        return levels

    def unit(self, name: str, x: Tensor) -> Tensor:
        mixed = self.mixer(f"{name}.self_attention", self.norm(f"{name}.ln_1", x))
        x = x * self.state[f"{name}.skip_scale"][:, None, None] + mixed
        at = f"{name}.conv_blk.cab"
        branch = self.conv(f"{at}.2", F.gelu(self.conv(f"{at}.0", self.norm(f"{name}.ln_2", x))))
        gate = self.conv(f"{at}.3.attention.1", branch.mean((2, 3), keepdim=True)).relu()
        gate = self.conv(f"{at}.3.attention.3", gate).sigmoid()
        return x * self.state[f"{name}.skip_scale2"][:, None, None] + branch * gate

    def mixer(self, name: str, x: Tensor) -> Tensor:
        def get(part: str) -> Tensor:
            return self.state[f"{name}.{part}"]

        height, width = x.shape[2:]
        u, z = F.linear(x.movedim(1, 3), get("in_proj.weight")).chunk(2, dim=3)
        u = torch.stack(F.silu(self.conv(f"{name}.conv2d", u.movedim(3, 1).contiguous())).chunk(2))
        rows, columns = (u.permute(*axes, 0, 1, 2).flatten(0, 2) for axes in ((3, 4), (4, 3)))
        values = torch.stack(
            [rows, columns, rows.flip(0), columns.flip(0)], dim=2
        )  # [steps, pairs, 4, channels]
        selected = torch.einsum("lbkd,kcd->lbkc", values, get("x_proj_weight"))
        steps = torch.einsum("lbkr,kdr->lbkd", selected[..., :-32], get("dt_projs_weight")) + get(
            "dt_projs_bias"
        )
        rates = -get("A_logs").exp().view(4, -1, 16)
        outputs = recurrence(values, F.softplus(steps), selected[..., -32:-16], selected[..., -16:], rates)
        y = (outputs + get("Ds").view(4, -1) * values).unbind(2)
        across = (y[1] + y[3].flip(0)).unflatten(0, (2, width, height)).transpose(1, 2).flatten(0, 2)
        summed = (y[0] + y[2].flip(0) + across).unflatten(0, (height, width, 2)).permute(2, 3, 4, 0, 1)
        gated = self.norm(f"{name}.out_norm", summed.flatten(0, 1)).movedim(1, 3) * F.silu(z)
        return F.linear(gated, get("out_proj.weight")).movedim(3, 1)

    def head(self, name: str, features: Tensor, seen: list[Tensor], factor: int) -> tuple[Tensor, Tensor]:
        x = torch.cat([F.pixel_shuffle(F.pixel_shuffle(torch.cat(features.chunk(2), 1), 2), 2), *seen], 1)
        for index in range(3):
            x = self.conv_prelu(f"{name}.conv.{index}", x)
        x = _resize(x, factor)
        return x[:, :4] * factor, x[:, 4:]

    def local(self, name: str, seen: list[Tensor], factor: int) -> tuple[Tensor, Tensor]:
        x = entered = self.conv_prelu(
            f"{name}.conv0.1", self.conv_prelu(f"{name}.conv0.0", torch.cat(seen, 1), 2), 2
        )
        for index in range(8):
            x = self.conv_prelu(f"{name}.convblock.{index}", x)
        x = _resize(F.conv_transpose2d(x + entered, *self.pair(f"{name}.lastconv"), 2, 1), factor)
        return x[:, :4] * factor, x[:, 4:]

    def unet(self, x: Tensor, levels: list[Tensor], flows: Tensor) -> Tensor:
        outputs = []
        for index in range(4):
            x = self.conv_prelu(
                f"unet.down{index}.conv1", torch.cat([x, *_warp_pair(levels[index], flows)], 1), 2
            )
            x = self.conv_prelu(f"unet.down{index}.conv2", x)
            outputs.append(x)
            flows = _resize(flows, 0.5) * 0.5
        for index, skip in enumerate([_warp_pair(levels[4], flows), outputs[2:3], outputs[1:2], outputs[:1]]):
            x = F.conv_transpose2d(torch.cat([x, *skip], 1), *self.pair(f"unet.up{index}.0"), 2, 1)
            x = F.prelu(x, self.state[f"unet.up{index}.1.weight"])
        return self.conv("unet.conv", x).sigmoid()
