"""A result's substance, apart from its files and its signature."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec import structs

from harness.errors import ProtocolMismatchError
from harness.files import sha256_bytes
from harness.protocol.definition import Metric, ProtocolId
from harness.protocol.folder import Protocol
from harness.protocol.guard import refuse_mixing
from harness.protocol.totals import LinearTotal, linear_totals
from harness.results.clusters import clusters_of
from harness.results.manifest import Environment, Model, Shard
from harness.results.rows import CaseRecord, Row


@dataclass(frozen=True)
class Contents:
    model: Model
    protocols: dict[str, Protocol]  # by metric, sorted
    weights: dict[str, dict[str, str]]  # protocol name, role, digest
    environments: list[Environment]
    cases: list[CaseRecord]  # sorted by sample_id
    rows: list[Row]  # one per case and metric, in that order
    inputs: dict[str, str]  # path from VIDEOS, digest
    overlays: dict[str, bytes]  # by `overlay_name`
    shard: Shard | None
    including: Sequence[Protocol] = ()  # They include those above, and may have totals but no rows here.
    all_cases: Sequence[CaseRecord] = ()  # Where results are compared, the cases of all decide the clusters.
    frames: dict[str, bytes] = field(default_factory=dict)  # by `frame_name`, of the report's examples

    def metric(self, name: str) -> Metric:
        return self.protocols[name].metrics[name]

    def protocol_of(self, name: str) -> Protocol:
        """The protocol of a metric or of a total."""
        return self.protocols.get(name) or self.totals[name].protocol

    def narrowed(
        self, metrics: Collection[str], cases: Sequence[CaseRecord], including: Sequence[Protocol]
    ) -> "Contents":
        """Only these metrics, with the prompts, tags and totals that all the compared results are given."""
        described = {case.sample_id: case for case in cases}
        return replace(
            self,
            protocols={name: protocol for name, protocol in self.protocols.items() if name in metrics},
            cases=[_described_as(case, described[case.sample_id]) for case in self.cases],
            rows=[row for row in self.rows if row.metric in metrics],
            including=including,
            all_cases=cases,
        )

    def renamed(self, name: str) -> "Contents":
        return replace(self, model=structs.replace(self.model, name=name))

    def clusters(self, metric: str) -> dict[str, str]:
        """By sample_id."""
        return self._clusters[self.protocols[metric].videos_named_by_prompt]

    @cached_property
    def _clusters(self) -> dict[bool, dict[str, str]]:
        kinds = {protocol.videos_named_by_prompt for protocol in self.protocols.values()}
        return {kind: clusters_of(self.all_cases or self.cases, kind) for kind in kinds}

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {name: self.metric(name) for name in self.protocols}

    @cached_property
    def ids(self) -> dict[str, ProtocolId]:
        return {metric: protocol.id for metric, protocol in self.protocols.items()}

    @cached_property
    def guarded_ids(self) -> dict[str, ProtocolId]:
        """`ids`, and the totals that span protocols. Each of these names must mean one thing."""
        return self.ids | {name: each.id for each in self.including for name in each.definition.totals}

    @cached_property
    def distinct_protocols(self) -> list[Protocol]:
        by_name = {protocol.name: protocol for protocol in (*self.including, *self.protocols.values())}
        return [by_name[name] for name in sorted(by_name)]

    @cached_property
    def rows_by_metric(self) -> dict[str, list[Row]]:
        """Each list is in the order of `cases`."""
        return {
            metric: self.rows[start :: len(self.protocols)] for start, metric in enumerate(self.protocols)
        }

    @cached_property
    def rows_by_key(self) -> dict[tuple[str, str], Row]:
        """By sample_id and metric."""
        return {(row.sample_id, row.metric): row for row in self.rows}

    @cached_property
    def totals(self) -> dict[str, LinearTotal]:
        return linear_totals(self.protocols, self.distinct_protocols)


def _described_as(case: CaseRecord, shared: CaseRecord) -> CaseRecord:
    return structs.replace(case, prompt=shared.prompt, tags=shared.tags)


def overlay_name(sample_id: str, metric: str) -> str:
    return f"overlays/{sha256_bytes(f'{metric} {sample_id}'.encode())[:32]}.jpg"


def require_same_protocols(action: str, parties: Iterable[tuple[str, Contents]]) -> None:
    """The protocol guard, for results. A draft's digest does not fix its weights, so those must agree too."""
    parties = list(parties)
    refuse_mixing(action, ((label, contents.guarded_ids) for label, contents in parties))
    first_seen: dict[tuple[str, str], tuple[str, str]] = {}
    for label, contents in parties:
        for protocol, weights in contents.weights.items():
            for role, digest in weights.items():
                first_label, first = first_seen.setdefault((protocol, role), (label, digest))
                if first != digest:
                    raise ProtocolMismatchError(
                        f"cannot {action}: the draft {protocol} ran with two {role} weights.\n"
                        f"  {first_label}: sha256:{first}\n  {label}: sha256:{digest}"
                    )
