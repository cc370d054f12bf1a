"""Which module a protocol means by a network's name."""

import importlib
import importlib.util
from typing import Any

from harness.errors import InputError
from harness.providers import Offer, find_offer


def network_offer(name: str) -> Offer | None:
    """The package's entry point for this network. It is None for the harness's own, which none can replace."""
    if importlib.util.find_spec(f"harness.networks.{name}"):
        return None
    if offer := find_offer("networks", name):
        return offer
    raise InputError(
        f"neither this version of the harness nor an installed package has a network called {name}"
    )


def network_module(name: str) -> Any:
    """The module with this network's `load`."""
    offer = network_offer(name)
    return offer.load() if offer else importlib.import_module(f"harness.networks.{name}")
