"""The board's tables, from verified rows only."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from harness.board.admission import Admission, Assurance, Candidate, IgnoredAudit, Unranked
from harness.board.ranking import rank_ranges
from harness.files import Record
from harness.protocol.definition import ProtocolId
from harness.protocol.shipped import Standing, standing
from harness.results.contents import Contents
from harness.results.footage import unlike_footage
from harness.results.formatting import some
from harness.results.manifest import Aggregate
from harness.results.pairing import Figure, Scores, figures_of
from harness.results.statistics import Interval
from harness.results.summary import MAX_TAG_VALUES, Summary, summarise


class Entry(Record, frozen=True):
    result: str  # its digest
    model: str  # No two entries have the same.
    signer: str
    keyid: str
    assurance: Assurance
    auditors: list[str]
    execution: str
    report: str  # its page, from the site's folder
    by_tag: dict[str, dict[str, dict[str, Aggregate]]]  # tag, value, metric


class Place(Record, frozen=True):
    rank: (
        int | None
    )  # one more than the number of entries that are significantly better; None without a score
    rank_range: tuple[int, int] | None  # the best and the worst that the tests leave possible
    result: str
    keyid: str
    model: str
    mean: float | None
    interval: Interval | None
    clusters: int
    scored: int
    not_applicable: int


class Ranking(Record, frozen=True):
    metric: str  # or a total
    protocol: ProtocolId
    standing: Standing
    higher_is_better: bool
    places: list[Place]  # the best mean first


class Board(Record, frozen=True):
    format: Literal[2]
    name: str
    cases: int
    rankings: list[Ranking]
    entries: list[Entry]
    unranked: list[Unranked]
    ignored_audits: list[IgnoredAudit]
    notes: list[str]

    def entry_of(self, place: Place) -> Entry:
        return next(each for each in self.entries if (each.result, each.keyid) == (place.result, place.keyid))


class View(NamedTuple):
    """An entry as the board sees it. A submitter's own prompts and tags could shift clusters and breakdowns."""

    entry: Entry
    contents: Contents
    summary: Summary


def views_of(admission: Admission) -> list[View]:
    views = []
    if required := admission.requirements:
        for each in admission.admitted:
            contents = each.result.contents.narrowed(required.metrics, required.cases, required.including)
            contents = contents.renamed(each.name)
            summary = summarise(contents)
            views.append(View(_entry(each, summary, admission.admitted), contents, summary))
    return views


def build_board(admission: Admission, views: Sequence[View]) -> Board:
    required = admission.requirements
    figures = figures_of(views[0].contents) if views else {}
    return Board(
        format=2,
        name=required.name if required else "Leaderboard",
        cases=len(required.cases) if required else 0,
        rankings=[_ranking(name, figure, views) for name, figure in figures.items()],
        entries=[view.entry for view in views],
        unranked=admission.unranked,
        ignored_audits=admission.ignored_audits,
        notes=_notes(admission.admitted, views) if views else [],
    )


def _entry(candidate: Candidate, summary: Summary, everyone: Sequence[Candidate]) -> Entry:
    result = candidate.result
    places = {f"{each.execution} on {each.device_class}" for each in result.contents.environments}
    signed_twice = sum(each.result.digest == result.digest for each in everyone) > 1
    return Entry(
        result=result.digest,
        model=candidate.name,
        signer=result.signer.name,
        keyid=result.signer.keyid,
        assurance=candidate.assurance,
        auditors=sorted(candidate.auditors),
        execution=", ".join(sorted(places)),
        report=f"reports/{result.digest}{f'-{result.signer.keyid}' if signed_twice else ''}.html",
        by_tag=summary.by_tag,
    )


def _ranking(name: str, figure: Figure, views: Sequence[View]) -> Ranking:
    places = [_place(view, name, figure) for view in views]
    scored = [(place, view) for place, view in zip(places, views, strict=True) if place.mean is not None]
    scored.sort(key=lambda pair: (pair[0].mean or 0) * (-1 if figure.higher_is_better else 1))
    ranges = rank_ranges([Scores(view.contents, figure) for _, view in scored])
    ranked = [
        replace(place, rank=each[0], rank_range=each) for (place, _), each in zip(scored, ranges, strict=True)
    ]
    protocol = views[0].contents.protocol_of(name)
    unscored = [place for place in places if place.mean is None]
    return Ranking(name, protocol.id, standing(protocol), figure.higher_is_better, ranked + unscored)


def _place(view: View, name: str, figure: Figure) -> Place:
    entry, summary = view.entry, view.summary
    if name in summary.metrics:
        mean, found = summary.metrics[name].mean, summary.metrics[name]
        interval, clusters = found.interval, found.clusters
    else:
        total = summary.totals[name]
        mean, interval, clusters = total.value, total.interval, total.clusters
    scored = min(summary.metrics[metric].counts.ok for metric in figure.coefficients)
    return Place(
        None,
        None,
        entry.result,
        entry.keyid,
        entry.model,
        mean,
        interval,
        clusters,
        scored,
        summary.cases - scored,
    )


def _notes(admitted: Sequence[Candidate], views: Sequence[View]) -> list[str]:
    """What a reader of the ranks must know, and what the board leaves out."""
    notes = unlike_footage({view.entry.model: view.contents for view in views})
    by_videos, by_extra_metric = defaultdict(list), defaultdict(list)
    for candidate, (entry, contents, summary) in zip(admitted, views, strict=True):
        if summary.repeated_videos:
            notes.append(
                f"{entry.model}: {summary.repeated_videos} of its {summary.cases} videos are repeated."
            )
        by_videos[tuple(case.inputs.get("video") for case in contents.cases)].append(entry.model)
        for metric in candidate.result.contents.protocols.keys() - contents.protocols.keys():
            by_extra_metric[metric].append(entry.model)
    notes += [
        f"These entries have the same videos: {', '.join(names)}."
        for names in by_videos.values()
        if names[1:]
    ]
    notes += [
        f"{metric} is not on this board, although {some(names)} scored it."
        for metric, names in sorted(by_extra_metric.items())
    ]
    return notes + [
        f"There is no breakdown by {tag}, which has more than {MAX_TAG_VALUES} values."
        for tag in views[0].summary.tags_left_out
    ]
