"""An audit as it is signed and stored: a finding, and the rows that were computed again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from harness.attest.keys import TrustedKey
from harness.attest.result import CASES, SCORES
from harness.attest.signing import open_envelope, read_subjects, sign
from harness.errors import VerificationError
from harness.files import Record, Sha256, pretty_json
from harness.protocol.definition import ProtocolId
from harness.results.contents import Contents
from harness.results.manifest import Environment
from harness.results.rows import CaseRecord, Row, Status, decode_lines, encode_lines
from harness.results.statistics import Interval

AUDIT_ENVELOPE = "audit.dsse.json"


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
    clusters: int = 0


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
    other_inputs: list[str] = []  # These cases were scored on other videos or fields, so they prove nothing.
    submitter: Sha256 | None = None  # the id of the key that signed the result; format 1 has none


@dataclass(frozen=True)
class VerifiedAudit:
    audit: Audit
    auditor: TrustedKey
    rows: list[Row]
    cases: dict[str, CaseRecord] | None  # by sample_id; format 1 has none


def audit_files(audit: Audit, again: Contents) -> dict[str, bytes]:
    files = {
        SCORES: encode_lines(again.rows),
        CASES: encode_lines(again.cases),
        "audit.json": pretty_json(audit),
    }
    return files | {AUDIT_ENVELOPE: sign(files, "audit", audit)}


def verify_audit(folder: Path, keys: Sequence[TrustedKey]) -> VerifiedAudit:
    try:
        opened = open_envelope(folder / AUDIT_ENVELOPE, "audit", keys)
        files = read_subjects(folder, opened.statement, (SCORES, CASES) if opened.format > 1 else (SCORES,))
        cases = {case.sample_id: case for case in decode_lines(files.get(CASES, b""), CaseRecord)}
        audit = msgspec.convert(opened.statement.predicate, Audit)
        rows = decode_lines(files[SCORES], Row)
        return VerifiedAudit(audit, opened.signer, rows, cases if opened.format > 1 else None)
    except (VerificationError, ValueError, RecursionError) as error:
        raise VerificationError(f"{folder} does not verify: {error}") from None
