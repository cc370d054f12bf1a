"""Fetching, checking and importing weights, from a server on the loopback interface."""

import functools
import hashlib
import os
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
import yaml

from tests.support.command import harness

CONTENT = b"the bytes of a weight" * 100
SIZE = len(CONTENT)
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder and its address. The weight store starts empty."""
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    (tmp_path / "served").mkdir()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield tmp_path / "served", f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def protocol(served, tmp_path):
    def write(sha256=DIGEST, size=SIZE, **source):
        folder = tmp_path / "protocols" / "mine"
        harness("protocol", "new", "mine", "--from", "clip_background_v1", "-o", folder)
        definition = yaml.safe_load((folder / "protocol.yaml").read_text())
        source = {"url": f"{served[1]}/w.bin", "file": "w.bin"} | source
        definition["weights"]["encoder"] |= {"source": source, "sha256": sha256, "size": size}
        (folder / "protocol.yaml").write_text(yaml.safe_dump(definition))
        return folder

    return write


def stored(tmp_path):
    return {path.name: path.read_bytes() for path in (tmp_path / "home" / "weights").glob("*")}


def test_a_file_is_fetched_once_and_again_if_damaged(served, protocol, tmp_path):
    (served[0] / "w.bin").write_bytes(CONTENT)
    folder = protocol()
    harness("weights", "fetch", folder)
    (tmp_path / "home" / "weights" / DIGEST).write_bytes(CONTENT[:100])
    harness("weights", "fetch", folder)
    (served[0] / "w.bin").unlink()
    harness("weights", "fetch", folder)
    assert stored(tmp_path) == {DIGEST: CONTENT}


def test_a_member_is_taken_from_its_archive(served, protocol, tmp_path):
    with zipfile.ZipFile(served[0] / "w.bin", "w") as archive:
        archive.writestr("models/w.pth", CONTENT)
    harness("weights", "fetch", protocol(archive_member="models/w.pth"))
    assert stored(tmp_path) == {DIGEST: CONTENT}


@pytest.mark.parametrize("content", [CONTENT[:100], b"<html>Sign in</html>", CONTENT * 2])
def test_other_bytes_are_never_stored(served, protocol, tmp_path, content):
    (served[0] / "w.bin").write_bytes(content)
    harness("weights", "fetch", protocol(), code=5)
    assert stored(tmp_path) == {}


def test_an_unreachable_file_says_how_to_import_it(served, protocol, videos, tmp_path):
    folder = protocol()
    message = harness("run", videos, "-p", folder, "-o", tmp_path / "r", code=5).output
    assert all(part in message for part in (served[1], DIGEST, "harness weights import w.bin"))
    (tmp_path / "w.bin").write_bytes(CONTENT[:-1])
    harness("weights", "import", tmp_path / "w.bin", "-p", folder, code=2)
    (tmp_path / "w.bin").write_bytes(CONTENT)
    harness("weights", "import", tmp_path / "w.bin", "-p", folder)
    assert stored(tmp_path) == {DIGEST: CONTENT}


def test_freezing_a_draft_pins_what_its_source_gives(served, protocol, tmp_path):
    (served[0] / "w.bin").write_bytes(CONTENT)
    folder = protocol(sha256=None, size=None)
    assert "no entry" in harness("protocol", "freeze", folder, code=2).output
    (folder.parent / "CHANGELOG.md").write_text("## mine\n\nAnother encoder.\n")
    harness("protocol", "freeze", folder)
    assert DIGEST in (folder / "protocol.yaml").read_text()
    with (folder / "protocol.yaml").open("a") as definition:
        definition.write("# edited\n")
    harness("protocol", "show", folder, code=4)


def test_a_checkpoint_cannot_run_code(served, videos, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"weight": Trap()}, tmp_path / "trap.pth")
    new = ("protocol", "new", "trap", "--from", "clip_background_v1", "-o", tmp_path / "trap")
    harness(*new, "--weight", f"encoder={tmp_path / 'trap.pth'}")
    assert (
        "more than tensors"
        in harness("run", videos, "-p", tmp_path / "trap", "-o", tmp_path / "r", code=2).output
    )
    assert not (tmp_path / "sprung").exists()
