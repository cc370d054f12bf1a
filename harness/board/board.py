"""The board's tables, from verified rows only."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harness.board.admission import Admission, Candidate
from harness.board.downloads import archive_name, report_name
from harness.board.ranking import rank_ranges
from harness.board.records import Board, Entry, NotRanked, Place, Ranking
from harness.files import sha256_bytes
from harness.protocol.shipped import standing
from harness.results.causes import causes_of
from harness.results.contents import Contents
from harness.results.footage import unlike_footage
from harness.results.formatting import some
from harness.results.groups import label
from harness.results.labels import figure_labels
from harness.results.manifest import Aggregate
from harness.results.pairing import Figure, Scores, figures_of
from harness.results.sections import Section, sections_of
from harness.results.stillness import frozen_note, frozen_videos, rewarding_metrics
from harness.results.summary import MAX_TAG_VALUES, Summary, summarise

_CAUSES = 10  # An entry's report lists more.


class View(NamedTuple):
    """An entry as the board sees it. A submitter's own prompts and tags could shift clusters and breakdowns."""

    entry: Entry
    contents: Contents
    summary: Summary
    sections: list[Section]  # Every view has the same groups, since its tags are the board's.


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
        why_no_total={first.group: why for first, *_ in groups if (why := _why_no_total(first.contents))},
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
                labelled = {label(group, name): each for name, each in metrics.items()}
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
            [cause for cause in causes_of(each.result.contents) if cause.status != "not_applicable"][
                :_CAUSES
            ],
            each.result.digest,
            each.result.signer.name,
            each.result.signer.keyid,
            report_name(each, admission),
            archive_name(each, admission),
        )
        for each in admission.refused
    ]
    return sorted(entries, key=lambda each: (each.source, each.model or "", each.reasons, each.report or ""))


def _why_no_total(contents: Contents) -> str | None:
    if any(not total.absent for total in contents.totals.values()):
        return None
    labels = figure_labels(contents)
    if widest := next((name for name, each in labels.items() if each.is_total), None):
        absent = some(sorted(contents.totals[widest].absent))
        return f"There is no total, because {labels[widest].title} needs metrics that this board lacks: {absent}."
    return (
        "There is no total, because the board's protocols define none. "
        "A plain average would mix scales that mean different things."
    )


def _rankings(entries: Sequence[Entry], sections: Sequence[Section]) -> list[Ranking]:
    """`sections` are each entry's of one group."""
    group, contents, summary = sections[0]
    figures = figures_of(contents)
    return [
        Ranking(
            metric=name,
            protocol=contents.protocol_of(name).id,
            standing=standing(contents.protocol_of(name)),
            higher_is_better=each.higher_is_better,
            places=_places(entries, sections, name, figures[name]),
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


def _places(entries: Sequence[Entry], sections: Sequence[Section], name: str, figure: Figure) -> list[Place]:
    places = [
        (_place(entry, each, name, figure), each) for entry, each in zip(entries, sections, strict=True)
    ]
    scored = [(place, section) for place, section in places if place.mean is not None]
    scored.sort(key=lambda pair: (pair[0].mean or 0) * (-1 if figure.higher_is_better else 1))
    ranges = rank_ranges([Scores(section.contents, figure) for _, section in scored])
    ranked = [
        replace(place, rank=each[0], rank_range=each) for (place, _), each in zip(scored, ranges, strict=True)
    ]
    return ranked + [place for place, _ in places if place.mean is None]


def _place(entry: Entry, section: Section, name: str, figure: Figure) -> Place:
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
        summary.cases - scored,
        frozen.share if frozen else None,
    )


def _notes(admitted: Sequence[Candidate], views: Sequence[View]) -> list[str]:
    """What a reader of the ranks must know, and what the board leaves out."""
    notes = unlike_footage({view.entry.model: view.contents for view in views})
    by_videos, by_extra_metric = defaultdict(list), defaultdict(list)
    drafts = set()
    for candidate, (entry, contents, summary, _) in zip(admitted, views, strict=True):
        if note := frozen_note(contents):
            notes.append(f"{entry.model}: {note}")
        if summary.repeated_videos:
            notes.append(
                f"{entry.model}: {summary.repeated_videos} of its {summary.cases} videos are repeated."
            )
        by_videos[tuple(case.inputs.get("video") for case in contents.cases)].append(entry.model)
        for metric in candidate.result.contents.protocols.keys() - contents.protocols.keys():
            protocol = candidate.result.contents.protocols[metric]
            if protocol.is_draft:
                drafts.add(protocol.metrics[metric].title)
            else:
                by_extra_metric[metric].append(entry.model)
    if drafts:
        notes.append(
            f"These are not ranked, because their weights have no digest on record: {', '.join(sorted(drafts))}."
        )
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
