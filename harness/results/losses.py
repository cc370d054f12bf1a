"""What would be lost if one result replaced another."""

from collections import defaultdict
from collections.abc import Sequence

from harness.inputs.case import SUITE_LINE
from harness.results.clusters import plain_text
from harness.results.contents import Contents
from harness.results.manifest import Model, Shard
from harness.results.quotas import FULL_REASON
from harness.results.rows import CaseRecord, Row
from harness.results.terms import Rulebook


def lost_inputs(old: Contents, model: Model, cases: Sequence[CaseRecord], shard: Shard | None) -> str | None:
    """How the old result differs from a run on these cases, other than by saying less. It completes "a result"."""
    if old.model.name != model.name:
        return f"of the model {old.model.name}"
    if old.model != model:
        return "with other generation settings"
    if old.shard != shard:
        return "of another shard"
    settled = defaultdict(list)  # The rows that failed or were missing are no loss.
    for row in _settled_rows(old):
        settled[row.sample_id].append(row.metric)
    rulebooks = {
        names: Rulebook({name: old.metric(name) for name in names})
        for names in set(map(tuple, settled.values()))
    }
    new = {case.sample_id: case for case in cases}
    for was in old.cases:
        now, names = new.get(was.sample_id), tuple(settled.get(was.sample_id, ()))
        if now is None:
            if names:
                return f"with the case {was.sample_id}"
        elif was != now and (lost := _lost_of_case(was, now, rulebooks.get(names))):
            return f"with another {lost[0]} for {was.sample_id}"
    return None


def _settled_rows(contents: Contents) -> list[Row]:
    """The rows that say something of their video. Those of a suite's other groups do not, nor those after a quota."""
    rulebook = Rulebook(contents.metrics)
    left_out = {
        case.sample_id: rulebook.left_out(case) for case in contents.cases if SUITE_LINE in case.fields
    }
    return [
        row
        for row in contents.rows
        if row.status in ("ok", "not_applicable")
        and row.reason != FULL_REASON
        and row.metric not in left_out.get(row.sample_id, ())
    ]


def _lost_of_case(was: CaseRecord, now: CaseRecord, scored_by: Rulebook | None) -> list[str]:
    lost = ["prompt"] if was.prompt and plain_text(was.prompt) != plain_text(now.prompt or "") else []
    lost += [f"tag {tag}" for tag, labels in was.tags.items() if not {*labels} <= {*now.tags.get(tag, ())}]
    if scored_by:
        lost += [name for name, digest in was.inputs.items() if now.inputs.get(name) != digest]
        had_video = "video" in was.inputs  # A case that no metric applied to may have lacked it.
        lost += [name for name in scored_by.changes(was, now) if had_video or name != "video"]
    return lost


def lost_scores(old: Contents, new: Contents) -> str | None:
    """Why the new rows are poorer than the old ones."""
    lost = [
        now
        for was in _settled_rows(old)
        if (now := new.rows_by_key[was.sample_id, was.metric]).status not in ("ok", was.status)
        and now.reason != FULL_REASON  # An earlier candidate, which was missing, has taken its place.
    ]
    if lost:
        first = lost[0]
        return f"{len(lost)} of its rows would lose their score, such as {first.sample_id} ({first.reason})"
    if all(each.image for each in old.environments) and not all(each.image for each in new.environments):
        return "it was scored in a container, and this run was not"
    return None
