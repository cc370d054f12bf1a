"""Check a result: signature, types, schema, protocol digests, file digests, coverage, then the aggregates."""

import math
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from harness.attest import format_1
from harness.attest.archive import unpacked
from harness.attest.keys import TrustedKey
from harness.attest.result import (
    CASES,
    INPUTS,
    MANIFEST,
    PROTOCOLS,
    REPORT,
    SCORES,
    SUMMARY,
    Result,
    describe,
)
from harness.attest.signing import open_envelope, read_subjects
from harness.errors import InputError, VerificationError
from harness.files import locate, parse_checksum_listing, sha256_file
from harness.protocol.definition import Metric
from harness.protocol.folder import Protocol, digest_of, read_files
from harness.protocol.inclusion import as_included
from harness.protocol.scale import REPORT_SCORE
from harness.protocol.shipped import check_name
from harness.results.contents import Contents
from harness.results.examples import FRAMES_FOLDER
from harness.results.footage import facts_of
from harness.results.manifest import Manifest
from harness.results.quotas import breaks_a_quota
from harness.results.rows import CaseRecord, Row, decode_lines
from harness.results.summary import Summary, summarise
from harness.results.terms import Rulebook

_ARITHMETIC_NOISE = 1e-9  # between two machines' maths libraries


def verify_result(path: Path, keys: Sequence[TrustedKey]) -> Result:
    """`path` is a result's folder or a submission archive."""
    if not path.exists():
        raise InputError(f"{path}: no such result")
    try:
        with unpacked(path, MANIFEST) as folder:
            return _verify_folder(folder, path, keys)
    except VerificationError as error:
        raise VerificationError(f"{path} does not verify: {error}") from None


def _verify_folder(folder: Path, path: Path, keys: Sequence[TrustedKey]) -> Result:
    statement, signer, digest, version = open_envelope(folder / MANIFEST, "result", keys)
    with _blaming(MANIFEST):
        manifest = msgspec.convert(statement.predicate, Manifest)
    protocols, including = _protocols(folder, manifest)
    files = read_subjects(folder, statement, (SCORES, CASES, SUMMARY, INPUTS, REPORT))
    with _blaming(CASES):
        cases = decode_lines(files[CASES], CaseRecord)
    with _blaming(SCORES):
        rows = decode_lines(files[SCORES], Row)
    with _blaming(INPUTS):
        inputs = parse_checksum_listing(files[INPUTS])
    _check_rows(cases, rows, protocols)
    contents = Contents(
        model=manifest.model,
        protocols=protocols,
        weights={
            each.name: {role: weight.sha256 for role, weight in each.weights.items()}
            for each in manifest.protocols
        },
        environments=manifest.environments,
        cases=cases,
        rows=rows,
        inputs=inputs,
        overlays={name: content for name, content in files.items() if name.startswith("overlays/")},
        shard=manifest.shard,
        including=including,
        frames={name: content for name, content in files.items() if name.startswith(FRAMES_FOLDER)},
    )
    with _blaming(SUMMARY):
        summary = msgspec.json.decode(files[SUMMARY], type=Summary)
        recomputed = format_1.summary_as_signed(contents) if version == 1 else summarise(contents)
        _require_same(msgspec.to_builtins(summary), msgspec.to_builtins(recomputed), "")
    with _blaming(MANIFEST):
        expected = describe(contents, recomputed, manifest.created)
        _require_same(msgspec.to_builtins(manifest), msgspec.to_builtins(expected), "")
    if version == 1:
        contents = format_1.migrated(contents)
        summary = summarise(contents)
        manifest = describe(contents, summary, manifest.created)
    _check_left_out(contents)
    if fault := breaks_a_quota(contents):
        raise VerificationError(f"{SCORES}: {fault}")
    return Result(path, contents, summary, manifest, signer, digest, list(files))


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """A trusted key can sign anything, so whatever a file's content provokes is that file's fault."""
    try:
        yield
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, InputError) as error:
        raise VerificationError(f"{name}: {error}") from None


