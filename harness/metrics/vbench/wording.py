"""A case's words in the form that GRiT and Tag2Text write, which is that of BERT's uncased word pieces."""

import re

from harness.sdk import CaseError

_NAME = re.compile(r"[a-z0-9]+((?: |'| - )[a-z0-9]+)*")


def as_written(given: object, field: str) -> str:
    """The name in lower case, with single spaces, and with a space on each side of a hyphen.

    A name that these networks could never write is refused, because it would score 0 whatever the video shows.

    >>> as_written(" Red  T-shirt", "object")
    'red t - shirt'
    """
    name = " ".join(given.lower().replace("-", " - ").split()) if isinstance(given, str) else ""
    if not _NAME.fullmatch(name):
        raise CaseError(
            f"its {field} must be English words without accents, and with no punctuation but a hyphen "
            f"or an apostrophe, not {given!r}"
        )
    return name
