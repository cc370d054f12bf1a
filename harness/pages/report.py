"""`report.html`: one file that needs no network."""

from typing import NamedTuple

from harness.pages.charts import curves_of, histogram_of
from harness.pages.rendering import render
from harness.pages.report_data import report_data
from harness.protocol.shipped import standing
from harness.results.causes import causes_of, not_applicable_counts, unscored_videos
from harness.results.cautions import FEW_CLUSTERS, cautions_of
from harness.results.contents import Contents
from harness.results.labels import figure_labels
from harness.results.sections import Section, sections_of
from harness.results.standard import notes_on
from harness.results.stillness import Frozen, frozen_note, frozen_videos, rewarding_metrics
from harness.results.summary import Summary

_LISTED = 100  # causes, and cautions. A click on a video shows its own in any case.


class OnBoard(NamedTuple):
    """What the report of a board's entry links to, from the site's folder."""

    name: str
    archive: str
    unranked_for: list[str]


def render_report(
    contents: Contents, summary: Summary, board: OnBoard | None = None, video_address: str | None = None
) -> str:
    rows, labels = contents.rows_by_metric, figure_labels(contents)
    metrics = {name: label for name, label in labels.items() if not label.is_total}
    cautions, causes = cautions_of(contents)[:_LISTED], causes_of(contents)
    sections = sections_of(contents, summary)
    return render(
        "report.html",
        contents=contents,
        summary=summary,
        board=board,
        standing=standing,
        labels=labels,
        metrics=metrics,
        unscored=unscored_videos(contents),
        causes=causes[:_LISTED],
        further_causes=len(causes[_LISTED:]),
        cautions=cautions,
        notes=notes_on(contents),
        frozen_note=frozen_note(contents),
        sections=[
            (*section, _frozen(section), not_applicable_counts(section.contents)) for section in sections
        ],
        few_clusters=[
            name for name in metrics if any(_has_few_clusters(each.summary, name) for each in sections)
        ],
        enough_clusters=FEW_CLUSTERS,
        scored_under=_scored_under,
        histograms={name: histogram_of(rows[name]) for name in metrics},
        curves={name: curves_of(each, rows[name]) for name, each in summary.over_time.items() if each.curve},
        data=report_data(contents, metrics, cautions) | {"videos": video_address},
    )


def _frozen(section: Section) -> dict[str, Frozen | None]:
    """For each metric and total that rewards stillness."""
    contents = section.contents
    names = (*contents.totals, *contents.protocols)
    return {name: frozen_videos(contents, name) for name in names if rewarding_metrics(contents, name)}


def _has_few_clusters(summary: Summary, metric: str) -> bool:
    return metric in summary.metrics and 0 < summary.metrics[metric].clusters < FEW_CLUSTERS


def _scored_under(summary: Summary, tag: str) -> set[str]:
    """The metrics that have a score for any value of the tag."""
    return {
        name for metrics in summary.by_tag[tag].values() for name, each in metrics.items() if each.counts.ok
    }
