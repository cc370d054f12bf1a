"""Compare a result's rows with rows that were computed again, and sign the finding."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from harness.attest.keys import TrustedKey
from harness.attest.result import SCORES, Result, now
from harness.attest.signing import open_envelope, read_subjects, sign
from harness.errors import VerificationError
from harness.files import Record, Sha256, pretty_json, sha256_bytes
from harness.protocol.definition import Metric, ProtocolId
from harness.results.contents import Contents, require_same_protocols
from harness.results.manifest import Environment
from harness.results.rows import CaseRecord, Row, Status, encode_lines
from harness.results.statistics import Interval, Observation, estimate

PREDICATE_TYPE = "urn:worldatlas-harness:audit:v1"
AUDIT_ENVELOPE = "audit.dsse.json"
BIAS_CONFIDENCE = 0.99
BIAS_SHARE = 0.1  # of the tolerance; honest machines differ systematically by less


class Discrepancy(Record, frozen=True):
    sample_id: str
    metric: str
    reported: float | Status  # raw
    recomputed: float | Status
    causes: list[str]


class MetricFinding(Record, frozen=True):
    tolerance: float
    compared: int
    largest_difference: float | None
    mean_signed_difference: float | None  # reported minus recomputed
    interval: Interval | None
    biased: bool


class Audit(Record, frozen=True):
    created: str
    result: Sha256
    model: str
    protocols: list[ProtocolId]
    scope: Literal["full", "sample"]
    nonce: str | None
    sample_ids: list[str]
    environment: Environment
    environment_differences: list[str]
    metrics: dict[str, MetricFinding]
    discrepancies: list[Discrepancy]
    reproduced: bool


def draw_sample(result: Result, size: int, nonce: str) -> list[str]:
    """Anyone can draw it again from the nonce, which the submitter could not have known."""
    ids = [case.sample_id for case in result.contents.cases]
    return sorted(
        sorted(ids, key=lambda each: sha256_bytes(f"{nonce} {result.digest} {each}".encode()))[:size]
    )


def audit_contents(result: Result, again: Contents, nonce: str | None) -> Audit:
    reported, (environment,) = result.contents, again.environments
    require_same_protocols("reproduce", [(str(result.path), reported), ("this run", again)])
    same_class = all(each.device_class == environment.device_class for each in reported.environments)
    claimed_rows = {(row.sample_id, row.metric): row for row in reported.rows}
    claimed_cases = {case.sample_id: case for case in reported.cases}
    findings, discrepancies = {}, []
    for name, rows in again.rows_by_metric.items():
        metric, differences = again.metric(name), []
        tolerance = (
            metric.tolerance.same_device_class if same_class else metric.tolerance.across_device_classes
        )
        for case, row in zip(again.cases, rows, strict=True):
            claimed = claimed_rows[case.sample_id, name]
            if claimed.raw is not None and row.raw is not None:
                differences.append(Observation(claimed.raw - row.raw, 1, case.sample_id, case.sample_id))
            causes = [
                *_input_differences(claimed_cases[case.sample_id], case),
                *_row_differences(claimed, row, metric, tolerance),
            ]
            if causes:
                was, found = (each.status if each.raw is None else each.raw for each in (claimed, row))
                discrepancies.append(
                    Discrepancy(case.sample_id, name, was, found, causes + _explanations(claimed, row))
                )
        findings[name] = _finding(differences, tolerance)
    differences_in_setting = _environment_differences(reported.environments, environment)
    if any(_pixels_differ(claimed_rows[row.sample_id, row.metric], row) for row in again.rows):
        differences_in_setting.append("decoded pixels: some cases decode or re-encode differently here")
    return Audit(
        created=now(),
        result=result.digest,
        model=reported.model.name,
        protocols=[each.id for each in reported.distinct_protocols],
        scope="full" if len(again.cases) == len(reported.cases) else "sample",
        nonce=nonce,
        sample_ids=[case.sample_id for case in again.cases],
        environment=environment,
        environment_differences=differences_in_setting,
        metrics=findings,
        discrepancies=discrepancies,
        reproduced=not discrepancies and not any(each.biased for each in findings.values()),
    )


def _input_differences(claimed: CaseRecord, found: CaseRecord) -> list[str]:
    names = [
        name for name in claimed.inputs | found.inputs if claimed.inputs.get(name) != found.inputs.get(name)
    ]
    return [f"inputs differ: {', '.join(names)}"] if names else []


def _row_differences(claimed: Row, found: Row, metric: Metric, tolerance: float) -> Iterable[str]:
    if claimed.status != found.status:
        yield f"status differs: {found.reason or claimed.reason}"
    if claimed.raw is None or claimed.score is None or found.raw is None:
        return
    if abs(claimed.raw - found.raw) > tolerance:
        yield f"raw differs by {claimed.raw - found.raw:+.3g}; the tolerance is {tolerance:g}"
    if not math.isclose(claimed.score, metric.scale.score(claimed.raw), abs_tol=1e-9):
        yield f"the reported score, {claimed.score:.6g}, does not follow from the reported raw value"
    if metric.weight_by and claimed.details[metric.weight_by] != found.details[metric.weight_by]:
        yield f"its weight in the mean, {metric.weight_by}, differs"


def _pixels_differ(claimed: Row, found: Row) -> bool:
    return claimed.status == found.status == "ok" and claimed.details.get(
        "pixels_sha256"
    ) != found.details.get("pixels_sha256")


def _explanations(claimed: Row, found: Row) -> list[str]:
    if not claimed.status == found.status == "ok":
        return []
    settings = [
        f"{key} differs"
        for key in ("fps", "geometry", "start_ratio")
        if claimed.details.get(key) != found.details.get(key)
    ]
    return [
        *settings,
        "decoded pixels differ" if _pixels_differ(claimed, found) else "the decoded pixels are the same",
    ]


def _finding(differences: Sequence[Observation], tolerance: float) -> MetricFinding:
    """Inflation that hides inside the tolerance shows in the mean signed difference."""
    if not differences:
        return MetricFinding(tolerance, 0, None, None, None, biased=False)
    mean, interval = estimate([(1, differences)], confidence=BIAS_CONFIDENCE)
    biased = (
        interval is not None and not interval[0] <= 0 <= interval[1] and abs(mean) > BIAS_SHARE * tolerance
    )
    largest = max(abs(each.value) for each in differences)
    return MetricFinding(tolerance, len(differences), largest, mean, interval, biased)


def _environment_differences(reported: Iterable[Environment], here: Environment) -> list[str]:
    def facts(environment: Environment) -> dict[str, str | None]:
        return {
            "device": f"{environment.device_class} ({environment.device_name})",
            "execution": environment.image or environment.execution,
            "harness": f"{environment.harness_version} ({environment.code_digest[:12]})",
            **environment.libraries,
        }

    ours = facts(here)
    return sorted(
        {
            f"{name}: {theirs.get(name, 'absent')} then, {ours.get(name, 'absent')} now"
            for theirs in map(facts, reported)
            for name in theirs | ours
            if theirs.get(name) != ours.get(name)
        }
    )


def audit_files(audit: Audit, rows: Sequence[Row]) -> dict[str, bytes]:
    files = {SCORES: encode_lines(rows), "audit.json": pretty_json(audit)}
    return files | {AUDIT_ENVELOPE: sign(files, PREDICATE_TYPE, audit)}


def verify_audit(folder: Path, keys: Sequence[TrustedKey]) -> tuple[Audit, TrustedKey]:
    try:
        statement, signer, _ = open_envelope(folder / AUDIT_ENVELOPE, PREDICATE_TYPE, keys)
        read_subjects(folder, statement)
        return msgspec.convert(statement.predicate, Audit), signer
    except (VerificationError, msgspec.ValidationError) as error:
        raise VerificationError(f"{folder} does not verify: {error}") from None
