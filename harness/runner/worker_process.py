"""A scoring process. It reads a Setup and then Turns, and writes a Reply to each, as lines of JSON.

Usage: python -m harness.runner.worker_process DEVICE
"""

import faulthandler
import os
import queue
import signal
import sys
import threading
from typing import NoReturn

import msgspec
import psutil

from harness.runner.gpu_health import require_usable, watching_for_faults
from harness.runner.work import Reply, Setup, Turn


def _read_requests(requests: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    for child in psutil.Process().children():
        child.kill()
    os._exit(0)  # the runner has gone or is done: stop at once, even in the middle of a video


def main(device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.enable()  # a crash in a library then shows where it happened
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply
    requests = queue.SimpleQueue[bytes]()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()

    def reply(message: Reply) -> None:
        replies.write(msgspec.json.encode(message) + b"\n")
        replies.flush()

    from harness.runner.jobs import JobScorer

    def serve() -> NoReturn:
        setup = msgspec.json.decode(requests.get(), type=Setup)
        require_usable(device)
        with watching_for_faults(device), JobScorer(setup, device) as scorer:
            reply(Reply())
            while True:
                turn = msgspec.json.decode(requests.get(), type=Turn)
                scorer.decode_ahead([turn.job, *turn.upcoming])
                reply(Reply(scorer.score(turn.job)))

    reply(Reply.of(serve))
    threading.Event().wait()


if __name__ == "__main__":
    main(sys.argv[1])
