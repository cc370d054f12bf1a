"""Score inside someone else's program, such as a training loop, without either changing the other."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from harness.errors import InputError
from harness.runner.environment import parse_device, resolve_devices
from harness.runner.gpu_health import explaining_failure, require_usable


def one_device(choice: str) -> str:
    """Where the choice leaves it open, this is the GPU that the program has made current."""
    named, devices = parse_device(choice), resolve_devices(choice)
    if named and len(named) > 1:
        raise InputError(f"a Scorer works on one device, not {choice}; make one in each process")
    device = devices[0]
    if len(devices) > 1:
        import torch

        with explaining_failure(device):
            device = f"cuda:{torch.cuda.current_device()}"
    require_usable(device)
    return device


@contextmanager
def as_guest(device: str) -> Iterator[None]:
    """Inside, torch has its defaults. Afterwards the program has its settings and random state back."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):  # a metric without a network does not import it
            stack.enter_context(
                torch.random.fork_rng([] if device == "cpu" else [torch.device(device).index])
            )
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float32)
            if torch.get_default_device().type != "cpu":  # this context slows every operator
                stack.enter_context(torch.device("cpu"))
            for kind in {"cpu", torch.device(device).type}:
                stack.enter_context(torch.autocast(kind, enabled=False))
        yield
