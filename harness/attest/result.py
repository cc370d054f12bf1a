"""A result as files: their names, and how contents become them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from harness.attest.keys import TrustedKey
from harness.attest.signing import sign
from harness.files import checksum_listing, pretty_json
from harness.results.contents import Contents
from harness.results.examples import kept_frames
from harness.results.manifest import LoadedWeight, Manifest, ProtocolEntry
from harness.results.rows import Row, encode_lines
from harness.results.summary import Summary, summarise

MANIFEST = "manifest.dsse.json"
SCORES = "scores.jsonl"
CASES = "cases.jsonl"
SUMMARY = "summary.json"
INPUTS = "inputs.sha256"
REPORT = "report.html"
PROTOCOLS = "protocols"


@dataclass(frozen=True)
class Result:
    """A result that has been verified. It stands for its path wherever a function takes one.

    Example:
        result = harness.verify("result")
        table = pandas.DataFrame(result.records())
    """

    path: Path
    contents: Contents
    summary: Summary
    manifest: Manifest
    signer: TrustedKey
    digest: str  # of the signed statement; it identifies the result
    files: list[str]  # the signed ones

    @property
    def rows(self) -> list[Row]:
        return self.contents.rows

    @property
    def complete(self) -> bool:
        return self.summary.complete

    @property
    def is_whole(self) -> bool:
        """Whether it is complete, and not just one shard."""
        return self.complete and not self.contents.shard

    def records(self) -> list[dict[str, Any]]:
        """A flat dictionary for each row, with the model, the prompt and the tags.

        A tag's values are joined by commas. One that is named like a column becomes `tag_NAME`.
        """
        cases, records = {case.sample_id: case for case in self.contents.cases}, []
        for row in self.rows:
            case = cases[row.sample_id]
            record = {"model": self.summary.model, **asdict(row), "video": case.video, "prompt": case.prompt}
            del record["details"]
            for tag, labels in case.tags.items():
                record[f"tag_{tag}" if tag in record else tag] = ", ".join(labels)
            records.append(record)
        return records

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Result({str(self.path)!r}, model={self.summary.model!r}, cases={self.summary.cases})"


def describe(contents: Contents, summary: Summary, created: str) -> Manifest:
    classes = sorted({each.device_class for each in contents.environments})
    protocols = []
    for protocol in contents.distinct_protocols:
        metrics = [metric for metric, each in contents.ids.items() if each == protocol.id]
        weights = {
            role: LoadedWeight(
                weight.sha256 or contents.weights[protocol.name][role],
                {each: weight.precision[each] for each in classes if weight.network},
            )
            for role, weight in protocol.weights_for(metrics).items()
        }
        protocols.append(ProtocolEntry(protocol.name, protocol.digest, metrics, weights))
    return Manifest(
        created=created,
        model=contents.model,
        protocols=protocols,
        environments=contents.environments,
        shard=contents.shard,
        complete=summary.complete,
        counts=summary.counts,
        aggregates=summary.metrics,
        totals=summary.totals,
    )


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def signed_files(
    contents: Contents, *, created: str | None = None, video_address: str | None = None
) -> dict[str, bytes]:
    """Every file of the result, the manifest last."""
    from harness.pages.report import render_report  # its template engine is slow to import

    summary = summarise(contents)
    files = {
        SCORES: encode_lines(contents.rows),
        CASES: encode_lines(contents.cases),
        SUMMARY: pretty_json(summary),
        INPUTS: checksum_listing(contents.inputs),
        REPORT: render_report(contents, summary, video_address=video_address).encode(),
        **contents.overlays,
        **kept_frames(contents),
    }
    for protocol in contents.distinct_protocols:
        files |= {f"{PROTOCOLS}/{protocol.name}/{name}": content for name, content in protocol.files.items()}
    return files | {MANIFEST: sign(files, "result", describe(contents, summary, created or now()))}
