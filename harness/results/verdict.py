"""A comparison's outcome in words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from harness.results.formatting import listed


def verdict_on(models: Sequence[str], figures: Iterable[tuple[str, Sequence[int], int]]) -> list[str]:
    """One sentence for the figures of each outcome. A figure is its title, its leaders and its count of clusters."""
    titles = defaultdict(list)
    for title, leaders, clusters in figures:
        titles[_outcome(models, sorted(leaders), clusters)].append(title)
    return [f"{start} {listed(each)}{end}." for (start, end), each in titles.items()]


def _outcome(models: Sequence[str], leaders: Sequence[int], clusters: int) -> tuple[str, str]:
    """The words before the figures' titles, and those after them."""
    ahead = listed([models[place] for place in leaders])
    behind = [name for place, name in enumerate(models) if place not in leaders]
    if not leaders:
        return "No case has a score in every result for", ""
    if clusters < 2:
        return "The cases are too few to tell the results apart on", ""
    if not behind:
        return f"{ahead} cannot be told apart on" if len(
            models
        ) == 2 else "No result is clearly the best on", ""
    if len(leaders) > 1:
        return f"{ahead} lead on", ", with no clear winner among them"
    return f"{ahead} is better than {behind[0] if len(behind) == 1 else 'every other result'} on", ""
