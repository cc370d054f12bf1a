"""Standard streams that are closed, broken or in another encoding must not cost a run."""

import io
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _MessageFile(io.FileIO):
    """Messages that nobody reads any more are dropped."""

    def write(self, content: "ReadableBuffer", /) -> int:
        with suppress(OSError):
            return super().write(content)
        return memoryview(content).nbytes


def prepare_streams() -> None:
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # It was closed, so the next file to be opened would take its number.
            discard(number)
            setattr(sys, name, open(number, "w" if number else "r", closefd=False))  # noqa: SIM115
    if sys.__stderr__ and sys.stderr is sys.__stderr__:
        messages = io.BufferedWriter(_MessageFile(2, "w", closefd=False))
        sys.stderr = io.TextIOWrapper(messages, sys.stderr.encoding, "backslashreplace", line_buffering=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def discard(number: int) -> None:
    """Point a file descriptor at nothing."""
    nothing = os.open(os.devnull, os.O_RDWR)
    if nothing != number:
        os.dup2(nothing, number)
        os.close(nothing)
    os.set_inheritable(number, True)


def drop_unwritten_output() -> None:
    """Python would otherwise try again as it exits, and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        discard(1)
