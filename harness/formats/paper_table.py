"""Models by metrics, as a paper shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.attest.result import Result
from harness.errors import InputError
from harness.results.aligning import aligned
from harness.results.candidates import optional_cases
from harness.results.contents import Contents
from harness.results.formatting import counted, listed
from harness.results.groups import groups_of
from harness.results.labels import FigureLabel, figure_labels
from harness.results.pairing import Scores, figures_of, leaders
from harness.results.sections import Section, sections_of
from harness.results.standard import notes_on
from harness.results.statistics import Estimate
from harness.results.stillness import frozen_note

TIE_MARK = "†"
_MOST_DIGITS = 12


@dataclass(frozen=True)
class TableStyle:
    digits: int | None = None  # after the point. By default, 4, or 2 for percentages.
    percent: bool = False
    intervals: bool = False

    def __post_init__(self) -> None:
        if not 0 <= (self.digits or 0) <= _MOST_DIGITS:
            raise InputError(f"digits must be from 0 to {_MOST_DIGITS}")

    def written(self, value: float) -> str:
        digits = self.digits if self.digits is not None else 2 if self.percent else 4
        return f"{value * 100 if self.percent else value:z.{digits}f}"


class Entry(NamedTuple):
    """A model's figure in one column."""

    mean: str
    interval: tuple[str, str] | None
    is_best: bool
    is_tied: bool  # It is not the best, but cannot be told apart from it.


class Column(NamedTuple):
    title: str
    higher_is_better: bool
    entries: list[Entry | None]  # by model


class Block(NamedTuple):
    """The figures of one group of cases. Most protocols have one group, without a name."""

    group: str
    columns: list[Column]


class PaperTable(NamedTuple):
    models: list[str]
    blocks: list[Block]
    legend: str  # A reader needs this beside the table.
    notes: list[str]  # These say where the figures come from.


def paper_table(results: Sequence[Result], names: Sequence[str], style: TableStyle) -> PaperTable:
    """The means are each result's own. Only whole results on the same cases can be marked as best or tied."""
    sections = [
        {each.group: each for each in sections_of(result.contents, result.summary)} for result in results
    ]
    rivals = _rivals(results)
    blocks, clusters = [], set[int]()
    for group in dict.fromkeys(group for each in sections for group in each):
        own, columns = [each.get(group) for each in sections], []
        views = {place: each[group] for place, each in rivals.items() if group in each}
        labels = {name: label for each in own if each for name, label in figure_labels(each.contents).items()}
        for name, label in sorted(labels.items(), key=lambda item: not item[1].is_total):
            estimates = [each and _estimate(each, name) for each in own]
            if any(estimates):
                columns.append(_column(name, label, estimates, views, style))
                clusters |= {each.clusters for each in estimates if each and each.interval}
        blocks += [Block(group, columns)] if columns else []
    if not blocks:
        raise InputError("these results hold no score to put in a table")
    models = [
        name
        + " (incomplete)" * (not result.is_whole)
        + " (own cases)" * (result.summary.standard_suite is False)
        for result, name in zip(results, names, strict=True)
    ]
    return PaperTable(models, blocks, _legend(blocks, style), _notes(results, names, bool(rivals), clusters))


def _rivals(results: Sequence[Result]) -> dict[int, dict[str, Contents]]:
    """By position and group, the whole results on one footing. There are none if their cases differ."""
    whole = {place: result.contents for place, result in enumerate(results) if result.is_whole}
    if len(whole) < 2 or len(set(map(_required_cases, whole.values()))) > 1:
        return {}
    metrics = {name: metric for each in whole.values() for name, metric in each.metrics.items()}
    try:
        return dict(zip(whole, map(groups_of, aligned(list(whole.values()), metrics)), strict=True))
    except InputError:
        return {}


def _required_cases(contents: Contents) -> frozenset[str]:
    optional = optional_cases(contents.cases, contents.metrics)
    return frozenset(case.sample_id for case in contents.cases if case.sample_id not in optional)


def _estimate(section: Section, name: str) -> Estimate | None:
    if (total := section.summary.totals.get(name)) and total.value is not None:
        return Estimate(total.value, total.interval, total.clusters)
    if (metric := section.summary.metrics.get(name)) and metric.mean is not None:
        return Estimate(metric.mean, metric.interval, metric.clusters)
    return None


def _column(
    name: str,
    label: FigureLabel,
    estimates: list[Estimate | None],
    views: dict[int, Contents],
    style: TableStyle,
) -> Column:
    means = {place: each.value for place, each in enumerate(estimates) if each and place in views}
    ahead = []
    if len(means) > 1:
        scores = [Scores(views[place], figures_of(views[place])[name]) for place in means]
        ahead = [list(means)[each] for each in leaders(scores, list(means.values()))]
    best = [place for place in ahead if style.written(means[place]) == style.written(means[ahead[0]])]

    def entry(place: int, estimate: Estimate) -> Entry:
        ends = estimate.interval if style.intervals else None
        interval = ends and (style.written(ends[0]), style.written(ends[1]))
        return Entry(
            style.written(estimate.value), interval, place in best, place in ahead and place not in best
        )

    entries = [each and entry(place, each) for place, each in enumerate(estimates)]
    return Column(label.title, label.higher_is_better, entries)


def _legend(blocks: Sequence[Block], style: TableStyle) -> str:
    entries = [each for block in blocks for column in block.columns for each in column.entries if each]
    sentences = {
        "Scores are in percent.": style.percent,
        "Brackets hold 95% intervals.": any(each.interval for each in entries),
        "The best is in bold.": any(each.is_best for each in entries),
        f"{TIE_MARK} is not significantly worse.": any(each.is_tied for each in entries),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _notes(
    results: Sequence[Result], names: Sequence[str], has_rivals: bool, clusters: set[int]
) -> list[str]:
    protocols = dict.fromkeys(
        str(each.id) for result in results for each in result.contents.distinct_protocols
    )
    notes = [
        f"Means on {_range({each.summary.cases for each in results}, 'case')}, under {listed(list(protocols))}."
    ]
    if clusters:
        notes.append(f"Intervals and paired tests are at 95%, and rest on {_range(clusters, 'cluster')}.")
    if len(results) > 1 and not has_rivals:
        notes.append("No best is marked, because these are not several whole results on the same cases.")
    frozen = {name: frozen_note(result.contents) for result, name in zip(results, names, strict=True)}
    notes += [f"{name}: {note}" for name, note in frozen.items() if note]
    return notes + [
        f"{name}: {note}"
        for result, name in zip(results, names, strict=True)
        for note in notes_on(result.contents)
    ]


def _range(counts: set[int], noun: str) -> str:
    return (f"{min(counts)} to " if len(counts) > 1 else "") + counted(max(counts), noun)
