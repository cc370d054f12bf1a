"""Paired differences between two results under the same protocols."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from harness.errors import InputError, ProtocolMismatchError
from harness.files import Record
from harness.protocol.definition import Metric
from harness.results.contents import Contents, require_same_protocols
from harness.results.footage import unlike_footage
from harness.results.formatting import some
from harness.results.groups import groups_of, label
from harness.results.pairing import Figure, Scores, figures_of, paired_test
from harness.results.rows import CaseRecord
from harness.results.statistics import Interval
from harness.results.terms import Rulebook, conflicts, pooled

Side = Literal["first", "second"]
_SIDES: tuple[Side, Side] = ("first", "second")


class Difference(Record, frozen=True):
    """Second minus first, on the cases that both scored."""

    protocol: str
    pairs: int
    unpaired: int
    first: float | None = None
    second: float | None = None
    difference: float | None = None
    interval: Interval | None = None
    clusters: int = 0
    better: Side | None = None  # None if they cannot be told apart


class Comparison(Record, frozen=True):
    first: str
    second: str
    metrics: dict[str, Difference]
    totals: dict[str, Difference]
    notes: list[str]


def compare_contents(first: tuple[str, Contents], second: tuple[str, Contents]) -> Comparison:
    """Each result comes with the label that messages give it."""
    require_same_protocols("compare", [first, second])
    (_, a), (_, b) = first, second
    shared = {metric: a.metric(metric) for metric in a.protocols if metric in b.protocols}
    if not shared:
        lines = [
            f"  {label}: {each.id}" for label, side in (first, second) for each in side.distinct_protocols
        ]
        raise ProtocolMismatchError(
            "\n".join(["cannot compare: the results have no metric in common.", *lines])
        )
    cases = _cases_together(a, b, shared)
    views = [side.narrowed(shared, cases, [*a.including, *b.including]) for side in (a, b)]
    metrics, totals = dict[str, Difference](), dict[str, Difference]()
    ours, theirs = map(groups_of, views)
    for group in sorted(ours.keys() & theirs.keys()):
        pair = [ours[group], theirs[group]]
        count, of_theirs = len({case.sample_id for each in pair for case in each.cases}), figures_of(pair[1])
        for name, figure in figures_of(pair[0]).items():
            if name in of_theirs:
                key = label(group, name) if len(ours | theirs) > 1 else name
                (metrics if name in shared else totals)[key] = _difference(name, figure, pair, count)
    names = (a.model.name, b.model.name) if a.model.name != b.model.name else (first[0], second[0])
    notes = unlike_footage(dict(zip(names, views, strict=True)))
    for name, side in sorted(zip(names, (a, b), strict=True), key=lambda pair: pair[0]):
        if alone := [metric for metric in side.protocols if metric not in shared]:
            notes.append(f"Not compared, since only {name} has them: {', '.join(alone)}.")
    return Comparison(a.model.name, b.model.name, metrics, totals, notes)


def _cases_together(a: Contents, b: Contents, metrics: Mapping[str, Metric]) -> list[CaseRecord]:
    """The cases of either result, with what both say of them. They must not contradict each other."""
    records = defaultdict(list)
    for case in (*a.cases, *b.cases):
        records[case.sample_id].append(case)
    if len(records) == len(a.cases) + len(b.cases):
        raise InputError("cannot compare: the results have no sample_id in common")
    rulebook, conflicting = Rulebook(metrics), defaultdict(list)
    for sample_id, pair in sorted(records.items()):
        for term in conflicts(rulebook.terms(pair[0]), rulebook.terms(pair[-1])):
            conflicting[term].append(sample_id)
    if conflicting:
        causes = "; ".join(f"the {term} differs in {some(ids)}" for term, ids in conflicting.items())
        raise InputError(f"cannot compare results of different cases: {causes}")
    return [pooled(pair) for _, pair in sorted(records.items())]


def _difference(name: str, figure: Figure, views: list[Contents], cases: int) -> Difference:
    protocol = views[0].protocol_of(name).name
    paired = paired_test(*(Scores(view, figure) for view in views))
    if paired is None:
        return Difference(protocol, 0, cases)
    better = None if paired.winner is None else _SIDES[paired.winner]
    return Difference(
        protocol, paired.pairs, cases - paired.pairs, paired.first, paired.second, *paired.difference, better
    )
