"""Child interpreters. Unlike multiprocessing's, they never import the caller's script again."""

import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class Connection:
    """Objects over a socket. Unlike multiprocessing's, it makes no copies of an array on either side."""

    def __init__(self, end: socket.socket) -> None:
        self._end, self._incoming = end, end.makefile("rb")

    def send(self, message: object) -> None:
        self._end.settimeout(None)
        with self._end.makefile("wb") as outgoing:
            pickle.dump(message, outgoing, protocol=5)

    def receive(self, timeout: float | None = None) -> Any:
        """Raises TimeoutError after that long a silence, and EOFError if the other end has gone."""
        self._end.settimeout(timeout)
        try:
            return pickle.load(self._incoming)
        except pickle.UnpicklingError:  # it went in the middle of a message
            raise EOFError from None

    def close(self) -> None:
        self._incoming.close()
        self._end.close()


def python_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def child_environment() -> dict[str, str]:
    """The child finds its modules where this process does."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def start_child(module: str, **variables: str) -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [*python_command(module), str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            env=child_environment() | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
    return process, Connection(ours)


@contextmanager
def parent_connection() -> Iterator[Connection]:
    """The other end of `start_child`. The child leaves Ctrl-C to its parent, and ends when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        yield Connection(socket.socket(fileno=int(sys.argv[1])))


def describe_exit(code: int) -> str:
    return f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
