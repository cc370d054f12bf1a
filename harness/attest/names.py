"""Names under which results can be told apart."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from harness.attest.result import Result
from harness.results.clusters import plain_text

_KEYID_DIGITS = 12


def name_as_read(result: Result) -> str:
    """Its model's name, without the differences that a reader would not see or mind."""
    visible = "".join(each for each in result.summary.model if unicodedata.category(each) != "Cf")
    return plain_text(visible).casefold()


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
