"""The groups of cases whose scores a protocol forbids to pool, such as WorldAtlas's static and dynamic suites."""

from collections import defaultdict
from dataclasses import replace

from harness.results.contents import Contents
from harness.results.rows import CaseRecord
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
