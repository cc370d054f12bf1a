"""A benchmark definition fixes what a board ranks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from harness.attest.keys import TrustedKey
from harness.attest.result import Result
from harness.errors import InputError
from harness.files import Record, Sha256, read_document
from harness.protocol.definition import ProtocolId
from harness.protocol.shipped import standing
from harness.results.contents import Contents
from harness.results.manifest import ImageDigest
from harness.results.rows import CaseRecord

_NAMED = 3
SUBJECT = "subject_noun"  # the one tag that changes scores


class BenchmarkCase(Record, frozen=True, omit_defaults=True):
    sample_id: str
    inputs: dict[str, Sha256] = {}  # the source image and the masks
    prompt: str | None = None
    tags: dict[str, list[str]] = {}

    def as_record(self) -> CaseRecord:
        return CaseRecord(self.sample_id, "", self.inputs, self.prompt, self.tags)


class Benchmark(Record, frozen=True):
    format: Literal[1]
    name: str
    metrics: Annotated[dict[str, ProtocolId], Meta(min_length=1)]
    keys: list[TrustedKey]
    images: list[ImageDigest]  # if there are none, native runs are admitted too
    cases: Annotated[list[BenchmarkCase], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if len({case.sample_id for case in self.cases}) < len(self.cases):
            raise ValueError("a sample_id is repeated")


def read_benchmark(path: Path) -> Benchmark:
    return read_document(path, Benchmark, "a benchmark definition")


def benchmark_like(
    contents: Contents, name: str, keys: Iterable[TrustedKey] = (), images: Iterable[str] = ()
) -> Benchmark:
    """The protocols and the cases of a result."""
    if not contents.cases:
        raise InputError("the result has no cases")
    cases = [
        BenchmarkCase(case.sample_id, case.conditioning, case.prompt, case.tags) for case in contents.cases
    ]
    return Benchmark(1, name, contents.ids, list(keys), list(images), cases)


def is_draft(result: Result) -> bool:
    return any(standing(protocol) == "draft" for protocol in result.contents.distinct_protocols)


def general_objections(result: Result) -> list[str]:
    """Why no board ranks this result."""
    counts, shard = result.summary.counts, result.contents.shard
    checks = (
        (is_draft(result), "draft: its protocol does not pin every weight"),
        (not result.complete, f"incomplete: {counts.error} rows failed and {counts.missing} are missing"),
        (shard is not None, "incomplete: it is one shard; merge the shards first"),
        (
            "submitter" not in result.signer.roles,
            f"untrusted: the key of {result.signer.name} may not submit",
        ),
    )
    return [reason for applies, reason in checks if applies]


def objections(result: Result, benchmark: Benchmark) -> list[str]:
    """Why this benchmark does not rank it. The protocol guard has already run."""
    contents, reasons = result.contents, general_objections(result)
    found = {case.sample_id: case for case in contents.cases}
    wanted = {case.sample_id: case for case in benchmark.cases}
    shared = [(found[each], case) for each, case in wanted.items() if each in found]
    lists = {
        "incomplete: it lacks the metrics": [
            metric for metric in benchmark.metrics if metric not in contents.ids
        ],
        "incomplete: it lacks the cases": [each for each in wanted if each not in found],
        "it has cases that are not in the benchmark:": [each for each in found if each not in wanted],
        "its source image or masks differ in": [
            case.sample_id for ours, case in shared if ours.conditioning != case.inputs
        ],
        "its subject_noun differs in": [
            case.sample_id
            for ours, case in shared
            if case.tags.get(SUBJECT) not in (None, ours.tags.get(SUBJECT))
        ],
        "its prompt differs in": [
            case.sample_id for ours, case in shared if case.prompt and ours.prompt not in (None, case.prompt)
        ],
    }
    reasons += [f"{reason} {_some(names)}" for reason, names in lists.items() if names]
    if benchmark.images and any(each.image not in benchmark.images for each in contents.environments):
        reasons.append("it was not scored in an approved container image")
    return reasons


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
