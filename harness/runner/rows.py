"""From an outcome to the row that its protocol defines."""

import msgspec

from harness.engine.outcome import Outcome, failure
from harness.errors import CaseError
from harness.protocol.folder import Protocol
from harness.results.rows import Row


def row_of(sample_id: str, metric: str, protocol: Protocol, outcome: Outcome) -> Row:
    score = None if outcome.raw is None else protocol.metrics[metric].scale.score(outcome.raw)
    return Row(
        sample_id, metric, protocol.name, outcome.status, outcome.raw, score, outcome.reason, outcome.details
    )


def within_schema(sample_id: str, metric: str, protocol: Protocol, outcome: Outcome) -> Outcome:
    """The outcome, or a failure if its row would break the protocol's schema."""
    row = msgspec.json.decode(msgspec.json.encode(row_of(sample_id, metric, protocol, outcome)))
    if problems := protocol.row_schema.problems(row):
        return failure(CaseError(f"the row breaks the protocol's schema: {'; '.join(problems)}"))
    return outcome
