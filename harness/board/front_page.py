"""`index.html`: the board as one table and one chart."""

from typing import NamedTuple

from harness.board.records import Board, Entry, Place, Ranking
from harness.pages.rendering import render
from harness.results.cautions import FEW_CLUSTERS
from harness.results.groups import label

_COLOURS = 5  # The chart picks out this many models at most. The styles have a colour for each.


class Line(NamedTuple):
    entry: Entry
    places: list[Place]  # one for each ranking

    @property
    def firsts(self) -> int:
        return sum(place.rank == 1 for place in self.places)


class Axis(NamedTuple):
    """It runs from the worst value that an interval reaches to the best."""

    worst: float
    best: float

    def at(self, value: float) -> float:
        """In percent of its length."""
        length = self.best - self.worst
        return round(100 * (value - self.worst) / length, 1) if abs(length) > 1e-12 else 50


class Table(NamedTuple):
    """The rankings of one group of cases."""

    group: str
    rankings: list[Ranking]
    headline: Ranking | None  # It orders the lines.
    lines: list[Line]

    @property
    def most_firsts(self) -> list[Line]:
        most = max(line.firsts for line in self.lines)
        return [line for line in self.lines if line.firsts == most]

    @property
    def picked(self) -> list[Line]:
        """The chart starts with these."""
        return (self.lines if self.headline else sorted(self.lines, key=lambda line: -line.firsts))[:3]

    @property
    def few_clusters(self) -> list[str]:
        return [
            ranking.title
            for ranking in self.rankings
            if any(0 < place.clusters < FEW_CLUSTERS for place in ranking.places)
        ]


def render_front_page(board: Board) -> str:
    return render(
        "leaderboard.html",
        board=board,
        tables=[_table(board, group) for group in dict.fromkeys(each.group for each in board.rankings)],
        colours=_COLOURS,
        enough_clusters=FEW_CLUSTERS,
        label=label,
        axis_of=_axis,
        values_with_scores=_values_with_scores,
    )


def _table(board: Board, group: str) -> Table:
    """The widest total orders the models, and so does an only metric. Nothing else could, so their names do."""
    rankings = [each for each in board.rankings if each.group == group]
    headline = rankings[0] if rankings[0].is_total or len(rankings) == 1 else None
    entries = [board.entry_of(place) for place in headline.places] if headline else board.entries
    places = [{(place.result, place.keyid): place for place in each.places} for each in rankings]
    lines = [Line(entry, [each[entry.result, entry.keyid] for each in places]) for entry in entries]
    return Table(group, rankings, headline, lines)


def _axis(ranking: Ranking) -> Axis | None:
    values = [
        value
        for each in ranking.places
        if each.mean is not None
        for value in (each.mean, *(each.interval or ()))
    ]
    if not values:
        return None
    return Axis(min(values), max(values)) if ranking.higher_is_better else Axis(max(values), min(values))


def _values_with_scores(board: Board, tag: str, metric: str) -> list[str]:
    """Where each metric has its own prompts, most of a tag's values have no score of it."""
    return sorted(
        {
            value
            for entry in board.entries
            for value, metrics in entry.by_tag[tag].items()
            if metric in metrics
        }
    )
