"""A file server on the loopback interface that misbehaves as it is told to. It also acts as a proxy and a hub."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "c0ffee00" * 5


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        fault = self.server.faults.pop(0) if self.server.faults else self.server.otherwise
        content = self.server.files.get(urlsplit(self.path).path)
        if isinstance(fault, tuple):  # a status and its headers
            return self.reply(*fault)
        if content is None:
            return self.reply(404, {})
        if fault == "wrong bytes":
            content = content[::-1]
        if "Range" not in self.headers or "no ranges" in fault:
            return self.reply(200, {}, content, fault)
        start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        if start >= len(content):
            return self.reply(416, {"Content-Range": f"bytes */{len(content)}"})
        start = start // 2 if fault == "another range" else start
        end = start + 10 if fault == "short range" else len(content)
        self.reply(
            206, {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"}, content[start:end], fault
        )

    def do_HEAD(self):
        content = self.server.files.get(self.path)
        if content is None:
            return self.reply(404, {})
        self.reply(200, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(content).hexdigest()}, content)

    def do_CONNECT(self):
        self.server.requests.append((self.path, self.headers))
        self.reply(407, {})

    def reply(self, status, headers, body=b"", fault=""):
        self.send_response(status)
        length = {} if "no length" in fault else {"Content-Length": len(body)}
        for name, value in (headers | length).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if "drop" in fault else body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """It serves `files` by path. Each request takes the next of `faults`, and after the last, `otherwise`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.faults, self.otherwise, self.requests = {}, [], "", []
        self.address = f"http://127.0.0.1:{self.server_port}"

    @property
    def ranges(self):
        return [headers["Range"] for _, headers in self.requests]


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
