"""A decision that counts the flow values above a threshold, and how far another machine may move it."""

from collections.abc import Sequence

# Two machines agree on a flow value within the larger of these. They change no score.
_RELATIVE_MARGIN = 0.01
_MARGIN_PIXELS = 0.02


def margin(value: float) -> float:
    return max(_RELATIVE_MARGIN * abs(value), _MARGIN_PIXELS)


def possible_decisions(
    values: Sequence[float], threshold: float, required: int, pairs: int, slack: float
) -> set[bool]:
    """Whether `required` of all `pairs` can exceed the threshold, if each known value may be `slack` off."""
    fewest = sum(value > threshold + slack for value in values)
    most = sum(value > threshold - slack for value in values) + pairs - len(values)
    return {fewest >= required, most >= required}


def settled(values: Sequence[float], threshold: float, required: int, pairs: int) -> bool:
    """Whether the first `values` of all `pairs` decide, even if those near the threshold fell the other way."""
    decisions = possible_decisions(values, threshold, required, pairs, margin(threshold))
    return len(decisions) == 1 or len(values) == pairs
