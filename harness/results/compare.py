"""Paired differences between two results under the same protocols."""

from collections.abc import Sequence

from harness.errors import InputError, ProtocolMismatchError
from harness.files import Record
from harness.results.contents import Contents, require_same_protocols
from harness.results.statistics import Interval, Observation, estimate
from harness.results.summary import observations, total_as_sum


class Difference(Record, frozen=True):
    """Second minus first, on the cases that both scored."""

    protocol: str
    pairs: int
    unpaired: int
    first: float | None = None
    second: float | None = None
    difference: float | None = None
    interval: Interval | None = None


class Comparison(Record, frozen=True):
    first: str
    second: str
    metrics: dict[str, Difference]
    totals: dict[str, Difference]


_Paired = tuple[list[Observation], list[Observation]]


def compare_contents(first: tuple[str, Contents], second: tuple[str, Contents]) -> Comparison:
    require_same_protocols("compare", [first, second])
    (_, a), (_, b) = first, second
    shared = [metric for metric in a.protocols if metric in b.protocols]
    if not shared:
        lines = [
            f"  {label}: {each.id}"
            for label, contents in (first, second)
            for each in contents.distinct_protocols
        ]
        raise ProtocolMismatchError(
            "\n".join(["cannot compare: the results have no metric in common.", *lines])
        )
    cases = {case.sample_id: case for case in a.cases}
    common = [case for case in b.cases if case.sample_id in cases]
    if not common:
        raise InputError("cannot compare: the results have no sample_id in common")
    for case in common:
        other = cases[case.sample_id]
        if case.conditioning and other.conditioning and case.conditioning != other.conditioning:
            raise InputError(
                f"cannot compare: {case.sample_id} has another source image or other masks in each"
            )
    cases = {case.sample_id: case for case in b.cases} | cases
    paired = {}
    for metric in shared:
        samples = [observations(each.rows_by_metric[metric], a.metric(metric), cases) for each in (a, b)]
        both = {each.case for each in samples[0]} & {each.case for each in samples[1]}
        paired[metric] = (
            [each for each in samples[0] if each.case in both],
            [each for each in samples[1] if each.case in both],
        )
    metrics = {
        metric: _difference(a.protocols[metric].name, [(1, paired[metric])], 0, len(cases))
        for metric in shared
    }
    totals = {}
    for name, (protocol, terms) in a.totals.items():
        if all(a.ids.get(metric) == protocol.id and metric in paired for metric in terms):
            coefficients, constant = total_as_sum(terms)
            weighted = [(coefficients[metric], paired[metric]) for metric in terms]
            totals[name] = _difference(protocol.name, weighted, constant, len(cases))
    return Comparison(a.model.name, b.model.name, metrics, totals)


def _difference(
    protocol: str, terms: Sequence[tuple[float, _Paired]], constant: float, cases: int
) -> Difference:
    pairs = min(len(first) for _, (first, _) in terms)
    if not pairs:
        return Difference(protocol, 0, cases)
    firsts, seconds = ([(coefficient, samples[side]) for coefficient, samples in terms] for side in (0, 1))
    difference, interval = estimate([*seconds, *((-coefficient, sample) for coefficient, sample in firsts)])
    means = (estimate(firsts, constant).value, estimate(seconds, constant).value)
    return Difference(protocol, pairs, cases - pairs, *means, difference, interval)
