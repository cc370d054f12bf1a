"""A scoring process. It reads a Setup and then Jobs, and writes a Reply to each, as lines of JSON.

Usage: python -m harness.runner.worker DEVICE
"""

import os
import queue
import signal
import sys
import threading

import msgspec
import psutil

from harness.errors import HarnessError, InputError
from harness.runner.work import Job, Reply, Setup


def _read_requests(requests: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    for child in psutil.Process().children():
        child.kill()
    os._exit(0)  # the runner has gone or is done: stop at once, even in the middle of a video


def main(device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply
    requests = queue.SimpleQueue[bytes]()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()

    def reply(message: Reply) -> None:
        replies.write(msgspec.json.encode(message) + b"\n")
        replies.flush()

    from harness.runner.engine import Engine

    try:
        with Engine(msgspec.json.decode(requests.get(), type=Setup), device) as engine:
            reply(Reply())
            while True:
                reply(Reply(engine.score(msgspec.json.decode(requests.get(), type=Job))))
    except (HarnessError, OSError) as error:
        reply(Reply(error=str(error), bad_input=isinstance(error, InputError)))
        threading.Event().wait()


if __name__ == "__main__":
    main(sys.argv[1])
