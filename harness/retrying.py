"""How long to wait before asking a server again."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

MAX_WAIT_SECONDS = 900  # A server that asks for a longer wait counts as unavailable.
MAX_BACKOFF_SECONDS = 60


def may_pass(status: int) -> bool:
    """Whether an HTTP error may go away by itself: a time-out, a rate limit or a fault of the server."""
    return status in (408, 429) or status >= 500


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that `Retry-After` asks for, as a number or as a date. Without one that is valid, 0."""
    text = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text)
    try:
        date = parsedate_tz(text)
        return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
    except (ValueError, OverflowError):
        return 0.0


def seconds_to_wait(failures: int, asked: float) -> float:
    """One second after the first failure, doubling with each, and never less than the server `asked` for."""
    return max(asked, min(2.0 ** (failures - 1), MAX_BACKOFF_SECONDS))
