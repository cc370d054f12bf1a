"""Show how our scores agree with numbers that were never signed."""

from typing import TYPE_CHECKING

from harness.cli.printing import SHOWN, show, show_rest, show_table
from harness.results.formatting import figure

if TYPE_CHECKING:
    from harness.formats.agreement import Agreement


def show_agreement(agreement: "Agreement") -> None:
    checks = sorted(agreement.checks, key=lambda check: check.agrees)
    show_table(
        ("metric", "of", "published", "ours", "tolerance", "agrees"),
        (
            (
                each.metric,
                each.subject,
                *map(figure, (each.published, each.ours, each.tolerance)),
                "yes" if each.agrees else "NO",
            )
            for each in checks[:SHOWN]
        ),
    )
    show_rest(checks)
    show(f"{sum(check.agrees for check in checks)} of {len(checks)} agree.")
    if agreement.not_checked:
        show(f"Not in these protocols, so not checked: {', '.join(agreement.not_checked)}")
