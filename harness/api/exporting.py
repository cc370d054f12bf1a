"""Write results as tables, or in other tools' formats."""

from collections.abc import Mapping

from harness.api.reading import Paths, as_list, verify
from harness.formats.export import export_results
from harness.formats.paper_table import TableStyle


def export(
    results: Paths,
    form: str,
    *,
    trust: Paths = (),
    rename: Mapping[str, str] | None = None,
    digits: int | None = None,
    percent: bool = False,
    intervals: bool = False,
) -> bytes:
    """`form` is latex, markdown, csv, vbench, vbench-zip, worldatlas, vmbench-results or vmbench-scores.

    `rename` gives a table new names, by a model's name or a result's path. The last three shape latex and markdown.

    Example:
        table = harness.export(["ours", "baseline"], "latex", percent=True, rename={"samples": "Ours"})
    """
    verified = [verify(path, trust=trust) for path in as_list(results)]
    return export_results(verified, form, rename or {}, TableStyle(digits, percent, intervals))
