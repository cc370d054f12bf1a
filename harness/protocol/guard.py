"""The one rule that keeps protocol versions apart. It has no override."""

from collections.abc import Iterable, Mapping

from harness.errors import ProtocolMismatchError
from harness.protocol.definition import ProtocolId


def refuse_mixing(action: str, parties: Iterable[tuple[str, Mapping[str, ProtocolId]]]) -> None:
    """Each party is a label and its metrics' protocols. A metric, and a name, must each mean one digest."""
    first_seen: dict[str, tuple[str, ProtocolId]] = {}
    for label, metrics in parties:
        for metric, protocol in metrics.items():
            for subject in (f"the metric {metric}", f"the name {protocol.name}"):
                first_label, first = first_seen.setdefault(subject, (label, protocol))
                if first.digest != protocol.digest:
                    raise ProtocolMismatchError(
                        f"cannot {action}: {subject} stands for two protocols.\n"
                        f"  {first_label}: {first}\n  {label}: {protocol}"
                    )
