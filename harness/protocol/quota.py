"""A metric's quota: only the first few scores of each group of cases count."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from harness.files import Record


class Quota(Record, frozen=True, omit_defaults=True):
    """The cases with the same value of `per` are one group's candidates, in the order of their sample_ids.

    The first `count` scores of a group are kept. If the metric scores clips, each clip is one score.
    """

    count: Annotated[int, Meta(ge=1)]
    per: str
    when: dict[str, str] = {}  # Only cases with these values are candidates. Any other case always counts.

    def group_of(self, labels: Mapping[str, list[str]]) -> str | None:
        """The group of a case with these fields, or None if it is no candidate."""
        if any(value not in labels.get(field, ()) for field, value in self.when.items()):
            return None
        return ", ".join(labels.get(self.per, ())) or None
