"""The child's side of `LegacyPeer`: `python serve.py SCRIPT` loads a script of this folder and answers requests.

Everything in this folder runs on Python 3.10 with the second environment's packages, and cannot import `harness`.
"""

import json
import os
import sys
import traceback
from importlib import import_module


def serve(script: str) -> None:
    # The originals print freely, so the replies take standard output and all else goes to standard error.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    answer = None
    for line in sys.stdin:
        try:
            if answer is None:
                answer = import_module(script).load(**json.loads(line))
                reply = json.dumps({"answer": None})
            else:
                # Arrays, tensors and NumPy's scalars all have `tolist`.
                reply = json.dumps({"answer": answer(**json.loads(line))}, default=lambda each: each.tolist())
        except Exception:
            reply = json.dumps({"error": traceback.format_exc()})
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
