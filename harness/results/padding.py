"""Give a result cases that none of its metrics applies to, so that results of a suite's groups fit together."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from harness.inputs.case import SUITE_LINE, labels_of
from harness.protocol.applicability import reason_left_out
from harness.protocol.definition import Metric
from harness.results.contents import Contents
from harness.results.rows import CaseRecord, Row
from harness.results.terms import Rulebook


def foreign_cases(
    cases: Iterable[CaseRecord], present: Iterable[CaseRecord], metrics: Mapping[str, Metric]
) -> list[CaseRecord]:
    """Those of a suite's cases that are not `present`, and that all of these metrics leave out."""
    known, rulebook = {case.sample_id for case in present}, Rulebook(metrics)
    absent = (case for case in cases if SUITE_LINE in case.fields and case.sample_id not in known)
    return [case for case in absent if len(rulebook.left_out(case)) == len(metrics)]


def padded(contents: Contents, cases: Iterable[CaseRecord]) -> Contents:
    """The contents with the foreign ones of these cases, whose rows are those that a run would give them."""
    if not (added := foreign_cases(cases, contents.cases, contents.metrics)):
        return contents
    rows = list(contents.rows)
    for case in added:
        labels = labels_of(case.all_fields())
        for name, protocol in contents.protocols.items():
            reason = reason_left_out(name, contents.metric(name), labels)
            rows.append(Row(case.sample_id, name, protocol.name, "not_applicable", None, None, reason, {}))
    return replace(
        contents,
        cases=sorted([*contents.cases, *added], key=lambda case: case.sample_id),
        rows=sorted(rows, key=lambda row: (row.sample_id, row.metric)),
    )
