"""Names under which results can be told apart."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.attest.result import Result
from harness.errors import InputError
from harness.files import as_text
from harness.results.clusters import plain_text

_KEYID_DIGITS = 12


def name_as_read(result: Result) -> str:
    """Its model's name, without the differences that a reader would not see or mind."""
    return _as_read(result.summary.model)


def _as_read(name: str) -> str:
    return plain_text("".join(each for each in name if unicodedata.category(each) != "Cf")).casefold()


def distinct_names(results: Sequence[Result]) -> list[str]:
    """Each model's name. Where several keys use one name, it comes with its signer and key."""
    keys = defaultdict(set)
    for result in results:
        keys[name_as_read(result)].add(result.signer.keyid)
    return [
        f"{result.summary.model} ({result.signer.name}, key {result.signer.keyid[:_KEYID_DIGITS]})"
        if len(keys[name_as_read(result)]) > 1
        else result.summary.model
        for result in results
    ]


def names_apart(results: Sequence[Result], renamed: Mapping[str, str] | None = None) -> list[str]:
    """A name for each of a user's own results. Those that would share one get the ends of their paths too.

    The keys of `renamed` are such names, or the paths of results.
    """
    names = distinct_names(results)
    for places in _sharing(names):
        for place, end in zip(places, _distinct_ends([results[each].path for each in places]), strict=True):
            names[place] = f"{names[place]} ({end})"
    known = list(names)
    for old, new in (renamed or {}).items():
        paths = [result.path.resolve() for result in results]
        if old not in known and Path(old).resolve() not in paths:
            raise InputError(
                f"cannot rename {old}: it is no result's path, and the models are {', '.join(known)}"
            )
        names[known.index(old) if old in known else paths.index(Path(old).resolve())] = new
    for places in _sharing(names) if renamed else ():
        raise InputError(f"cannot rename: {len(places)} results would be called {names[places[0]]}")
    return names


def _sharing(names: Sequence[str]) -> list[list[int]]:
    """The positions of each name that occurs more than once."""
    places = defaultdict(list)
    for place, name in enumerate(names):
        places[_as_read(name)].append(place)
    return [each for each in places.values() if len(each) > 1]


def _distinct_ends(paths: Sequence[Path]) -> list[str]:
    """The shortest ends that tell the paths apart. One that is given twice is told by its position."""
    whole = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100
    for length in range(1, max(map(len, whole)) + 1):
        ends = [as_text("/".join(parts[-length:])) for parts in whole]
        if len(set(ends)) == len(ends):
            return ends
    return [str(number) for number in range(1, len(paths) + 1)]
