"""Decide which results a board ranks, and how far each has been audited. The order of the arguments plays no part."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness.attest.audit import AUDIT_ENVELOPE, VerifiedAudit, verify_audit
from harness.attest.auditing import bearing_on
from harness.attest.keys import TrustedKey
from harness.attest.names import distinct_names, name_as_read
from harness.attest.result import Result
from harness.attest.verification import verify_result
from harness.board.benchmark import Benchmark
from harness.board.drafts import rankable
from harness.board.requirements import Requirements, by_majority, defined_by, general_objections, is_draft
from harness.errors import VerificationError
from harness.files import Record, as_text
from harness.protocol.guard import refuse_mixing

Assurance = Literal["self-reported", "spot-audited", "fully recomputed"]


class Unranked(Record, frozen=True):
    source: str  # the name of the folder or archive
    model: str | None  # None where nothing in it can be believed
    reasons: list[str]


class IgnoredAudit(Record, frozen=True, order=True):
    source: str
    reason: str


@dataclass
class Candidate:
    """A verified result, and what has been found about it."""

    result: Result
    name: str
    reasons: list[str]  # It is ranked if there are none.
    assurance: Assurance = "self-reported"
    auditors: set[str] = field(default_factory=set)

    @property
    def source(self) -> str:
        return _source(self.result.path)


@dataclass(frozen=True)
class Admission:
    requirements: Requirements | None  # None if there is no definition, and no result to take them from
    admitted: list[Candidate]
    unranked: list[Unranked]  # They do not verify.
    ignored_audits: list[IgnoredAudit]
    refused: list[Candidate]  # They verify, but something speaks against them.


def guard(results: Sequence[Result], benchmark: Benchmark | None) -> None:
    """Drafts are never ranked, so they cannot be mixed in."""
    parties = [
        (str(result.path), rankable(result.contents).guarded_ids)
        for result in results
        if not is_draft(result)
    ]
    if benchmark:
        parties.insert(0, (f"the benchmark {benchmark.name}", benchmark.metrics | benchmark.totals))
    refuse_mixing("rank", parties)


def admit(paths: Sequence[Path], keys: Sequence[TrustedKey], benchmark: Benchmark | None) -> Admission:
    """`paths` are results, archives and audits."""
    results, audits = dict[tuple[str, str], Result](), list[tuple[str, VerifiedAudit]]()
    unranked, ignored = list[Unranked](), list[IgnoredAudit]()
    for path in sorted(set(paths), key=lambda path: (_source(path), path)):
        source, is_audit = _source(path), (path / AUDIT_ENVELOPE).exists()
        try:
            if is_audit:
                audits.append((source, verify_audit(path, keys)))
            else:
                result = verify_result(path, keys)
                results.setdefault((result.digest, result.signer.keyid), result)
        except VerificationError as error:
            reason = as_text(str(error).replace(str(path), source, 1))
            if is_audit:
                ignored.append(IgnoredAudit(source, reason))
            else:
                unranked.append(Unranked(source, None, [reason]))
    verified = list(results.values())
    guard(verified, benchmark)
    candidates = [
        Candidate(result, name, general_objections(result))
        for result, name in zip(verified, distinct_names(verified), strict=True)
    ]
    ignored += [IgnoredAudit(source, why) for source, audit in audits if (why := _apply(audit, candidates))]
    voters = [each.result for each in _latest(candidates).values()]
    requirements = defined_by(benchmark, voters) if benchmark else by_majority(voters) if voters else None
    for each in candidates:
        each.reasons += requirements.objections(each.result) if requirements else []
    latest = _latest(candidates)
    for each in candidates:
        if not each.reasons and (kept := latest[_identity(each)]) is not each:
            each.reasons.append(f"a key has one entry per model name, and {kept.source} is its latest")
    unranked.sort(key=lambda each: (each.source, each.reasons))
    admitted = sorted(latest.values(), key=lambda each: (each.name, each.result.digest))
    requirements = requirements and requirements.with_cases_of([each.result.contents for each in admitted])
    return Admission(
        requirements, admitted, unranked, sorted(ignored), [each for each in candidates if each.reasons]
    )


def _source(path: Path) -> str:
    return as_text(path.resolve().name)


def _identity(candidate: Candidate) -> tuple[str, str]:
    return candidate.result.signer.keyid, name_as_read(candidate.result)


def _latest(candidates: Iterable[Candidate]) -> dict[tuple[str, str], Candidate]:
    """For each key and model name, the latest candidate that nothing speaks against."""
    by_age = sorted(candidates, key=lambda each: (each.result.manifest.created, each.result.digest))
    return {_identity(each): each for each in by_age if not each.reasons}


def _apply(stored: VerifiedAudit, candidates: Sequence[Candidate]) -> str | None:
    """Enter an audit's finding with every candidate that it bears on, or say why it counts for nothing."""
    auditor = stored.auditor
    if "auditor" not in auditor.roles:
        return f"the key of {auditor.name} may not audit"
    audited = [each for each in candidates if each.result.digest == stored.audit.result]
    if auditor.keyid in (stored.audit.submitter, *(each.result.signer.keyid for each in audited)):
        return f"{auditor.name} audited a result signed by the same key"
    bearings = [
        (each, bearing_on(each.result, stored))
        for each in candidates
        if each.result.signer.keyid != auditor.keyid
    ]
    for each, bearing in bearings:
        if bearing == "refutes":
            each.reasons = sorted({*each.reasons, f"it did not reproduce in an audit by {auditor.name}"})
        elif bearing in ("confirms", "confirms a sample"):
            each.auditors.add(auditor.name)
            if each.assurance != "fully recomputed":
                each.assurance = "fully recomputed" if bearing == "confirms" else "spot-audited"
    if any(bearing == "other inputs" for _, bearing in bearings):
        return f"{auditor.name} scored other videos or cases than those of {audited[0].source}"
    return None if any(bearing for _, bearing in bearings) else "its result is not among those given"
