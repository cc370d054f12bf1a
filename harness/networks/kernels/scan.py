"""Mamba's selective scan in plain torch.

Each channel has a small state. At each step it decays, takes in the channel's value, and is read out:

    state = exp(step * rate) * state + step * value * entry        output = state . readout

All steps' states would take gigabytes, so only those of one chunk of steps exist at a time.
"""

import math

import torch
from torch import Tensor

# A CPU's chunk stays in its cache. A GPU's is long, so that it launches few operators.
_CPU_CHUNK_VALUES, _GPU_CHUNK_VALUES = 1 << 20, 1 << 27


class SelectiveScan:
    """Follows several sequences through their chunks in order. `rates` are [sequences, state size, channels].

    scan = SelectiveScan(rates)
    outputs = [scan(*chunk) for chunk in zip(*(each.split(scan.chunk, dim=1) for each in inputs))]
    """

    def __init__(self, rates: Tensor) -> None:
        self._rates = rates[:, None] / math.log(2)  # Powers of two take half the time that powers of e do.
        self._state = torch.zeros_like(rates)
        self._accumulate = _step_by_step if rates.is_cpu else _by_halves
        self.chunk = max(1, (_CPU_CHUNK_VALUES if rates.is_cpu else _GPU_CHUNK_VALUES) // rates.numel())

    def __call__(self, values: Tensor, steps: Tensor, entries: Tensor, readouts: Tensor) -> Tensor:
        """The first two and the result are [sequences, chunk, channels]; the others end in the state's size."""
        decays = (steps[:, :, None] * self._rates).exp2_()
        states = (steps * values)[:, :, None] * entries[..., None]
        states[:, 0].addcmul_(decays[:, 0], self._state)
        self._accumulate(decays, states)
        self._state.copy_(states[:, -1])
        return (readouts[:, :, None] @ states).squeeze(2)


def _step_by_step(decays: Tensor, states: Tensor) -> None:
    """Add to each step's state, in place, what remains of the one before."""
    each = states.unbind(1)
    for decay, before, state in zip(decays.unbind(1)[1:], each, each[1:], strict=False):
        state.addcmul_(decay, before)


def _by_halves(decays: Tensor, states: Tensor) -> None:
    """The same sums in a logarithmic number of operators: pairs of steps merge into a sequence of half the length."""
    odd_decays, odd_states = decays[:, 1::2], states[:, 1::2]
    odd_states.addcmul_(odd_decays, states[:, :-1:2])
    if (length := states.shape[1]) > 3:
        _by_halves(odd_decays.mul_(decays[:, :-1:2]), odd_states)
    if length > 2:
        states[:, 2::2].addcmul_(decays[:, 2::2], states[:, 1:-1:2])
