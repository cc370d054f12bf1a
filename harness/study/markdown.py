"""An alignment as Markdown tables."""

from harness.formats.tables import markdown_table
from harness.results.formatting import number, span
from harness.study.alignment import Alignment, Correlations


def markdown_tables(alignment: Alignment) -> str:
    def correlations(table: Correlations) -> str:
        rows = [
            [name, *(f"{number(each.rho)} ({span(each.interval)})" for each in row.values())]
            for name, row in table.items()
        ]
        return markdown_table(["Metric", *next(iter(table.values()))], rows)

    accuracies = [
        [
            each.label,
            number(each.accuracy),
            span(each.interval),
            *map(str, (each.pairs, each.rating_ties, each.metric_ties)),
        ]
        for each in alignment.accuracies
    ]
    header = ["Metrics", "Accuracy", "95% interval", "Pairs", "Rating ties", "Metric ties"]
    sections = {
        "Spearman's rho with the ratings (95% interval)": correlations(alignment.spearman),
        "Pairwise accuracy, ties left out": markdown_table(header, accuracies),
        "Spearman's rho between metrics (95% interval)": correlations(alignment.between_metrics),
    }
    return "\n".join(f"## {title}\n\n{table.rstrip()}\n" for title, table in sections.items())
