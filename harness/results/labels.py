"""What metrics and totals are called, and the order in which people read them."""

from collections import Counter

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
        found[name] = (label.title, label.description, True, True)
    for protocol in contents.distinct_protocols:
        for name, metric in protocol.metrics.items():
            if contents.ids.get(name) == protocol.id:
                found[name] = (metric.title, metric.description, metric.higher_is_better, False)
    uses = Counter(title for title, *_ in found.values())
    return {
        name: FigureLabel(title if uses[title] == 1 else f"{title} ({name})", *rest)
        for name, (title, *rest) in found.items()
    }
