"""Rows from the files that users write: JSON Lines, JSON, or a spreadsheet's CSV."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import InputError
from harness.files import read_bounded
from harness.inputs.limits import MAX_CASES_BYTES

Rows = list[tuple[str, dict[str, Any]]]  # where in the file, and the fields
Parse = Callable[[str, object], Any]  # It is given JSON text, and where that stands.


def read_text(path: Path) -> str:
    try:
        return read_bounded(path, MAX_CASES_BYTES).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path} line {line}: not UTF-8. Save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')"
        ) from None


def parse_json(text: str, where: object) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = text.encode().count(b"\n", 0, int(offset[1])) + 1 if offset and "\n" in text else None
        raise InputError(f"{where}{f' line {line}' if line else ''}: {error}") from None


def is_csv(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def read_rows(path: Path, *headers: Collection[str], parse: Parse = parse_json) -> Rows:
    """Each of `headers` is a set of columns that marks a CSV file's header row. CSV values stay text."""
    text = read_text(path)
    if is_csv(path):
        return _csv_rows(path, text, headers)
    if text.lstrip().startswith("["):
        rows = [(f"entry {number}", row) for number, row in enumerate(parse(text, path), 1)]
    else:
        rows = list(_json_lines(path, text, parse))
    for where, row in rows:
        if not isinstance(row, dict):
            raise InputError(f"{path} {where}: expected a JSON object")
    return rows


def _json_lines(path: Path, text: str, parse: Parse) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            yield f"line {number}", parse(line.strip(), f"{path} line {number}")


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _csv_rows(path: Path, text: str, headers: Sequence[Collection[str]]) -> Rows:
    """The delimiter is the one under which a header row appears. Title rows above it are passed over."""
    for delimiter in ",;\t":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        columns: list[str] = []
        rows = []
        try:
            for cells in reader:
                if columns and any(cell.strip() for cell in cells):
                    where = f"line {reader.line_num}"
                    rows.append((where, _by_column(columns, cells, f"{path} {where}")))
                elif not columns and any(set(each) <= set(map(column_name, cells)) for each in headers):
                    columns = _unique_columns(cells, f"{path} line {reader.line_num}")
        except csv.Error as error:
            if columns:
                raise InputError(f"{path} line {reader.line_num}: {error}") from None
        if columns:
            return rows
    raise InputError(f"{path}: no header row with the columns {' or '.join(map(', '.join, headers))}")


def _unique_columns(cells: list[str], where: str) -> list[str]:
    columns = [column_name(cell) for cell in cells]
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise InputError(f"{where}: the column {name} is repeated")
    return columns


def _by_column(columns: list[str], cells: list[str], where: str) -> dict[str, str]:
    if any(cell.strip() for cell in cells[len(columns) :]):
        raise InputError(f"{where}: more cells than columns; quote any cell that holds the delimiter")
    return {name: cell.strip() for name, cell in zip(columns, cells, strict=False) if name and cell.strip()}
