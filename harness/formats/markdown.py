"""A paper's table in Markdown."""

from harness.formats.paper_table import TIE_MARK, Entry, PaperTable
from harness.formats.tables import markdown_grid, markdown_text


def markdown_paper_table(table: PaperTable) -> str:
    parts = []
    for group, columns in table.blocks:
        titles = (f"{column.title} {'↑' if column.higher_is_better else '↓'}" for column in columns)
        header = list(map(markdown_text, [f"Model, on {group}" if group else "Model", *titles]))
        rows = [
            [markdown_text(model), *(_entry(column.entries[place]) for column in columns)]
            for place, model in enumerate(table.models)
        ]
        parts.append(markdown_grid(header, rows))
    return "\n".join([*parts, markdown_text(" ".join([table.legend, *table.notes]).strip()) + "\n"])


def _entry(entry: Entry | None) -> str:
    if entry is None:
        return "-"
    cell = f"**{entry.mean}**" if entry.is_best else entry.mean + TIE_MARK * entry.is_tied
    return f"{cell} [{', '.join(entry.interval)}]" if entry.interval else cell