def _protocols(folder: Path, manifest: Manifest) -> tuple[dict[str, Protocol], list[Protocol]]:
    """The protocol of each metric, and the protocols that include others."""
    protocols = []
    for entry in manifest.protocols:
        name = f"{PROTOCOLS}/{entry.name}"
        with _blaming(name):
            try:
                files = read_files(folder / name)
            except (
                InputError
            ) as error:  # A board publishes this, and the folder's path is the organiser's own.
                raise ValueError(str(error).replace(f"{folder / name}", name, 1)) from None
            if digest_of(files) != entry.digest:
                raise ValueError(f"its digest is {digest_of(files)}, but {entry.digest} was signed")
            protocol = Protocol(files, name)
            if protocol.name != entry.name or not set(entry.metrics) <= set(protocol.metrics):
                raise ValueError("it does not have the name and metrics that the manifest gives it")
        check_name(protocol.id)
        protocols.append(protocol)
    pairs = zip(manifest.protocols, as_included(protocols), strict=True)
    by_metric = {metric: protocol for entry, protocol in pairs for metric in entry.metrics}
    return dict(sorted(by_metric.items())), [each for each in protocols if each.definition.includes]


def _check_rows(cases: Sequence[CaseRecord], rows: Sequence[Row], protocols: dict[str, Protocol]) -> None:
    ids = [case.sample_id for case in cases]
    if ids != sorted(set(ids)):
        raise VerificationError(f"{CASES}: the cases are repeated or out of order")
    expected = [
        (sample_id, metric, protocol.name) for sample_id in ids for metric, protocol in protocols.items()
    ]
    found = [(row.sample_id, row.metric, row.protocol) for row in rows]
    if found != expected:
        odd = min(set(found) ^ set(expected), default="repeated or out of order")
        raise VerificationError(f"{SCORES} does not hold exactly one row per case and metric: {odd}")
    for number, row in enumerate(rows, 1):
        if problems := protocols[row.metric].row_schema.problems(msgspec.structs.asdict(row)):
            raise VerificationError(f"{SCORES} line {number}: {'; '.join(problems)}")
        if row.raw is not None and row.score is not None:
            with _blaming(f"{SCORES} line {number}"):
                _check_score(row, row.raw, row.score, protocols[row.metric].metrics[row.metric])


def _check_score(row: Row, raw: float, score: float, metric: Metric) -> None:
    facts_of(row)
    if not _is_close(score, metric.scale.score(raw)):
        raise ValueError(f"the score {score:.6g} does not follow from the raw value {raw:.6g}")
    if metric.report_scale and not _is_close(row.details[REPORT_SCORE], metric.report_scale.score(raw)):
        raise ValueError(f"{REPORT_SCORE} does not follow from the raw value {raw:.6g}")
    if metric.clips and not _is_close(raw, statistics.fmean(clip["score"] for clip in row.details["clips"])):
        raise ValueError("the raw value is not the mean of its clips")
    if metric.weight_by and not row.details[metric.weight_by] > 0:
        raise ValueError(f"its weight in the mean, {metric.weight_by}, is not positive")


def _check_left_out(contents: Contents) -> None:
    rulebook = Rulebook(contents.metrics)
    for case in contents.cases:
        for metric in rulebook.left_out(case):
            if contents.rows_by_key[case.sample_id, metric].status == "ok":
                raise VerificationError(
                    f"{SCORES}: {metric} does not apply to {case.sample_id}, yet has a score"
                )


def _is_close(stated: float, recomputed: float) -> bool:
    return math.isclose(stated, recomputed, rel_tol=_ARITHMETIC_NOISE, abs_tol=_ARITHMETIC_NOISE)


def _require_same(stated: Any, recomputed: Any, where: str) -> None:
    if stated == recomputed:
        return
    if isinstance(stated, dict) and isinstance(recomputed, dict) and stated.keys() == recomputed.keys():
        for key in stated:
            _require_same(stated[key], recomputed[key], f"{where}/{key}")
    elif (
        isinstance(stated, list | tuple)
        and isinstance(recomputed, list | tuple)
        and len(stated) == len(recomputed)
    ):
        for index, pair in enumerate(zip(stated, recomputed, strict=True)):
            _require_same(*pair, f"{where}/{index}")
    elif not (isinstance(stated, float) and isinstance(recomputed, float) and _is_close(stated, recomputed)):
        raise ValueError(
            f"{where} is {str(stated)[:200]}, but the rows and protocols give {str(recomputed)[:200]}"
        )


def verify_inputs(result: Result, root: Path) -> None:
    """Check that the files under `root` are those that were scored."""
    problems = []
    for name, digest in result.contents.inputs.items():
        path = locate(root, name)
        if not path.is_file():
            problems.append(f"{name} is missing")
        elif sha256_file(path) != digest:
            problems.append(f"{name} differs from the file that was scored")
    if problems:
        raise VerificationError("\n  ".join([f"the inputs in {root} do not match {result.path}:", *problems]))
