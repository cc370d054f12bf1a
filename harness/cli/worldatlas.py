"""`export --format worldatlas-report`."""

from pathlib import Path

import click

import harness
from harness.cli.printing import say, show, show_table
from harness.results.formatting import counted, number


def export_report(results: tuple[Path, ...], output: Path | None, trust: tuple[Path, ...]) -> None:
    if len(results) != 1 or output is None:
        raise click.UsageError("the worldatlas-report format takes one result, and a folder as -o")
    for suite, row in harness.export_worldatlas(results[0], output, trust=trust).items():
        show(f"{suite}: {row.label}, {counted(row.sample_count, 'case')}")
        cells = [
            (
                name,
                number(row.scores.get(name)),
                cell.numeric_count,
                cell.excluded_count,
                ", ".join(f"{caution} in {count}" for caution, count in cell.cautions.items()),
            )
            for name, cell in row.score_details.items()
        ]
        show_table(("metric", "score", "scored", "left out", "cautions"), cells)
        show("".join(f"{note}\n" for note in row.notes))
    say(
        f"Wrote {output}. The rows are in leaderboard-results.json; leaderboard.csv is on the reports' scale."
    )
