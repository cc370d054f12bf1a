"""A total, even one of other totals, as a sum over the means of metrics."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.protocol.folder import Protocol


class LinearTotal(NamedTuple):
    protocol: Protocol
    coefficients: dict[str, float]  # by metric
    constant: float
    absent: set[str]  # The names in `coefficients` that were not scored under the total's protocols.


def linear_totals(by_metric: Mapping[str, Protocol], protocols: Sequence[Protocol]) -> dict[str, LinearTotal]:
    """Every total that `protocols` define. `by_metric` gives the protocol of each metric that was scored."""
    return {
        name: _linear(name, protocol, by_metric, protocols)
        for protocol in protocols
        for name in protocol.definition.totals
    }


def _linear(
    total: str, protocol: Protocol, by_metric: Mapping[str, Protocol], protocols: Sequence[Protocol]
) -> LinearTotal:
    terms = protocol.definition.totals[total]
    family = [each for each in protocols if each.id in (protocol.id, *protocol.definition.includes)]
    whole_weight = sum(term.weight for term in terms.values())
    coefficients, constant, absent = defaultdict[str, float](float), 0.0, set[str]()
    for name, term in terms.items():
        slope, origin = term.weight / whole_weight / (term.high - term.low), term.low
        owner = next(
            (each for each in family if name in each.metrics or name in each.definition.totals), None
        )
        if owner and name not in owner.metrics:
            part = _linear(name, owner, by_metric, protocols)
        else:
            scored = owner is not None and name in by_metric and by_metric[name].id == owner.id
            part = LinearTotal(protocol, {name: 1.0}, 0.0, set() if scored else {name})
            if owner and not owner.metrics[name].higher_is_better:
                slope, origin = -slope, term.high
        for metric, coefficient in part.coefficients.items():
            coefficients[metric] += slope * coefficient
        constant += slope * (part.constant - origin)
        absent |= part.absent
    return LinearTotal(protocol, dict(coefficients), constant, absent)
