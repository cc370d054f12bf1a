"""From an outcome to the row that its protocol defines."""

import msgspec

from harness.engine.outcome import Outcome, failure
from harness.errors import CaseError
from harness.protocol.folder import Protocol
from harness.protocol.scale import REPORT_SCORE
from harness.results.rows import Row


def row_of(sample_id: str, metric: str, protocol: Protocol, outcome: Outcome) -> Row:
    entry, raw, details = protocol.metrics[metric], outcome.raw, outcome.details
    score = None if raw is None else entry.scale.score(raw)
    if raw is not None and entry.report_scale:
        details = details | {REPORT_SCORE: entry.report_scale.score(raw)}
    return Row(sample_id, metric, protocol.name, outcome.status, raw, score, outcome.reason, details)


def within_schema(sample_id: str, metric: str, protocol: Protocol, outcome: Outcome) -> Outcome:
    """The outcome, or a failure if its row would break the protocol's schema."""
    row = msgspec.json.decode(msgspec.json.encode(row_of(sample_id, metric, protocol, outcome)))
    if problems := protocol.row_schema.problems(row):
        return failure(CaseError(f"the row breaks the protocol's schema: {'; '.join(problems)}"))
    return outcome
