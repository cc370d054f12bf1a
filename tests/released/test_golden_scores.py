"""Every shipped protocol keeps the scores that it had when it was released."""

import json

import pytest

from harness.protocol.shipped import shipped_protocols
from tests.released.golden import SCORES, measure

GOLDEN = json.loads(SCORES.read_text())
# These are about ten times what changes between AVX2 on one thread and older instructions on two.
# Details are stored with six decimals.
ABSOLUTE, RELATIVE = 3e-6, 3e-5
FLOW_PIXELS = 5e-5
MASK_SHARE = 2e-4  # four pixels, which may lie on a mask's threshold


def tolerance(row, name):
    if name.endswith("_fraction"):
        return {"abs": MASK_SHARE}
    if row.startswith("motion_accuracy") and name in ("raw", "pair_values"):
        return {"abs": FLOW_PIXELS}
    return {"abs": ABSOLUTE} | ({} if name.endswith(("raw", "score")) else {"rel": RELATIVE})


def test_every_shipped_protocol_is_recorded():
    assert set(GOLDEN) == {protocol.name for protocol in shipped_protocols()}


@pytest.mark.parametrize("protocol", GOLDEN)
def test_the_scores_are_the_released_ones(protocol, small, tmp_path):
    found = measure(protocol, small(protocol), tmp_path)
    assert found.keys() == GOLDEN[protocol].keys()
    moved = [
        f"{row}: {name} is {found[row].get(name)}, and was {value}"
        for row, numbers in GOLDEN[protocol].items()
        for name, value in numbers.items()
        if found[row].get(name) != pytest.approx(value, **tolerance(row, name))
    ]
    assert not moved, "\n".join(moved)
