"""Decode in another process, so that a hang or a crash costs one case."""

import os
import signal
import subprocess
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from harness.errors import CaseError, OutOfResourcesError
from harness.inputs import limits
from harness.inputs.case import Converter
from harness.inputs.frames import Pixels, Size, VideoInfo
from harness.processes import Connection, describe_exit, start_child

_SPARES = 2
# A file can provoke these signals in a decoder. Any other comes from outside, as when memory runs out.
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)

_Child = tuple[subprocess.Popen[bytes], Connection]
_spare: list[_Child] = []  # idle processes for the next decoders; they end when this process does
os.register_at_fork(after_in_child=_spare.clear)


class DecoderBugError(Exception):
    """A fault in the decoder process's own code. The message is that process's traceback."""


class Decoded(NamedTuple):
    number: int
    pixels: Pixels
    scaled: dict[Size, Pixels] | None  # This is None where Pillow reads the file.


class Decoder:
    def __init__(self) -> None:
        self._child: _Child | None = None
        self._idle = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        """Leave an idle process to the next decoder."""
        if self._child and self._idle and len(_spare) < _SPARES:
            _spare.append(self._child)
            self._child = None
        self.close()

    def close(self) -> None:
        if self._child:
            (process, connection), self._child = self._child, None
            process.kill()
            process.wait()
            connection.close()

    def interrupt(self) -> None:
        """From another thread: make a running `ask` fail at once."""
        if (child := self._child) and not self._idle:
            child[0].kill()
            child[0].wait()  # so that no later decoder takes it for alive

    def probe(self, path: Path, fps: float | None = None, whole: bool = False) -> tuple[VideoInfo, Pixels]:
        """The description and the first frame. `whole` decodes every frame, to find any damage."""
        first, info = self.ask(path, fps, {0}, whole)
        assert isinstance(first, Decoded) and isinstance(info, VideoInfo)
        return info, first.pixels

    def ask(
        self,
        path: Path,
        fps: float | None,
        wanted: Collection[int],
        whole: bool,
        converter: Converter = "standard",
        scaled: Collection[tuple[int, Size]] = (),
    ) -> Iterator[Decoded | VideoInfo]:
        """Each wanted frame, also at the sizes that `scaled` pairs with its number, and then the description."""
        with suppress(IndexError):
            self._child = self._child or _spare.pop()
        if self._child is None or self._child[0].poll() is not None:
            self.close()
            try:
                # NumPy's idle threads would spin on the other cores for as long as a decoder takes to start.
                self._child = start_child("harness.inputs.decoding", OPENBLAS_NUM_THREADS="1")
            except OSError as error:
                raise OutOfResourcesError(f"the decoder could not start: {error.strerror}") from None
        process, connection = self._child
        message = None
        try:
            self._idle = False
            connection.send((path.absolute(), fps, wanted, whole, converter, scaled))
            while not isinstance(message, VideoInfo):
                message = connection.receive(limits.DECODER_SILENCE_SECONDS)
                self._idle = isinstance(message, VideoInfo | CaseError)
                if isinstance(message, CaseError | DecoderBugError):
                    raise message
                if message is not None:
                    yield message
        except TimeoutError:
            self.close()
            raise OutOfResourcesError(
                f"the decoder hung for {limits.DECODER_SILENCE_SECONDS:g} s and was stopped"
            ) from None
        except MemoryError:
            self.close()
            raise OutOfResourcesError("there was no memory left for a decoded frame") from None
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)  # Killing it while it ends would hide why it ended.
            self.close()
            raise _why_it_ended(process.returncode) from None


def _why_it_ended(code: int) -> Exception:
    if code >= 0:
        return DecoderBugError(
            f"the decoder process ended with {describe_exit(code)}; its traceback is above"
        )
    if -code in _CRASHES:
        return CaseError(f"the decoder crashed ({describe_exit(code)})")
    return OutOfResourcesError(f"the decoder was killed ({describe_exit(code)}), perhaps for lack of memory")
