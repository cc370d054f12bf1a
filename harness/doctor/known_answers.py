"""A question with a known answer for each network. The bounds admit any sound one, and no untrained one."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

import torch

from harness.doctor import answers
from harness.networks.loaded import Network

Verdict = tuple[bool, str]  # whether the answer is right, and what it was
Check = Callable[[Any, torch.device], Verdict]


def known_answer(name: str, network: Network) -> Verdict | None:
    """The verdict on the network, or None if there is no question for it."""
    for module in pkgutil.iter_modules(answers.__path__, f"{answers.__name__}."):
        check: Check | None = importlib.import_module(module.name).CHECKS.get(name)
        if check:
            with network.active() as model:
                return check(model, network.device)
    return None
