"""Score a quota's candidates in rounds, so that those after a full quota are never scored."""

from collections import defaultdict
from collections.abc import Sequence

from harness.engine.outcome import Outcome
from harness.inputs.case import Case, labels_of
from harness.protocol.applicability import reason_left_out
from harness.protocol.definition import Metric
from harness.results.quotas import FULL_REASON, scores_in
from harness.runner.plan import Plan
from harness.runner.validation import CaseState


class Quotas:
    """This only saves work. Which scores count is decided afterwards, from the rows."""

    def __init__(self, plan: Plan, states: Sequence[CaseState]) -> None:
        self._plan = plan
        self._groups: dict[tuple[str, str], list[CaseState]] = defaultdict(list)
        for name in plan.protocols:
            for state in states if plan.metric(name).quota else ():
                if group := _group_of(state.case, name, plan.metric(name)):
                    self._groups[name, group].append(state)

    def advance(self) -> set[tuple[str, str]]:
        """Pass over the candidates after each full quota, and name those that must wait for a later round.

        They are named by sample_id and metric. A candidate waits if the ones before it may yet fill the quota.
        """
        waiting = set()
        for (name, _), states in self._groups.items():
            metric = self._plan.metric(name)
            assert metric.quota
            unfilled = unpromised = metric.quota.count
            for state in states:
                if unfilled <= 0:
                    state.outcomes[name] = Outcome("not_applicable", reason=FULL_REASON)
                elif outcome := state.outcomes.get(name):
                    taken = scores_in(outcome.status, outcome.details, metric)
                    unfilled, unpromised = unfilled - taken, unpromised - taken
                elif unpromised <= 0:
                    waiting.add((state.case.sample_id, name))
                else:  # A single video may have enough clips.
                    unpromised = 0 if metric.clips else unpromised - 1
        return waiting


def _group_of(case: Case, name: str, metric: Metric) -> str | None:
    labels = labels_of(case.fields)
    return (
        None if not metric.quota or reason_left_out(name, metric, labels) else metric.quota.group_of(labels)
    )
