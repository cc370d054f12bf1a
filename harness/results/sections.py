"""A result's figures as people may read them: whole or, where a protocol forbids pooling, group by group."""

from typing import NamedTuple

from harness.results.contents import Contents
from harness.results.groups import groups_of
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
