"""Copy what an address serves into a file, through rate limits and broken connections."""

import logging
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, BinaryIO

from harness.retrying import MAX_WAIT_SECONDS, may_pass, retry_after, seconds_to_wait

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 30
MAX_UNSTATED_BYTES = 8 << 30  # This bounds an archive, and a file whose size no protocol states.
MAX_FAILURES = 6  # These are counted in a row: an attempt that gets further starts the count again.
MAX_FAILURES_TO_CONNECT = 3  # This applies until the server has answered once.


class DownloadError(Exception):
    """One source did not give the file. The message says why."""


class UnreachableError(DownloadError):
    """No connection could be made, so the host's other files are not worth trying."""


class _PassingError(DownloadError):
    """Another attempt may succeed, after the seconds that the server `asked` for."""

    def __init__(self, reason: str, asked: float = 0) -> None:
        super().__init__(reason)
        self.asked = asked


@dataclass(frozen=True)
class Request:
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # They may hold a token.
    timeout: float = TIMEOUT_SECONDS


def transfer(request: Request, path: Path, label: str, size: int | None, resume: bool) -> None:
    """Fill `path` with at most `size` bytes. With `resume`, the bytes that it holds are not asked for again."""
    import httpx

    path.parent.mkdir(parents=True, exist_ok=True)
    with _client(request) as client, os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
        failures, answered, furthest = 0, False, file.seek(0, os.SEEK_END)
        while True:
            start = file.tell() if resume else 0
            wanted = {"Range": f"bytes={start}-"} if start else {}
            try:
                with client.stream("GET", request.url, headers=wanted) as response:
                    answered = True
                    return _receive(response, file, start, label, size, shutil.disk_usage(path).free)
            except _PassingError as error:
                reason, asked = str(error), error.asked
            except (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError) as error:
                reason, asked = first_line(error), 0
                never_connected = not answered and isinstance(
                    error, httpx.ConnectError | httpx.ConnectTimeout
                )
                if never_connected and failures + 1 >= MAX_FAILURES_TO_CONNECT:
                    raise UnreachableError(f"cannot connect: {reason}") from None
            except httpx.ProxyError as error:
                raise UnreachableError(f"the proxy refused: {first_line(error)}") from None
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise DownloadError(first_line(error)) from None
            failures = 1 if resume and file.tell() > furthest else failures + 1
            furthest = max(furthest, file.tell())
            _wait(label, reason, failures, asked)


def _client(request: Request) -> "httpx.Client":
    """It takes proxies and certificates from the environment, and sends no token on to another host."""
    import httpx

    # A range counts the bytes that are sent, so they must not be compressed on the way.
    headers = {**request.headers, "Accept-Encoding": "identity"}
    timeout = httpx.Timeout(request.timeout, connect=TIMEOUT_SECONDS)
    try:
        return httpx.Client(headers=headers, timeout=timeout, follow_redirects=True)
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        raise UnreachableError(f"check the proxy and certificate settings: {first_line(error)}") from None


def _receive(
    response: "httpx.Response", file: BinaryIO, start: int, label: str, size: int | None, free: int
) -> None:
    from tqdm import tqdm

    status = f"HTTP {response.status_code} {response.reason_phrase}".strip()
    if may_pass(response.status_code):
        raise _PassingError(status, retry_after(response.headers))
    sent_range = response.headers.get("content-range", "")
    if start and response.status_code == 416 and sent_range == f"bytes */{start}":
        return  # The file was already whole.
    continues = response.status_code == 206 and sent_range.startswith(f"bytes {start}-")
    if start and not continues and response.status_code in (206, 416):
        file.truncate(file.seek(0))
        raise _PassingError("the server cannot continue from where the download stopped")
    if not response.is_success:
        raise DownloadError(status)
    coming = int(response.headers.get("content-length", 0))
    start = start if continues else 0  # A server that knows no ranges sends everything again.
    limit = MAX_UNSTATED_BYTES if size is None else size
    too_long = DownloadError(f"the server sends more than the expected {limit:,} bytes")
    if start + coming > limit:
        raise too_long
    if start + coming - file.tell() > free:
        raise DownloadError(f"{coming:,} bytes are to come, and the disk has only {free:,} free")
    file.truncate(file.seek(start))
    total = start + coming if coming else None
    with tqdm(desc=label, initial=start, total=total, unit="B", unit_scale=True, disable=None) as progress:
        for chunk in response.iter_bytes():
            progress.update(file.write(chunk))
            if file.tell() > limit:
                file.truncate(0)
                raise too_long
    # The HTTP library notices an early end only of a reply that states its length.
    stated = sent_range.rpartition("/")[2] if continues else ""
    whole = int(stated) if stated.isdecimal() else total or size or 0
    if file.tell() < whole:
        raise _PassingError(f"the reply ended at byte {file.tell():,} of {whole:,}")


def _wait(label: str, reason: str, failures: int, asked: float) -> None:
    if failures >= MAX_FAILURES:
        raise DownloadError(f"{reason} ({failures} attempts)")
    if asked > MAX_WAIT_SECONDS:
        raise DownloadError(f"{reason}; the server asks to come back in {asked / 60:,.0f} minutes")
    seconds = seconds_to_wait(failures, asked)
    log.info("%s: %s; trying again in %.0f s", label, reason, seconds)
    sleep(seconds)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
