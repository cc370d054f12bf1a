"""The board's tables, from verified rows only."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harness.board.admission import Admission, Candidate
from harness.board.downloads import archive_name, report_name
from harness.board.notes import notes_on_entries, why_no_total
from harness.board.ranking import rank_ranges
from harness.board.records import Board, Entry, NotRanked, Place, Ranking
from harness.files import sha256_bytes
from harness.protocol.shipped import standing
from harness.results.causes import Cause, causes_of, not_applicable_counts
from harness.results.contents import Contents
from harness.results.groups import label
from harness.results.labels import figure_labels
from harness.results.manifest import Aggregate
from harness.results.pairing import Figure, Scores, figures_of
from harness.results.sections import Section, sections_of
from harness.results.stillness import frozen_videos, rewarding_metrics
from harness.results.summary import MAX_TAG_VALUES, Summary, summarise

_CAUSES = 10  # An entry's report lists more.


class View(NamedTuple):
    """An entry as the board sees it. A submitter's own prompts and tags could shift clusters and breakdowns."""

    entry: Entry
    contents: Contents
    summary: Summary
    sections: list[Section]  # Every view has the same groups, since its tags are the board's.


class _Side(NamedTuple):
    """One entry within one group."""

    entry: Entry
    section: Section
    not_applicable: dict[str, int]  # by metric


def views_of(admission: Admission) -> list[View]:
    views = []
    if required := admission.requirements:
        for each in admission.admitted:
            contents = each.result.contents.narrowed(required.metrics, required.cases, required.including)
            contents = contents.renamed(each.name)
            summary = summarise(contents)
            sections = sections_of(contents, summary)
            views.append(View(_entry(each, contents, sections, admission), contents, summary, sections))
    return views


def build_board(admission: Admission, views: Sequence[View], downloads: Mapping[str, bytes]) -> Board:
    required = admission.requirements
    entries = [view.entry for view in views]
    groups = list(zip(*(view.sections for view in views), strict=True))
    return Board(
        format=2,
        name=required.name if required else "Leaderboard",
        cases=len(required.cases) if required else 0,
        rankings=[ranking for sections in groups for ranking in _rankings(entries, sections)],
        entries=entries,
        unranked=_not_ranked(admission),
        ignored_audits=admission.ignored_audits,
        notes=_notes(admission.admitted, views) if views else [],
        why_no_total={first.group: why for first, *_ in groups if (why := why_no_total(first.contents))},
        downloads={name: sha256_bytes(content) for name, content in downloads.items()},
    )


def _entry(
    candidate: Candidate, contents: Contents, sections: Sequence[Section], admission: Admission
) -> Entry:
    result = candidate.result
    places = {f"{each.execution} on {each.device_class}" for each in result.contents.environments}
    frozen = frozen_videos(contents)
    return Entry(
        result=result.digest,
        model=candidate.name,
        signer=result.signer.name,
        keyid=result.signer.keyid,
        assurance=candidate.assurance,
        auditors=sorted(candidate.auditors),
        execution=", ".join(sorted(places)),
        report=report_name(candidate, admission),
        archive=archive_name(candidate, admission),
        frozen_share=frozen.share if frozen else None,
        by_tag=_by_tag(sections),
    )


def _by_tag(sections: Sequence[Section]) -> dict[str, dict[str, dict[str, Aggregate]]]:
    found: dict[str, dict[str, dict[str, Aggregate]]] = {}
    for group, _, summary in sections:
        for tag, values in summary.by_tag.items():
            for value, metrics in values.items():
                labelled = {label(group, name): each for name, each in metrics.items() if each.counts.ok}
                found.setdefault(tag, {}).setdefault(value, {}).update(labelled)
    return found


def _not_ranked(admission: Admission) -> list[NotRanked]:
    entries = [
        NotRanked(each.source, None, each.reasons) for each in admission.unranked if each.model is None
    ]
    entries += [
        NotRanked(
            each.source,
            each.name,
            each.reasons,
            _failures(each.result.contents),
            each.result.digest,
            each.result.signer.name,
            each.result.signer.keyid,
            report_name(each, admission),
            archive_name(each, admission),
        )
        for each in admission.refused
    ]
    return sorted(entries, key=lambda each: (each.source, each.model or "", each.reasons, each.report or ""))


def _failures(contents: Contents) -> list[Cause]:
    return [cause for cause in causes_of(contents) if cause.status != "not_applicable"][:_CAUSES]


def _notes(admitted: Sequence[Candidate], views: Sequence[View]) -> list[str]:
    ranked = {view.entry.model: view.contents for view in views}
    return notes_on_entries(ranked, {each.name: each.result.contents for each in admitted}) + [
        f"There is no breakdown by {tag}, which has more than {MAX_TAG_VALUES} values."
        for tag in views[0].summary.tags_left_out
    ]


def _rankings(entries: Sequence[Entry], sections: Sequence[Section]) -> list[Ranking]:
    """`sections` are each entry's of one group."""
    group, contents, summary = sections[0]
    figures = figures_of(contents)
    sides = [
        _Side(entry, each, not_applicable_counts(each.contents))
        for entry, each in zip(entries, sections, strict=True)
    ]
    return [
        Ranking(
            metric=name,
            protocol=contents.protocol_of(name).id,
            standing=standing(contents.protocol_of(name)),
            higher_is_better=each.higher_is_better,
            places=_places(sides, name, figures[name]),
            title=each.title,
            description=each.description,
            is_total=each.is_total,
            rewards_stillness=bool(rewarding_metrics(contents, name)),
            group=group,
            cases=summary.cases,
        )
        for name, each in figure_labels(contents).items()
        if name in figures
    ]


def _places(sides: Sequence[_Side], name: str, figure: Figure) -> list[Place]:
    places = [(_place(side, name, figure), side.section) for side in sides]
    scored = [(place, section) for place, section in places if place.mean is not None]
    scored.sort(key=lambda pair: (pair[0].mean or 0) * (-1 if figure.higher_is_better else 1))
    ranges = rank_ranges([Scores(section.contents, figure) for _, section in scored])
    ranked = [
        replace(place, rank=each[0], rank_range=each) for (place, _), each in zip(scored, ranges, strict=True)
    ]
    return ranked + [place for place, _ in places if place.mean is None]


def _place(side: _Side, name: str, figure: Figure) -> Place:
    entry, section, not_applicable = side
    summary = section.summary
    if name in summary.metrics:
        mean, found = summary.metrics[name].mean, summary.metrics[name]
        interval, clusters = found.interval, found.clusters
    else:
        total = summary.totals[name]
        mean, interval, clusters = total.value, total.interval, total.clusters
    scored = min(summary.metrics[metric].counts.ok for metric in figure.coefficients)
    frozen = frozen_videos(section.contents, name)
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
        max(not_applicable[metric] for metric in figure.coefficients),
        frozen.share if frozen else None,
    )
