"""Which cases a metric applies to."""

from collections.abc import Mapping

from msgspec.structs import replace

from harness.protocol.definition import Metric

ONLY_METRICS = "only_metrics"  # the case field that narrows a case to some metrics
OTHER_METRICS_REASON = f"the case is not one of this metric's ({ONLY_METRICS})"


def with_conditions_on(field: str, metric: Metric) -> Metric:
    """The metric without its conditions on any other field."""
    return replace(metric, applies_to=[each for each in metric.applies_to if each.field == field])


def reason_left_out(name: str, metric: Metric, labels: Mapping[str, list[str]]) -> str | None:
    """Why the metric does not apply to a case with these fields, or None if it does."""
    if name not in labels.get(ONLY_METRICS, [name]):
        return OTHER_METRICS_REASON
    for condition in metric.applies_to:
        if any(value not in labels.get(field, ()) for field, value in condition.when.items()):
            continue
        if condition.when_absent in labels:
            continue
        if (found := labels.get(condition.field)) is None:
            holds, reason = condition.or_absent, f"the case has no {condition.field}"
        else:
            holds = condition.one_of is None or not set(found).isdisjoint(condition.one_of)
            reason = f"the metric does not apply where {condition.field} is {{value}}"
        if not holds:
            return (condition.reason or reason).replace("{value}", ", ".join(found or ["None"]))
    return None
