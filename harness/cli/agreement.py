"""Show how our scores agree with numbers that were never signed."""

from typing import TYPE_CHECKING

from harness.cli.printing import SHOWN, show, show_rest, show_table

if TYPE_CHECKING:
    from harness.formats.agreement import Agreement, Check


def _figure(value: float | str) -> str:
    """Eight digits show a difference that the tightest tolerance refuses."""
    return value if isinstance(value, str) else f"{value:.8g}"


def _verdict(check: "Check") -> str:
    if check.agrees and check.variants and check.without_variants is not None:
        return f"with {' and '.join(check.variants)} ({_figure(check.without_variants)} without)"
    return "yes" if check.agrees else "NO"


def show_agreement(agreement: "Agreement") -> None:
    # The list may be cut short, so differences and means come first.
    checks = sorted(agreement.checks, key=lambda check: (check.agrees, check.subject != "mean"))
    show_table(
        ("metric", "of", "published", "ours", "tolerance", "agrees"),
        (
            (
                each.metric,
                each.subject,
                _figure(each.published),
                _figure(each.ours),
                f"{each.tolerance:.3g}",
                _verdict(each),
            )
            for each in checks[:SHOWN]
        ),
    )
    show_rest(checks)
    show(f"{sum(check.agrees for check in checks)} of {len(checks)} agree.")
    for each in agreement.explanations:
        show(f"{each.variant} is {each.description}. It explains {', '.join(each.metrics)}.")
    if agreement.explanations:
        show("The signed result follows the protocols, without any variant.")
    for metric, variants in agreement.tried.items():
        show(f"No known variant explains {metric} (tried: {', '.join(variants)}).")
    if agreement.left_out:
        show(f"Left out by --metric, so not checked: {', '.join(agreement.left_out)}")
    if agreement.not_checked:
        show(f"Not in these protocols, so not checked: {', '.join(agreement.not_checked)}")
