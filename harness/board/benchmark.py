"""A benchmark definition fixes what a board ranks."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from harness.attest.keys import TrustedKey
from harness.board.bounds import Bounds, loose_bounds
from harness.board.drafts import rankable
from harness.errors import InputError
from harness.files import Record, Sha256, read_document
from harness.inputs.case import flattened
from harness.protocol.definition import ProtocolId
from harness.results.contents import Contents
from harness.results.manifest import ImageDigest
from harness.results.rows import CaseRecord
from harness.results.terms import Rulebook

# Format 1 could not pin these. None leaves a field to the majority of the entries.
_NOT_IN_FORMAT_1 = {"benchmark_family": None, "evaluation_start_ratio": None}


class BenchmarkCase(Record, frozen=True, omit_defaults=True):
    sample_id: str
    inputs: dict[str, Sha256] = {}  # the source image, the masks and the reference video
    prompt: str | None = None
    tags: dict[str, list[str]] = {}
    fps: Annotated[float, Meta(gt=0)] | None = None
    fields: dict[str, Any] = {}  # the others that the metrics read

    def as_record(self) -> CaseRecord:
        return CaseRecord(self.sample_id, "", self.inputs, self.prompt, self.tags, self.fps, self.fields)


class Benchmark(Record, frozen=True, kw_only=True):
    format: Literal[1, 2]
    name: str
    metrics: Annotated[dict[str, ProtocolId], Meta(min_length=1)]
    totals: dict[str, ProtocolId] = {}  # those of protocols that include others
    keys: list[TrustedKey]
    images: list[ImageDigest]  # if there are none, native runs are admitted too
    bounds: Bounds = field(default_factory=Bounds)
    cases: Annotated[list[BenchmarkCase], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if len({case.sample_id for case in self.cases}) < len(self.cases):
            raise ValueError("a sample_id is repeated")


def read_benchmark(path: Path) -> Benchmark:
    benchmark = read_document(path, Benchmark, "a benchmark definition")
    if benchmark.format == 1:
        cases = [replace(case, fields=_NOT_IN_FORMAT_1 | case.fields) for case in benchmark.cases]
        return replace(benchmark, cases=cases)
    return benchmark


def benchmark_like(
    contents: Contents, name: str, keys: Iterable[TrustedKey], images: Iterable[str]
) -> Benchmark:
    """The protocols and the cases of a result, with loose bounds around its videos."""
    if not contents.cases:
        raise InputError("the result has no cases")
    contents = rankable(contents)
    pinned = Rulebook(contents.metrics).pinned_fields
    cases = [
        BenchmarkCase(
            case.sample_id,
            case.conditioning,
            case.prompt,
            case.tags,
            case.fps,
            {name: value for name, value in flattened(case.fields).items() if name in pinned},
        )
        for case in contents.cases
    ]
    return Benchmark(
        format=2,
        name=name,
        metrics=contents.ids,
        totals={name: each for name, each in contents.guarded_ids.items() if name not in contents.ids},
        keys=list(keys),
        images=list(images),
        bounds=loose_bounds(contents),
        cases=cases,
    )
