"""Loading for a file whose original ignores the tensors that its network has no place for."""

import re

from harness.networks.checkpoint import Layout, State

_NUMBER = re.compile(r"\d+")


def without_strays(state: State, layout: Layout) -> State:
    """A tensor whose name differs from a known one only in its numbers stays, so a deeper network is still refused."""
    known = {_NUMBER.sub("0", name) for name in layout}
    return {name: tensor for name, tensor in state.items() if _NUMBER.sub("0", name) in known}
