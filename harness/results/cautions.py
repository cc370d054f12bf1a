"""When a score means less than it seems."""

from collections import defaultdict
from typing import NamedTuple

from harness.protocol.definition import Metric
from harness.results.contents import Contents
from harness.results.rows import Row
from harness.results.stillness import is_frozen

FROZEN = "The video is frozen or nearly so, and the metric rewards that."
FEW_CLUSTERS = 10  # With fewer, an interval is itself a rough guess.


class Caution(NamedTuple):
    sentence: str
    metrics: list[str]
    videos: list[str]  # by sample_id


def cautions_on(row: Row, metric: Metric) -> list[str]:
    """A sentence for a frozen video, for each of the protocol's cautions that holds, and for the rule's note."""
    if row.status != "ok":
        return []
    clips = row.details.get("clips")
    parts = [row.details, *(clips if isinstance(clips, list) else ())]
    parts = [part for part in parts if isinstance(part, dict)]
    found = [FROZEN] if metric.rewards_stillness and is_frozen(row) else []
    found += [text for key, text in metric.cautions.items() if any(part.get(key) for part in parts)]
    found += [str(part["note"]) for part in parts if "note" in part]
    return list(dict.fromkeys(found))


def cautions_of(contents: Contents) -> list[Caution]:
    """The most common comes first."""
    rows = defaultdict(list)
    for row in contents.rows:
        for sentence in cautions_on(row, contents.metrics[row.metric]):
            rows[sentence].append(row)
    cautions = [
        Caution(sentence, sorted({row.metric for row in found}), sorted({row.sample_id for row in found}))
        for sentence, found in rows.items()
    ]
    return sorted(cautions, key=lambda caution: -len(caution.videos))
