"""Add the metrics of an earlier result to a run that does not score them again."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from harness.inputs.case import SUITE_LINE
from harness.results.contents import Contents, overlay_name
from harness.results.merge import distinct_environments
from harness.results.rows import CaseRecord
from harness.results.terms import Rulebook


def why_not_kept(earlier: Contents, metrics: Collection[str], cases: Sequence[CaseRecord]) -> str | None:
    """Why the earlier rows of these metrics do not hold for these cases, or None if they do."""
    if not metrics:
        return None
    if odd := {case.sample_id for case in cases} ^ {case.sample_id for case in earlier.cases}:
        return f"only one of the two has the case {min(odd)}"
    rulebook = Rulebook({name: earlier.metric(name) for name in metrics})
    for was, now in zip(earlier.cases, cases, strict=True):
        is_foreign = SUITE_LINE in was.fields and all(
            len(rulebook.left_out(each)) == len(metrics) for each in (was, now)
        )
        if not is_foreign and (changes := rulebook.changes(was, now)):
            return f"{was.sample_id} has another {changes[0]} now"
    return None


def extended(earlier: Contents, new: Contents) -> Contents:
    """Both have the same cases."""
    kept = [metric for metric in earlier.protocols if metric not in new.protocols]
    if not kept:
        return new
    protocols = dict(sorted((earlier.protocols | new.protocols).items()))
    rows = earlier.rows_by_key | new.rows_by_key
    overlays = {overlay_name(case.sample_id, metric) for case in new.cases for metric in kept}
    return replace(
        new,
        protocols=protocols,
        weights=earlier.weights
        | {name: earlier.weights.get(name, {}) | each for name, each in new.weights.items()},
        environments=distinct_environments([*earlier.environments, *new.environments]),
        rows=[rows[case.sample_id, metric] for case in new.cases for metric in protocols],
        overlays={name: image for name, image in earlier.overlays.items() if name in overlays} | new.overlays,
        including=[*earlier.including, *new.including],
    )
