"""Whether a result is one of a benchmark's standard suite, and what its reader must be told about that."""

from collections.abc import Collection

from harness.inputs.case import SUITE_LINE
from harness.protocol.folder import Protocol
from harness.results.contents import Contents
from harness.results.footage import facts_by_case
from harness.results.formatting import some
from harness.results.quotas import fills


def has_own_cases(contents: Contents, protocol: Protocol) -> bool:
    """Whether the protocol has a suite, and was given other cases. Its totals are then undefined."""
    return bool(protocol.definition.suite) and not all(SUITE_LINE in case.fields for case in contents.cases)


def own_cases_note(protocol: Protocol) -> str:
    assert protocol.definition.suite
    return (
        f"These are own cases, not {protocol.definition.suite.title}. "
        "They give no total, and their means cannot be compared with published ones."
    )


def length_note(protocol: Protocol, seconds: Collection[float]) -> str | None:
    """A warning if the protocol is not meant for videos of these lengths."""
    meant = protocol.definition.video_seconds
    if not meant or not (others := [each for each in seconds if not meant.admits(each)]):
        return None
    lengths = " to ".join(dict.fromkeys(f"{each:.3g}" for each in (min(others), max(others))))
    return (
        f"{protocol.name} is meant for videos of {meant}, but {len(others)} of these {len(seconds)} "
        f"last {lengths} s. {meant.advice}"
    )


def notes_on(contents: Contents) -> list[str]:
    """Sentences to show beside the means."""
    protocols = contents.distinct_protocols
    notes = [own_cases_note(each) for each in protocols if has_own_cases(contents, each)]
    if any(each.definition.video_seconds for each in protocols):
        seconds = [max(each.seconds for each in stated) for stated in facts_by_case(contents).values()]
        notes += filter(None, (length_note(each, seconds) for each in protocols))
    for name, fill in fills(contents).items():
        if fill.short:
            groups = [f"{group!r} has {count}" for group, count in fill.short.items()]
            notes.append(f"{name} has {fill.kept} of the {fill.wanted} scores of its quota: {some(groups)}.")
    return notes
