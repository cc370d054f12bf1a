"""Models may offer different numbers of candidates for a suite's quotas, and still be ranked together."""

from collections.abc import Mapping, Sequence

from harness.inputs.case import SUITE_LINE
from harness.protocol.definition import Metric
from harness.results.quotas import candidates
from harness.results.rows import CaseRecord
from harness.results.terms import Rulebook


def first_candidates(cases: Sequence[CaseRecord], metrics: Mapping[str, Metric]) -> dict[str, str]:
    """For each case that is only a later candidate for a quota, the sample_id of the first in its group."""
    rulebook, firsts = Rulebook(metrics), {}
    for name, metric in metrics.items():
        for first, *later in candidates(cases, name, metric).values():
            for case in (cases[position] for position in later):
                if len(rulebook.left_out(case)) == len(metrics) - 1:
                    firsts[case.sample_id] = cases[first].sample_id
    return firsts


def optional_cases(cases: Sequence[CaseRecord], metrics: Mapping[str, Metric]) -> dict[str, str]:
    """`first_candidates`, if the cases are a suite's. Own cases must be the same for every model."""
    return first_candidates(cases, metrics) if all(SUITE_LINE in case.fields for case in cases) else {}
