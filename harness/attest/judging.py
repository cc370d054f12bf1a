"""Hold reported rows against rows that were computed again from the same videos and cases."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from harness.attest.audit import Discrepancy, MetricFinding
from harness.protocol.decision import margin, possible_decisions
from harness.protocol.definition import DeviceClass, Metric
from harness.results.contents import Contents
from harness.results.footage import VideoFacts
from harness.results.quotas import without_turned
from harness.results.rows import Row
from harness.results.statistics import Observation, estimate
from harness.results.stillness import hides_a_freeze

BIAS_CONFIDENCE = 0.99
BIAS_SHARE = 0.1  # of the tolerance; honest machines differ systematically by less
_FLOW_DECISION = "dynamic_degree/1"


class Judgement(NamedTuple):
    findings: dict[str, MetricFinding]
    discrepancies: list[Discrepancy]

    @property
    def refutes(self) -> bool:
        return bool(self.discrepancies) or any(each.biased for each in self.findings.values())


def judge(reported: Contents, recomputed: Sequence[Row], device_class: DeviceClass) -> Judgement:
    """Each recomputed row must be of a case and a metric that `reported` has."""
    same_class = all(each.device_class == device_class for each in reported.environments)
    pairs = defaultdict(list)
    for row in without_turned(reported, recomputed):
        pairs[row.metric].append((reported.rows_by_key[row.sample_id, row.metric], row))
    findings, discrepancies = {}, []
    for name, metric in reported.metrics.items():
        limits, differences = metric.tolerance, []
        tolerance = limits.same_device_class if same_class else limits.across_device_classes
        first_with_pixels: dict[str, Row] = {}
        for claimed, found in pairs[name]:
            causes = []
            if claimed.raw is None or found.raw is None:
                if claimed.status != found.status:
                    causes.append(f"status differs: {found.reason or claimed.reason}")
            else:
                gap = _gap(claimed, found, metric, claimed.raw - found.raw)
                differences.append(Observation(gap, 1, found.sample_id, found.sample_id))
                if abs(gap) > tolerance:
                    causes.append(f"raw differs by {gap:+.3g}; the tolerance is {tolerance:g}")
                causes += _detail_differences(claimed, found, metric)
                twin = first_with_pixels.setdefault(_pixels(found) or found.sample_id, claimed)
                if _pixels(twin) != _pixels(claimed):
                    causes.append(f"it has the pixels of {twin.sample_id}, which the reported rows hide")
                if causes:
                    same = _pixels(claimed) == _pixels(found)
                    causes.append("the decoded pixels are the same" if same else "decoded pixels differ")
            if causes:
                discrepancies.append(discrepancy(claimed, found, causes))
        findings[name] = _finding(differences, tolerance)
    return Judgement(findings, discrepancies)


def discrepancy(claimed: Row, found: Row, causes: list[str]) -> Discrepancy:
    was, now = (each.status if each.raw is None else each.raw for each in (claimed, found))
    return Discrepancy(found.sample_id, found.metric, was, now, causes)


def other_settings(claimed: Row, found: Row) -> list[str]:
    """For format 1, which did not sign these fields: those that the rows show to differ."""
    keys = ("fps", "geometry", "start_ratio") if claimed.status == found.status == "ok" else ()
    return [key for key in keys if claimed.details.get(key) != found.details.get(key)]


def pixels_differ(claimed: Row, found: Row) -> bool:
    return claimed.status == found.status == "ok" and _pixels(claimed) != _pixels(found)


def _pixels(row: Row) -> str:
    return str(row.details.get("pixels_sha256", ""))


def _detail_differences(claimed: Row, found: Row, metric: Metric) -> Iterator[str]:
    """Boards rely on these details: for their bounds, and for the row's weight in the mean."""
    for key in (*VideoFacts.__struct_fields__, *filter(None, [metric.weight_by])):
        was, now = claimed.details[key], found.details.get(key)
        if not (isinstance(now, int | float) and math.isclose(was, now, rel_tol=1e-6)):
            yield f"its {key} is {now}, not {was}"
    if hides_a_freeze(claimed, found):
        yield "the video is frozen, which the reported row hides"


def _finding(differences: Sequence[Observation], tolerance: float) -> MetricFinding:
    """Inflation that hides inside the tolerance shows in the mean signed difference."""
    if not differences:
        return MetricFinding(tolerance, 0, None, None, None, biased=False)
    mean, interval, clusters = estimate([(1, differences)], confidence=BIAS_CONFIDENCE)
    biased = (
        interval is not None and not interval[0] <= 0 <= interval[1] and abs(mean) > BIAS_SHARE * tolerance
    )
    largest = max(abs(each.value) for each in differences)
    return MetricFinding(tolerance, len(differences), largest, mean, interval, biased, clusters)


class _Decision(msgspec.Struct):
    """The details of dynamic degree, for a video or for one clip."""

    score: float
    flow_values: list[float]
    flow_threshold: float
    required_pairs: int
    pair_count: int


def _gap(claimed: Row, found: Row, metric: Metric, gap: float) -> float:
    """The difference in raw values, less the decisions that only a pair on the threshold has turned."""
    if not gap or metric.implementation != _FLOW_DECISION:
        return gap
    try:
        pairs = list(zip(_decisions(claimed), _decisions(found), strict=True))
    except ValueError:
        return gap
    turned = [(was, now) for was, now in pairs if was.score != now.score]
    return 0.0 if turned and all(_is_on_the_threshold(was, now) for was, now in turned) else gap


def _decisions(row: Row) -> list[_Decision]:
    details: Any = row.details.get("clips", [row.details | {"score": row.raw}])
    return msgspec.convert(details, list[_Decision])


def _is_on_the_threshold(was: _Decision, now: _Decision) -> bool:
    """Whether the flow values agree, and the reported decision follows from them on either machine."""
    rule = (now.flow_threshold, now.required_pairs, now.pair_count)
    values = zip(
        was.flow_values, now.flow_values, strict=False
    )  # Each side stops once its decision is settled.
    return (
        was.score in (0, 1)
        and all(abs(theirs - ours) <= margin(ours) for theirs, ours in values)
        and len(was.flow_values) <= now.pair_count
        and possible_decisions(was.flow_values, *rule, slack=0) <= {bool(was.score)} | _unclear(was, now)
        and bool(was.score) in possible_decisions(now.flow_values, *rule, slack=margin(now.flow_threshold))
    )


def _unclear(was: _Decision, now: _Decision) -> set[bool]:
    """Details are rounded to six decimals, so a value that close to the threshold may stand on either side."""
    return (
        {True, False} if any(abs(value - now.flow_threshold) <= 1e-6 for value in was.flow_values) else set()
    )
