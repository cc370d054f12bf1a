"""What a protocol changes about those that it includes: the cases that they score, and never how they score."""

from collections.abc import Sequence
from copy import copy

from msgspec.structs import replace

from harness.protocol.folder import Protocol


def as_included(protocols: Sequence[Protocol]) -> list[Protocol]:
    """Each protocol with the conditions, `separate_by` and `scores_prompts` of those in the list that include it.

    Its files and its digest stay its own, so its rows can still be compared with those of a run without the others.
    """
    found = []
    for protocol in protocols:
        for outer in protocols:
            if protocol.id in outer.definition.includes:
                protocol = _within(protocol, outer)
        found.append(protocol)
    return found


def _within(protocol: Protocol, outer: Protocol) -> Protocol:
    changed = copy(protocol)
    changed.separate_by = protocol.separate_by or outer.separate_by
    changed.scores_prompts = protocol.scores_prompts or outer.scores_prompts
    changed.metrics = {}
    for name, metric in protocol.metrics.items():
        conditions = outer.definition.included_apply_to.get(name, [])
        further = [each for each in conditions if each not in metric.applies_to]
        changed.metrics[name] = replace(metric, applies_to=[*metric.applies_to, *further])
    return changed
