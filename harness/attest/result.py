"""A result as files: their names, and how contents become them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from harness.attest.keys import TrustedKey
from harness.attest.signing import sign
from harness.files import checksum_listing, pretty_json
from harness.results.contents import Contents
from harness.results.manifest import PREDICATE_TYPE, LoadedWeight, Manifest, ProtocolEntry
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
    """A result that has been verified."""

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


def signed_files(contents: Contents) -> dict[str, bytes]:
    """Every file of the result, the manifest last."""
    from harness.pages.report import render_report  # its template engine is slow to import

    summary = summarise(contents)
    files = {
        SCORES: encode_lines(contents.rows),
        CASES: encode_lines(contents.cases),
        SUMMARY: pretty_json(summary),
        INPUTS: checksum_listing(contents.inputs),
        REPORT: render_report(contents, summary).encode(),
        **contents.overlays,
    }
    for protocol in contents.distinct_protocols:
        files |= {f"{PROTOCOLS}/{protocol.name}/{name}": content for name, content in protocol.files.items()}
    return files | {MANIFEST: sign(files, PREDICATE_TYPE, describe(contents, summary, now()))}
