"""A result's substance, apart from its files and its signature."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from harness.errors import ProtocolMismatchError
from harness.files import sha256_bytes
from harness.protocol.definition import Metric, ProtocolId, Term
from harness.protocol.folder import Protocol
from harness.protocol.guard import refuse_mixing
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

    def metric(self, name: str) -> Metric:
        return self.protocols[name].metrics[name]

    @cached_property
    def ids(self) -> dict[str, ProtocolId]:
        return {metric: protocol.id for metric, protocol in self.protocols.items()}

    @cached_property
    def distinct_protocols(self) -> list[Protocol]:
        by_name = {protocol.name: protocol for protocol in self.protocols.values()}
        return [by_name[name] for name in sorted(by_name)]

    @cached_property
    def rows_by_metric(self) -> dict[str, list[Row]]:
        """Each list is in the order of `cases`."""
        return {
            metric: self.rows[start :: len(self.protocols)] for start, metric in enumerate(self.protocols)
        }

    @cached_property
    def totals(self) -> dict[str, tuple[Protocol, dict[str, Term]]]:
        return {
            name: (protocol, terms)
            for protocol in self.distinct_protocols
            for name, terms in protocol.definition.totals.items()
        }


def overlay_name(sample_id: str, metric: str) -> str:
    return f"overlays/{sha256_bytes(f'{metric} {sample_id}'.encode())[:32]}.jpg"


def require_same_protocols(action: str, parties: Iterable[tuple[str, Contents]]) -> None:
    """The protocol guard, for results. A draft's digest does not fix its weights, so those must agree too."""
    parties = list(parties)
    refuse_mixing(action, ((label, contents.ids) for label, contents in parties))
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
