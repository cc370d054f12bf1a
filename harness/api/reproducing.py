"""Score videos again: to audit a result, or to move to a newer protocol."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from harness.api.reading import Paths, StrPath, verify
from harness.api.running import Options, plan_for, score, write_run
from harness.attest.audit import Audit, audit_contents, audit_files, draw_sample
from harness.attest.keys import signing_key
from harness.attest.output import claim
from harness.attest.result import Result
from harness.errors import InputError
from harness.files import locate, video_root
from harness.inputs.case import Case
from harness.inputs.cases_file import read_cases
from harness.protocol.folder import Protocol
from harness.protocol.shipped import load_protocol, successor
from harness.results.manifest import Model
from harness.results.side_by_side import SideBySide, side_by_side
from harness.runner.plan import Plan
from harness.runner.scoring import Run


def reproduce(
    result: StrPath,
    videos: StrPath,
    output: StrPath,
    *,
    cases: StrPath | None = None,
    sample: int | None = None,
    trust: Paths = (),
    options: Options | None = None,
) -> Audit:
    """Score a result's videos, or a random sample of them, with the cache off, and write a signed audit."""
    if sample is not None and sample < 1:
        raise InputError("a sample needs at least one case")
    verified = verify(result, trust=trust)
    nonce = secrets.token_hex(16) if sample else None
    ids = (
        draw_sample(verified, sample, nonce)
        if sample and nonce
        else [case.sample_id for case in verified.contents.cases]
    )
    plan = _plan_again(verified, verified.contents.protocols, Path(videos), cases, set(ids))
    signing_key()
    with claim(Path(output)) as folder:
        folder.require_empty()
        again = score(Run(plan), verified.contents.model, replace(options or Options(), cache=False))
        audit = audit_contents(verified, again, nonce)
        folder.write(audit_files(audit, again.rows))
    return audit


def upgrade(
    result: StrPath,
    videos: StrPath,
    output: StrPath,
    *,
    cases: StrPath | None = None,
    to: Sequence[StrPath] = (),
    trust: Paths = (),
    options: Options | None = None,
) -> tuple[Result, list[SideBySide]]:
    """Score an old result's videos under its protocols' successors, or under `to`, as a new result."""
    old = verify(result, trust=trust)
    targets = [load_protocol(each) for each in to]
    targets = targets or [newer for each in old.contents.distinct_protocols if (newer := successor(each))]
    protocols = {
        metric: each
        for metric, known in old.contents.ids.items()
        for each in targets
        if metric in each.metrics and each.id != known
    }
    if not protocols:
        names = ", ".join(each.name for each in old.contents.distinct_protocols)
        raise InputError(
            f"nothing to upgrade: no newer protocol defines a metric of {names}. Name one with --to."
        )
    run = Run(
        _plan_again(old, protocols, Path(videos), cases, {case.sample_id for case in old.contents.cases})
    )
    pairs = zip(old.contents.cases, run.cases, strict=True)
    if changed := [was.video for was, now in pairs if was.inputs.get("video") != now.inputs.get("video")]:
        raise InputError(f"these are not the videos that {result} scored: {', '.join(changed[:10])}")
    new = write_run(run, old.contents.model, Path(output), options or Options())
    return new, side_by_side([(old.contents, new.contents)])


def protocol_effect(
    old: StrPath,
    new: StrPath,
    videos: Sequence[StrPath],
    *,
    cases: StrPath | None = None,
    options: Options | None = None,
) -> list[SideBySide]:
    """Score each folder of videos, as one model, under both protocols. No result is written."""
    protocols = [load_protocol(old), load_protocol(new)]
    shared = [metric for metric in protocols[0].metrics if metric in protocols[1].metrics]
    if not shared:
        raise InputError("the protocols have no metric in common, so there are no scores to put side by side")
    pairs = []
    for folder in videos:
        plans = [plan_for(folder, reference, cases, shared, None) for reference in (old, new)]
        before, after = (score(Run(plan), Model(plan.root.name), options or Options()) for plan in plans)
        pairs.append((before, after))
    return side_by_side(pairs)


def _plan_again(
    result: Result, protocols: dict[str, Protocol], videos: Path, cases: StrPath | None, ids: Collection[str]
) -> Plan:
    root, records = video_root(videos), [case for case in result.contents.cases if case.sample_id in ids]
    if cases:
        available = {case.sample_id: case for case in read_cases(Path(cases), videos)}
        if absent := [case.sample_id for case in records if case.sample_id not in available]:
            raise InputError(f"{cases} lacks cases of the result: {', '.join(absent[:10])}")
    elif any(record.conditioning for record in records):
        raise InputError(
            f"{result.path} was scored with source images or masks; give its cases file with --cases"
        )
    else:
        available = {}
        for record in records:
            fields = {
                "sample_id": record.sample_id,
                "video": record.video,
                "prompt": record.prompt,
                "tags": record.tags,
            }
            fields = {name: value for name, value in fields.items() if value}
            paths = {"video": str(locate(root, record.video))}
            available[record.sample_id] = Case(
                record.sample_id, record.video, fields, paths, record.sample_id
            )
    chosen = [available[record.sample_id] for record in records]
    for record, case in zip(records, chosen, strict=True):
        if record.fps:
            case.fields.setdefault("fps", record.fps)
    return Plan(root, chosen, protocols)
