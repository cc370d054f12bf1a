"""The groups of cases whose scores a protocol forbids to pool, such as WorldAtlas's static and dynamic suites."""

from collections import defaultdict
from dataclasses import replace

from msgspec import structs

from harness.results.causes import not_applicable_counts
from harness.results.contents import Contents
from harness.results.rows import CaseRecord
from harness.results.summary import Summary, summarise
from harness.results.terms import Rulebook

NO_GROUP = ""


def groups_of(contents: Contents) -> dict[str, Contents]:
    """Each group's own cases, with the metrics that apply to any of them, by the group's name.

    The name is the value of the tag that a protocol gives as `separate_by`. Cases without that tag are in `NO_GROUP`.
    Where no case has it, that is the only group, and holds the contents as they are.
    """
    tags = sorted({each.separate_by for each in contents.protocols.values() if each.separate_by})
    members = defaultdict(list)
    for case in contents.cases:
        members[", ".join(value for tag in tags for value in case.tags.get(tag, ()))].append(case)
    if members.keys() <= {NO_GROUP}:
        return {NO_GROUP: contents}
    return {name: only_cases(contents, cases) for name, cases in sorted(members.items())}


def label(group: str, figure: str) -> str:
    """What tables call a metric or total of one group, where they show several groups."""
    return f"{group}/{figure}" if group else figure


def summary_to_show(contents: Contents, summary: Summary) -> Summary:
    """The summary with each group's own figures in place of the pooled ones. Several groups' figures get labels."""
    groups = groups_of(contents)
    if groups.keys() == {NO_GROUP}:
        return _counting_own_cases(summary, contents)
    parts = {
        group if len(groups) > 1 else NO_GROUP: _counting_own_cases(summarise(each), each)
        for group, each in groups.items()
    }
    figures = {
        field: {
            label(group, name): figure
            for group, part in parts.items()
            for name, figure in getattr(part, field).items()
        }
        for field in ("metrics", "totals", "over_time")
    }
    return structs.replace(summary, **figures)


def _counting_own_cases(summary: Summary, contents: Contents) -> Summary:
    """As in the report, a metric is not applicable only on cases that it is meant for."""
    counts, metrics = not_applicable_counts(contents), {}
    for name, each in summary.metrics.items():
        metrics[name] = structs.replace(
            each, counts=structs.replace(each.counts, not_applicable=counts[name])
        )
    return structs.replace(summary, metrics=metrics)


def only_cases(contents: Contents, cases: list[CaseRecord]) -> Contents:
    """These cases, with the metrics that apply to at least one of them."""
    rulebook, ids = Rulebook(contents.metrics), {case.sample_id for case in cases}
    unused = set(contents.protocols).intersection(*map(rulebook.left_out, cases))
    return replace(
        contents,
        protocols={name: each for name, each in contents.protocols.items() if name not in unused},
        cases=cases,
        rows=[row for row in contents.rows if row.sample_id in ids and row.metric not in unused],
    )
