"""Make an audit of a result, and weigh a stored audit against any result that has the same cases."""

from collections.abc import Iterable, Mapping
from typing import Literal

from harness.attest.audit import Audit, VerifiedAudit
from harness.attest.judging import discrepancy, judge, other_settings, pixels_differ
from harness.attest.result import Result, now
from harness.errors import OUT_OF_RESOURCES, UnavailableError
from harness.files import sha256_bytes
from harness.protocol.conversion import WORLDATLAS_REASON
from harness.results.contents import Contents, require_same_protocols
from harness.results.manifest import Environment
from harness.results.rows import CaseRecord, Row
from harness.results.terms import Rulebook

Bearing = Literal["refutes", "confirms", "confirms a sample", "other inputs"]


def draw_sample(result: Result, size: int, nonce: str) -> list[str]:
    """Anyone can draw it again from the nonce, which the submitter could not have known."""
    ids = [case.sample_id for case in result.contents.cases]
    return sorted(
        sorted(ids, key=lambda each: sha256_bytes(f"{nonce} {result.digest} {each}".encode()))[:size]
    )


def audit_contents(result: Result, again: Contents, nonce: str | None) -> Audit:
    reported, (environment,) = result.contents, again.environments
    require_same_protocols("reproduce", [(str(result.path), reported), ("this run", again)])
    claimed = reported.rows_by_key
    for row in again.rows:
        if row.details.get(OUT_OF_RESOURCES) and claimed[row.sample_id, row.metric].status != row.status:
            raise UnavailableError(
                f"this machine cannot score {row.sample_id}, so there is no audit: {row.reason}"
            )
    others = _other_inputs(result, again.rows, {case.sample_id: case for case in again.cases})
    alike = [row for row in again.rows if (row.sample_id, row.metric) not in others]
    judgement = judge(reported, alike, environment.device_class)
    unproven = [
        discrepancy(claimed[key], again.rows_by_key[key], [f"inputs differ: {', '.join(names)}"])
        for key, names in others.items()
    ]
    differences = _environment_differences(reported.environments, environment)
    if any(pixels_differ(claimed[row.sample_id, row.metric], row) for row in alike):
        differences.append("decoded pixels: some cases decode or re-encode differently here")
    return Audit(
        created=now(),
        result=result.digest,
        model=reported.model.name,
        protocols=[each.id for each in reported.distinct_protocols],
        scope="full" if len(again.cases) == len(reported.cases) else "sample",
        nonce=nonce,
        sample_ids=[case.sample_id for case in again.cases],
        environment=environment,
        environment_differences=differences,
        metrics=judgement.findings,
        discrepancies=judgement.discrepancies + unproven,
        reproduced=not judgement.refutes and not others,
        other_inputs=sorted({sample_id for sample_id, _ in others}),
        submitter=result.signer.keyid,
    )


def bearing_on(result: Result, stored: VerifiedAudit) -> Bearing | None:
    """What the recomputed rows show about this result, whichever result they were made for.

    So a finding follows the rows under any signature. A sample confirms only the result that it was drawn from,
    since another could have been made after the draw.
    """
    audit, reported = stored.audit, result.contents
    is_its_own = audit.result == result.digest
    metrics = {name for name, protocol in reported.ids.items() if protocol in audit.protocols}
    rows = [
        row
        for row in stored.rows
        if row.metric in metrics and (row.sample_id, row.metric) in reported.rows_by_key
    ]
    if stored.cases is None:
        alike = [row for row in rows if _had_same_inputs(reported, row, audit if is_its_own else None)]
    else:
        rows = [row for row in rows if row.sample_id in stored.cases]
        others = _other_inputs(result, rows, stored.cases)
        alike = [row for row in rows if (row.sample_id, row.metric) not in others]
    alike = [row for row in alike if not row.details.get(OUT_OF_RESOURCES)]
    if alike and judge(reported, alike, audit.environment.device_class).refutes:
        return "refutes"
    if len({(row.sample_id, row.metric) for row in alike}) == len(reported.rows):
        return "confirms"
    if not is_its_own:
        return None
    return "confirms a sample" if alike and len(alike) == len(stored.rows) else "other inputs"


def _other_inputs(
    result: Result, rows: Iterable[Row], cases: Mapping[str, CaseRecord]
) -> dict[tuple[str, str], list[str]]:
    """The recomputed rows that come from other files or fields than the reported ones, and what differs."""
    reported = result.contents
    signed = {case.sample_id: case for case in reported.cases}
    rulebooks = {name: Rulebook({name: metric}) for name, metric in reported.metrics.items()}
    others = {}
    for row in rows:
        key = (row.sample_id, row.metric)
        names = rulebooks[row.metric].changes(signed[row.sample_id], cases[row.sample_id])
        unsigned = list(filter(signed[row.sample_id].is_unrecorded, reported.metric(row.metric).reads))
        claimed = reported.rows_by_key[key]
        if unsigned and (claimed.status != row.status or other_settings(claimed, row)):
            names += [f"{name}, which its format did not sign" for name in unsigned]
        if row.status == "error" != claimed.status:  # A field that changes no score can still break a schema.
            was, now = (each[row.sample_id].all_fields() for each in (signed, cases))
            names += [
                name for name in sorted(rulebooks[row.metric].pinned_fields) if was.get(name) != now.get(name)
            ]
        if names:
            others[key] = list(dict.fromkeys(names))
    return others


def _had_same_inputs(reported: Contents, row: Row, own_audit: Audit | None) -> bool:
    """For an audit of format 1, which holds no cases. It also lost the cases' WorldAtlas suites."""
    claimed = reported.rows_by_key[row.sample_id, row.metric]
    if other_settings(claimed, row):
        return False
    if own_audit is None:
        return claimed.status == row.status == "ok" and not pixels_differ(claimed, row)
    if claimed.status != row.status and (claimed.reason or "").startswith(WORLDATLAS_REASON.format(value="")):
        return False
    return not any(
        cause.startswith("inputs differ")
        for each in own_audit.discrepancies
        if each.sample_id == row.sample_id
        for cause in each.causes
    )


def _environment_differences(reported: Iterable[Environment], here: Environment) -> list[str]:
    def facts(environment: Environment) -> dict[str, str | None]:
        providers = environment.providers.items()
        return {
            "device": f"{environment.device_class} ({environment.device_name})",
            "execution": environment.image or environment.execution,
            "harness": f"{environment.harness_version} ({environment.code_digest[:12]})",
            **environment.libraries,
            **{name: f"{each.version} ({each.code_digest[:12]})" for name, each in providers},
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
