"""Decide which results a board ranks, and how far each has been audited."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.attest.audit import AUDIT_ENVELOPE, Audit, verify_audit
from harness.attest.keys import TrustedKey
from harness.attest.result import Result
from harness.attest.verification import verify_result
from harness.board.benchmark import (
    SUBJECT,
    Benchmark,
    benchmark_like,
    general_objections,
    is_draft,
    objections,
)
from harness.errors import VerificationError
from harness.files import Record, sha256_json
from harness.protocol.guard import refuse_mixing

Assurance = Literal["self-reported", "spot-audited", "fully recomputed"]


class Unranked(Record, frozen=True):
    source: str  # the name of the folder or archive
    model: str | None  # None where nothing in it can be believed
    reasons: list[str]


@dataclass(frozen=True)
class Admitted:
    result: Result
    assurance: Assurance
    auditors: list[str]


@dataclass(frozen=True)
class Admission:
    benchmark: Benchmark | None  # None if none was given and no result could stand in for one
    admitted: list[Admitted]
    unranked: list[Unranked]


def guard(results: Sequence[Result], benchmark: Benchmark | None) -> None:
    """Drafts are never ranked, so they cannot be mixed in."""
    parties = [(str(result.path), result.contents.ids) for result in results if not is_draft(result)]
    refuse_mixing(
        "rank", [(f"the benchmark {benchmark.name}", benchmark.metrics), *parties] if benchmark else parties
    )


def admit(paths: Sequence[Path], keys: Sequence[TrustedKey], benchmark: Benchmark | None) -> Admission:
    """`paths` are results, archives and audits."""
    results: dict[str, Result] = {}
    audits: list[tuple[Audit, TrustedKey]] = []
    unranked = []
    for path in paths:
        source = path.resolve().name
        try:
            if (path / AUDIT_ENVELOPE).exists():
                audit, auditor = verify_audit(path, keys)
                if "auditor" not in auditor.roles:
                    raise VerificationError(f"the audit is ignored: the key of {auditor.name} may not audit")
                audits.append((audit, auditor))
            else:
                result = verify_result(path, keys)
                results.setdefault(result.digest, result)
        except VerificationError as error:
            unranked.append(Unranked(source, None, [str(error).replace(str(path), source)]))
    guard(list(results.values()), benchmark)
    benchmark = benchmark or _most_shared([each for each in results.values() if not general_objections(each)])
    admitted = []
    for result in results.values():
        own_audits = [(audit, auditor) for audit, auditor in audits if audit.result == result.digest]
        reasons = objections(result, benchmark) if benchmark else general_objections(result)
        reasons += [
            f"it did not reproduce in an audit by {key.name}"
            for audit, key in own_audits
            if not audit.reproduced
        ]
        if reasons:
            unranked.append(Unranked(result.path.resolve().name, result.summary.model, reasons))
            continue
        scopes = {audit.scope for audit, _ in own_audits}
        assurance: Assurance = (
            "fully recomputed" if "full" in scopes else "spot-audited" if scopes else "self-reported"
        )
        admitted.append(Admitted(result, assurance, sorted({key.name for _, key in own_audits})))
    return Admission(benchmark, admitted, unranked)


def _most_shared(results: Sequence[Result]) -> Benchmark | None:
    """Without a definition: the metrics and cases that most results have; on a tie, the larger set."""
    candidates = [benchmark_like(result.contents, "Leaderboard") for result in results]
    keys = [
        sha256_json(
            [each.metrics, [[case.sample_id, case.inputs, case.tags.get(SUBJECT)] for case in each.cases]]
        )
        for each in candidates
    ]
    votes = Counter(keys)
    ranked = zip(keys, candidates, strict=True)
    best = max(
        ranked, key=lambda pair: (votes[pair[0]], len(pair[1].cases), len(pair[1].metrics)), default=None
    )
    return best[1] if best else None
