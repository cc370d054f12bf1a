"""What a reader of the ranks must know, and what the board leaves out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from harness.results.contents import Contents
from harness.results.footage import repeated_videos, unlike_footage
from harness.results.formatting import some
from harness.results.labels import figure_labels
from harness.results.pairing import figures_of
from harness.results.standard import has_own_cases, notes_on
from harness.results.stillness import frozen_videos, percent, rewarding_metrics


def notes_on_entries(ranked: Mapping[str, Contents], submitted: Mapping[str, Contents]) -> list[str]:
    """Both are by model: what the board ranks of each entry, and all that the entry holds."""
    return [
        *_frozen(ranked),
        *unlike_footage(ranked),
        *_on_suites(ranked),
        *_repeats(ranked),
        *_left_out(ranked, submitted),
    ]


def why_no_total(contents: Contents) -> str | None:
    if contents.totals.keys() & figures_of(contents).keys():
        return None
    if not contents.totals:
        return (
            "There is no total, because the board's protocols define none. "
            "A plain average would mix scales that mean different things."
        )
    name, widest = next(iter(figure_labels(contents).items()))
    total = contents.totals[name]
    if (suite := total.protocol.definition.suite) and has_own_cases(contents, total.protocol):
        return f"There is no total, because {widest.title} is defined only on {suite.title}."
    absent = some(sorted(total.absent))
    return f"There is no total, because {widest.title} needs metrics that this board lacks: {absent}."


def _frozen(ranked: Mapping[str, Contents]) -> Iterator[str]:
    found = {model: frozen_videos(contents) for model, contents in ranked.items()}
    shares = [f"{model} {percent(each.share)}" for model, each in found.items() if each and each.videos]
    if shares:
        first = next(iter(ranked.values()))
        titles = some([first.metric(name).title for name in rewarding_metrics(first)], 6)
        yield f"Frozen or nearly frozen videos raise the score on {titles}. Their shares are: {'; '.join(shares)}."


def _on_suites(ranked: Mapping[str, Contents]) -> Iterator[str]:
    models = defaultdict(list)
    for model, contents in ranked.items():
        for note in notes_on(contents):
            models[note].append(model)
    for note, names in models.items():
        yield note if len(names) == len(ranked) else f"{', '.join(names)}: {note}"


def _repeats(ranked: Mapping[str, Contents]) -> Iterator[str]:
    by_videos = defaultdict(list)
    for model, contents in ranked.items():
        if repeated := repeated_videos(contents):
            yield f"{model}: {len(repeated)} of its {len(contents.cases)} videos are repeated."
        by_videos[tuple(case.inputs.get("video") for case in contents.cases)].append(model)
    for names in by_videos.values():
        if names[1:]:
            yield f"These entries have the same videos: {', '.join(names)}."


def _left_out(ranked: Mapping[str, Contents], submitted: Mapping[str, Contents]) -> Iterator[str]:
    drafts, models = set(), defaultdict(list)
    for model, contents in submitted.items():
        for metric in contents.protocols.keys() - ranked[model].protocols.keys():
            if contents.protocols[metric].is_draft:
                drafts.add(contents.metric(metric).title)
            else:
                models[metric].append(model)
    if drafts:
        yield f"These are not ranked, because their weights have no digest on record: {', '.join(sorted(drafts))}."
    for metric, names in sorted(models.items()):
        yield f"{metric} is not on this board, although {some(names)} scored it."
