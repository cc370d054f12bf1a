"""Read a spreadsheet of ratings: a row for each video and rater, and a column for each dimension."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from harness.errors import InputError
from harness.inputs import user_files

Video = tuple[str, str]  # the model and the sample_id
_KEYS = ("model", "sample_id", "rater")
_NUMBER = re.compile(r"[-+]?([0-9]{1,9}([.,][0-9]+)?|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?")


@dataclass(frozen=True)
class Ratings:
    dimensions: list[str]
    means: dict[Video, dict[str, float]]  # over the raters
    other_models: list[str]  # rated, but not among the results


def read_ratings(
    path: Path, sample_ids: Mapping[str, Collection[str]], chosen: Sequence[str] = ()
) -> Ratings:
    """`sample_ids` are by model. Unless some are `chosen`, every column that holds a number is a dimension."""
    if not user_files.is_csv(path):
        raise InputError(f"{path}: ratings come as a .csv or .tsv file")
    rows = user_files.read_rows(path, _KEYS[:2])
    numeric = (name for _, row in rows for name, text in row.items() if _NUMBER.fullmatch(text))
    dimensions = [name for name in dict.fromkeys(numeric) if name not in _KEYS]
    if unknown := [name for name in chosen if user_files.column_name(name) not in dimensions]:
        raise InputError(f"{path} has no column of numbers called {', '.join(unknown)}")
    dimensions = list(dict.fromkeys(map(user_files.column_name, chosen))) or dimensions
    spellings = {model: _spellings(ids) for model, ids in sample_ids.items()}
    values: dict[Video, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    seen: dict[tuple[Video, str], str] = {}
    others = set()
    for where, row in rows:
        model, written, rater = (unicodedata.normalize("NFC", row.get(key, "")) for key in _KEYS)
        if not model or not written:
            raise InputError(f"{path} {where}: the model or the sample_id is empty")
        if model not in spellings:
            if model not in others and (meant := _resembling(model, sample_ids)):
                raise InputError(
                    f"{path} {where}: no result is of {model!r}. Write {meant!r} if that is meant, or remove its rows"
                )
            others.add(model)
            continue
        if written not in spellings[model]:
            raise InputError(f"{path} {where}: the result of {model} has no sample_id {written!r}")
        video = model, spellings[model][written]
        if (earlier := seen.setdefault((video, rater), where)) != where:
            raise InputError(
                f"{path} {where}: {earlier} rates the same video. Name each rater in a column `rater`"
            )
        for name in filter(row.get, dimensions):
            if not _NUMBER.fullmatch(row[name]):
                raise InputError(f"{path} {where}: {name} is {row[name]!r}, not a number")
            values[video][name].append(float(row[name].replace(",", ".")))
    if unrated := sorted(set(sample_ids) - {model for model, _ in values}):
        raise InputError(f"{path} has no rating of {', '.join(unrated)}")
    means = {video: {name: fmean(each) for name, each in rated.items()} for video, rated in values.items()}
    return Ratings(dimensions, means, sorted(others))


def _resembling(name: str, models: Collection[str]) -> str | None:
    plain = {model.casefold(): model for model in models}
    close = difflib.get_close_matches(unicodedata.normalize("NFKC", name).casefold(), plain, 1, 0.9)
    return plain[close[0]] if close else None


def _spellings(sample_ids: Collection[str]) -> dict[str, str]:
    """A spreadsheet saves 0007 as 7. That is understood wherever it can mean only one case."""
    stripped = defaultdict(list)
    for each in filter(str.isdecimal, sample_ids):
        stripped[each.lstrip("0") or "0"].append(each)
    return {short: ids[0] for short, ids in stripped.items() if len(ids) == 1} | {
        each: each for each in sample_ids
    }
