"""Score videos again: to audit a result, or to move to a newer protocol."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from harness.api.reading import Paths, StrPath, as_list, verify
from harness.api.running import Options, plan_for, score, write_run
from harness.attest.audit import Audit, audit_files
from harness.attest.auditing import audit_contents, draw_sample
from harness.attest.folder import claim
from harness.attest.keys import signing_key
from harness.attest.result import Result
from harness.errors import InputError
from harness.files import sha256_file
from harness.inputs.case import SUITE_LINE, Case
from harness.inputs.cases_file import read_cases
from harness.inputs.roots import root_of
from harness.protocol.folder import Protocol
from harness.protocol.shipped import load_protocol, load_with_included, successor
from harness.results.formatting import some
from harness.results.manifest import Model
from harness.results.quotas import earlier_candidates
from harness.results.rows import CaseRecord
from harness.results.side_by_side import SideBySide, side_by_side
from harness.results.terms import Rulebook, inputs_read
from harness.runner.plan import Plan
from harness.runner.records import case_of, located_by
from harness.runner.scoring import Run


def reproduce(
    result: StrPath,
    videos: StrPath,
    output: StrPath,
    *,
    cases: StrPath | None = None,
    images: StrPath | None = None,
    sample: int | None = None,
    trust: Paths = (),
    options: Options | None = None,
) -> Audit:
    """Score a result's videos, or a random sample of them, with the cache off, and write a signed audit."""
    if sample is not None and sample < 1:
        raise InputError("a sample needs at least one case")
    verified = verify(result, trust=trust)
    nonce = secrets.token_hex(16) if sample else None
    ids = set(
        draw_sample(verified, sample, nonce)
        if sample and nonce
        else [case.sample_id for case in verified.contents.cases]
    )
    reported = verified.contents
    earlier = earlier_candidates(reported)
    ids |= {each for sample_id in ids for each in earlier.get(sample_id, ())}
    root = root_of(Path(videos), [case.video for case in reported.cases])
    reads = {field for metric in reported.metrics.values() for field in metric.reads}
    records = [record for record in reported.cases if record.sample_id in ids]
    given = _given_cases(cases, videos, records, reported.protocols.values())
    pinned = Rulebook(reported.metrics).pinned_fields
    chosen = [
        located_by(given[record.sample_id], record, root, pinned) if given else case_of(record, root)
        for record in records
    ]
    chosen = _with_images(chosen, records, Path(images)) if images else chosen
    for record, case in zip(records, chosen, strict=True):
        _require_files(verified, inputs_read(record.inputs, reads), case)
    signing_key()
    with claim(Path(output)) as folder:
        folder.require_empty()
        run = Run(Plan(root, chosen, reported.protocols))
        again = score(run, reported.model, replace(options or Options(), cache=False))
        audit = audit_contents(verified, again, nonce)
        folder.write(audit_files(audit, again))
    return audit


def upgrade(
    result: StrPath,
    videos: StrPath,
    output: StrPath,
    *,
    cases: StrPath | None = None,
    to: Paths = (),
    trust: Paths = (),
    options: Options | None = None,
) -> tuple[Result, list[SideBySide]]:
    """Score an old result's videos under its protocols' successors, or under `to`, as a new result."""
    old = verify(result, trust=trust)
    targets = [each for reference in as_list(to) for each in load_with_included(reference)]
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
    records = old.contents.cases
    if any(SUITE_LINE in record.fields for record in records):
        _require_same_suite(old, protocols)
    root = root_of(Path(videos), [record.video for record in records])
    given, chosen = _given_cases(cases, videos, records, protocols.values()), []
    for record in records:
        chosen.append(given.get(record.sample_id) or case_of(record, root))
        if record.fps:
            chosen[-1].fields.setdefault("fps", record.fps)
        if not given:
            _require_files(old, record.inputs, chosen[-1])
    including = [each for each in targets if each.definition.includes]
    run = Run(Plan(root, chosen, protocols, old.contents.shard, including))
    pairs = zip(old.contents.cases, run.cases, strict=True)
    if changed := [was.video for was, now in pairs if was.inputs.get("video") != now.inputs.get("video")]:
        raise InputError(f"these are not the videos that {old.path} scored: {', '.join(changed[:10])}")
    new = write_run(run, old.contents.model, Path(output), options or Options())
    return new, side_by_side([(old.contents, new.contents)])


def _require_same_suite(old: Result, protocols: Mapping[str, Protocol]) -> None:
    """A suite decides its cases and their fields, such as the length of their clips."""

    def suite_and_list(protocol: Protocol) -> object:
        definition = protocol.definition
        return definition.suite, definition.weights[
            str(definition.cases)
        ].sha256 if definition.suite else None

    for metric, new in protocols.items():
        if new.definition.suite and suite_and_list(new) != suite_and_list(old.contents.protocols[metric]):
            raise InputError(
                f"{new.name} makes other cases of its suite than {old.path} has. "
                f"Score the videos with: harness run VIDEOS -p {new.name}"
            )


def protocol_effect(
    old: StrPath,
    new: StrPath,
    videos: Paths,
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
    for folder in as_list(videos):
        plans = [plan_for(folder, reference, cases, shared, None) for reference in (old, new)]
        before, after = (score(Run(plan), Model(plan.root.name), options or Options()) for plan in plans)
        pairs.append((before, after))
    return side_by_side(pairs)


def _given_cases(
    cases: StrPath | None, videos: StrPath, records: Sequence[CaseRecord], protocols: Iterable[Protocol]
) -> dict[str, Case]:
    if not cases:
        return {}
    scores_prompts = any(each.scores_prompts for each in protocols)
    given = {case.sample_id: case for case in read_cases(Path(cases), Path(videos), None, scores_prompts)}
    if absent := [record.sample_id for record in records if record.sample_id not in given]:
        raise InputError(f"{cases} lacks cases of the result: {some(absent, 10)}")
    return given


def _with_images(cases: Sequence[Case], records: Sequence[CaseRecord], folder: Path) -> list[Case]:
    """Each case gets the file in the folder that has the digest of its signed source image."""
    by_digest = {sha256_file(path): str(path) for path in folder.absolute().iterdir() if path.is_file()}
    found = []
    for case, record in zip(cases, records, strict=True):
        if (digest := record.inputs.get("source_image")) and digest not in by_digest:
            raise InputError(f"{folder} lacks the image with which {record.sample_id} was scored")
        found.append(case.with_file("source_image", by_digest[digest]) if digest else case)
    return found


def _require_files(result: Result, digests: Mapping[str, str], case: Case) -> None:
    if digests.keys() - inputs_read(digests, case.paths).keys():
        raise InputError(
            f"{result.path} was scored with source images, masks or reference videos that it cannot locate; "
            "give a cases file that names them with --cases, or a suite's images with --images"
        )
