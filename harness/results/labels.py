"""What metrics and totals are called, and the order in which people read them."""

from collections import Counter

from msgspec.structs import replace

from harness.files import Record
from harness.results.contents import Contents


class FigureLabel(Record, frozen=True):
    title: str  # No two figures of a result have the same.
    description: str
    higher_is_better: bool
    is_total: bool


def figure_labels(contents: Contents) -> dict[str, FigureLabel]:
    """Each total, the widest first, and then each metric in its protocol's order."""
    found = {}
    widest = max((len(total.coefficients) for total in contents.totals.values()), default=0)
    for name, total in sorted(contents.totals.items(), key=lambda item: len(item[1].coefficients) < widest):
        label = total.protocol.total_labels[name]
        found[name] = FigureLabel(label.title, label.description, True, is_total=True)
    for protocol in contents.distinct_protocols:
        for name, metric in protocol.metrics.items():
            if contents.ids.get(name) == protocol.id:
                found[name] = FigureLabel(
                    metric.title, metric.description, metric.higher_is_better, is_total=False
                )
    uses = Counter(each.title for each in found.values())
    return {
        name: each if uses[each.title] == 1 else replace(each, title=f"{each.title} ({name})")
        for name, each in found.items()
    }
