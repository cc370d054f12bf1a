"""Several results on one footing: the same metrics, and one description of each case."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from harness.errors import InputError
from harness.protocol.definition import Metric
from harness.results.contents import Contents
from harness.results.formatting import some
from harness.results.rows import CaseRecord
from harness.results.terms import Rulebook, conflicts, pooled


def aligned(results: Sequence[Contents], metrics: Mapping[str, Metric]) -> list[Contents]:
    """Each result with only these metrics, and with the prompts, tags and clusters that all are given.

    Raises InputError if the results share no case, or contradict each other about one.
    """
    cases = _cases_together(results, metrics)
    including = [protocol for each in results for protocol in each.including]
    return [each.narrowed(metrics, cases, including) for each in results]


def _cases_together(results: Sequence[Contents], metrics: Mapping[str, Metric]) -> list[CaseRecord]:
    records = defaultdict(list)
    for case in (case for each in results for case in each.cases):
        records[case.sample_id].append(case)
    if not any(len(each) == len(results) for each in records.values()):
        raise InputError("cannot compare: the results have no sample_id in common")
    rulebook, conflicting = Rulebook(metrics), defaultdict(list)
    for sample_id, described in sorted(records.items()):
        pairs = combinations(map(rulebook.terms, described), 2)
        for term in sorted({term for pair in pairs for term in conflicts(*pair)}):
            conflicting[term].append(sample_id)
    if conflicting:
        causes = "; ".join(f"the {term} differs in {some(ids)}" for term, ids in conflicting.items())
        raise InputError(f"cannot compare results of different cases: {causes}")
    return [pooled(described) for _, described in sorted(records.items())]
