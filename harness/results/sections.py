"""A result's figures as people may read them: whole or, where a protocol forbids pooling, group by group."""

from typing import NamedTuple

from msgspec import structs

from harness.results.causes import not_applicable_counts
from harness.results.contents import Contents
from harness.results.groups import NO_GROUP, groups_of, label
from harness.results.summary import Summary, summarise


class Section(NamedTuple):
    group: str  # It is empty where nothing is kept apart.
    contents: Contents
    summary: Summary


def sections_of(contents: Contents, summary: Summary) -> list[Section]:
    return [
        Section(group, each, summary if each is contents else summarise(each))
        for group, each in groups_of(contents).items()
    ]


def summary_to_show(contents: Contents, summary: Summary) -> Summary:
    """The summary with each group's own figures in place of the pooled ones. Several groups' figures get labels."""
    sections = sections_of(contents, summary)
    parts = {each.group if sections[1:] else NO_GROUP: _counting_own_cases(each) for each in sections}
    figures = {
        field: {
            label(group, name): figure
            for group, part in parts.items()
            for name, figure in getattr(part, field).items()
        }
        for field in ("metrics", "totals", "over_time")
    }
    return structs.replace(summary, **figures)


def _counting_own_cases(section: Section) -> Summary:
    """As in the report, a metric is not applicable only on cases that it is meant for."""
    counts, metrics = not_applicable_counts(section.contents), {}
    for name, each in section.summary.metrics.items():
        metrics[name] = structs.replace(
            each, counts=structs.replace(each.counts, not_applicable=counts[name])
        )
    return structs.replace(section.summary, metrics=metrics)
