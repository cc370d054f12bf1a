"""Paired differences between results under the same protocols."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from harness.errors import ProtocolMismatchError
from harness.files import Record
from harness.results.aligning import aligned
from harness.results.contents import Contents, require_same_protocols
from harness.results.footage import unlike_footage
from harness.results.formatting import counted, listed
from harness.results.groups import groups_of, label
from harness.results.labels import FigureLabel, figure_labels
from harness.results.pairing import Scores, common_cases, figures_of, leaders, paired_test
from harness.results.statistics import Interval, estimate_of
from harness.results.stillness import frozen_note
from harness.results.verdict import verdict_on

Side = Literal["first", "second"]
_SIDES: tuple[Side, Side] = ("first", "second")


class Difference(Record, frozen=True):
    """Second minus first, on the cases that all the results scored."""

    protocol: str
    pairs: int
    unpaired: int
    first: float | None = None
    second: float | None = None
    difference: float | None = None
    interval: Interval | None = None
    clusters: int = 0
    better: Side | None = None  # None if they cannot be told apart


class Standing(Record, frozen=True):
    """One metric or total of every result, on the cases that all scored. Without such a case, the lists are empty."""

    title: str
    higher_is_better: bool
    means: list[float]
    intervals: list[Interval | None]
    leaders: list[int]  # The position of the best result, then those that cannot be told apart from it.
    against_first: list[Difference]  # for each result after the first


class Comparison(Record, frozen=True):
    """`metrics` and `totals` compare two results: `first`, and `second`, which is the last one given."""

    first: str
    second: str
    metrics: dict[str, Difference]
    totals: dict[str, Difference]
    notes: list[str]
    models: list[str]
    standings: dict[str, Standing]  # Totals come first.
    verdict: list[str]  # in sentences


class Compared(NamedTuple):
    """A metric or total, and the results as they are compared on it."""

    name: str
    group: str
    label: FigureLabel
    views: list[Contents]

    @property
    def key(self) -> str:
        return label(self.group, self.name)

    @property
    def title(self) -> str:
        return f"{self.label.title} ({self.group})" if self.group else self.label.title


def on_one_footing(parties: Sequence[tuple[str, Contents]]) -> list[Contents]:
    """The results with the metrics that all have. Each comes with the label that messages give it."""
    require_same_protocols("compare", parties)
    results = [contents for _, contents in parties]
    shared = {name: each for name, each in results[0].metrics.items() if all(name in r.ids for r in results)}
    if not shared:
        lines = [f"  {name}: {each.id}" for name, side in parties for each in side.distinct_protocols]
        raise ProtocolMismatchError(
            "\n".join(["cannot compare: the results have no metric in common.", *lines])
        )
    return aligned(results, shared)


def compared_figures(views: Sequence[Contents]) -> Iterator[Compared]:
    """In the order of reading, and group by group where a protocol forbids pooling."""
    grouped = [groups_of(each) for each in views]
    for group in (group for group in grouped[0] if all(group in each for each in grouped)):
        own = [each[group] for each in grouped]
        figures = [figures_of(each) for each in own]
        for name, described in figure_labels(own[0]).items():
            if all(name in each for each in figures):
                yield Compared(name, group if len(set().union(*grouped)) > 1 else "", described, own)


def compare_contents(results: Sequence[Contents], views: Sequence[Contents]) -> Comparison:
    """`views` are the `results` on one footing. Their models' names must differ."""
    models, figures = [each.model.name for each in results], list(compared_figures(views))
    standings = {each.key: _standing(each) for each in figures}
    last = {each.key: standings[each.key].against_first[-1] for each in figures}
    totals = {each.key: last[each.key] for each in figures if each.label.is_total}
    return Comparison(
        first=models[0],
        second=models[-1],
        metrics={key: each for key, each in last.items() if key not in totals},
        totals=totals,
        notes=_notes(results, views),
        models=models,
        standings=standings,
        verdict=verdict_on(
            models, [(each.title, each.leaders, last[key].clusters) for key, each in standings.items()]
        ),
    )


def _standing(compared: Compared) -> Standing:
    views, figure = compared.views, figures_of(compared.views[0])[compared.name]
    protocol, scores = views[0].protocol_of(compared.name).name, [Scores(each, figure) for each in views]
    cases, count = common_cases(scores), len({case.sample_id for each in views for case in each.cases})
    differences = []
    for other in scores[1:]:
        if cases and (paired := paired_test(scores[0], other, cases)):
            better = None if paired.winner is None else _SIDES[paired.winner]
            gap, pairs = paired.difference, (paired.pairs, count - paired.pairs)
            means = (paired.first, paired.second)
            differences.append(
                Difference(protocol, *pairs, *means, gap.value, gap.interval, gap.clusters, better)
            )
        else:
            differences.append(Difference(protocol, 0, count))
    estimates = [estimate_of(each.on(cases)) for each in scores] if cases else []
    values = [each.value for each in estimates]
    return Standing(
        compared.title,
        figure.higher_is_better,
        values,
        [each.interval for each in estimates],
        leaders(scores, values, cases) if cases else [],
        differences,
    )


def _notes(results: Sequence[Contents], views: Sequence[Contents]) -> list[str]:
    notes = unlike_footage({each.model.name: each for each in views})
    for whole, view in sorted(zip(results, views, strict=True), key=lambda pair: pair[0].model.name):
        name = whole.model.name
        if alone := [metric for metric in whole.protocols if metric not in view.protocols]:
            who = f"only {name} has" if len(results) == 2 else f"only some results, such as {name}, have"
            notes.append(f"Not compared, since {who} them: {listed(alone)}.")
        if lost := len({row.sample_id for row in view.rows if row.status in ("error", "missing")}):
            notes.append(
                f"{name} has {counted(lost, 'failed or missing video')}. Where a case has no score, it is left out of "
                "every result, which favours the one that lost it."
            )
        if frozen := frozen_note(view):
            notes.append(f"{name}: {frozen}")
    return notes
