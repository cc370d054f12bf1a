"""What `leaderboard.json` holds."""

from typing import Literal

from harness.board.admission import Assurance, IgnoredAudit
from harness.files import Record
from harness.protocol.definition import ProtocolId
from harness.protocol.shipped import Standing
from harness.results.causes import Cause
from harness.results.manifest import Aggregate
from harness.results.statistics import Interval


class Entry(Record, frozen=True):
    result: str  # its digest
    model: str  # No two entries have the same.
    signer: str
    keyid: str
    assurance: Assurance
    auditors: list[str]
    execution: str
    report: str  # its page, from the site's folder
    archive: str  # its signed files, from the site's folder
    frozen_share: float | None  # of its videos, if a metric rewards stillness and the rows record it
    by_tag: dict[str, dict[str, dict[str, Aggregate]]]  # tag, value, and METRIC or GROUP/METRIC, if scored


class NotRanked(Record, frozen=True):
    """Of one that does not verify, nothing is published but its source and the reason."""

    source: str  # the name of the folder or archive
    model: str | None
    reasons: list[str]
    causes: list[Cause] = []  # of its failed and missing videos
    result: str | None = None
    signer: str | None = None
    keyid: str | None = None
    report: str | None = None
    archive: str | None = None


class Place(Record, frozen=True):
    rank: (
        int | None
    )  # one more than the number of entries that are significantly better; None without a score
    rank_range: tuple[int, int] | None  # the best and the worst that the tests leave possible
    result: str
    keyid: str
    model: str
    mean: float | None
    interval: Interval | None
    clusters: int
    scored: int
    not_applicable: int
    frozen_share: float | None  # of the videos behind the mean


class Ranking(Record, frozen=True):
    metric: str  # or a total
    protocol: ProtocolId
    standing: Standing
    higher_is_better: bool
    places: list[Place]  # the best mean first
    title: str
    description: str
    is_total: bool
    rewards_stillness: bool
    group: str  # of the cases, where a protocol keeps some apart, and otherwise empty
    cases: int


class Board(Record, frozen=True):
    format: Literal[2]
    name: str
    cases: int
    rankings: list[Ranking]
    entries: list[Entry]
    unranked: list[NotRanked]
    ignored_audits: list[IgnoredAudit]
    notes: list[str]
    why_no_total: dict[str, str]  # by group
    downloads: dict[str, str]  # the digest of each archive and of the signers' keys

    def entry_of(self, place: Place) -> Entry:
        return next(each for each in self.entries if (each.result, each.keyid) == (place.result, place.keyid))
