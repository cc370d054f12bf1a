"""Fetching, checking and importing weights, from a server on the loopback interface."""

import hashlib
import os

import pytest
import torch
import yaml

from tests.support.command import harness

CONTENT = b"the bytes of a weight" * 100
SIZE = len(CONTENT)
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def protocol(server, tmp_path):
    def write(sha256=DIGEST, size=SIZE, **source):
        folder = tmp_path / "protocols" / "mine"
        harness("protocol", "new", "mine", "--from", "clip_background_v1", "-o", folder)
        definition = yaml.safe_load((folder / "protocol.yaml").read_text())
        source = {"url": f"{server.address}/w.bin", "file": "w.bin"} | source
        definition["weights"]["encoder"] |= {"source": source, "sha256": sha256, "size": size}
        (folder / "protocol.yaml").write_text(yaml.safe_dump(definition))
        return folder

    return write


def stored(tmp_path):
    return {path.name: path.read_bytes() for path in (tmp_path / "home" / "weights").glob("*")}


def test_a_file_is_fetched_once_and_again_if_damaged(server, protocol, tmp_path):
    server.files["/w.bin"] = CONTENT
    folder = protocol()
    harness("weights", "fetch", folder)
    (tmp_path / "home" / "weights" / DIGEST).write_bytes(CONTENT[:100])
    harness("weights", "fetch", folder)
    server.files.clear()
    harness("weights", "fetch", folder)
    assert stored(tmp_path) == {DIGEST: CONTENT}


def test_an_unreachable_file_says_how_to_import_it(server, protocol, videos, tmp_path):
    folder = protocol()
    message = harness("run", videos, "-p", folder, "-o", tmp_path / "r", code=5).output
    assert all(part in message for part in (server.address, DIGEST, "harness weights import w.bin"))
    (tmp_path / "w.bin").write_bytes(CONTENT[:-1])
    harness("weights", "import", tmp_path / "w.bin", "-p", folder, code=2)
    (tmp_path / "w.bin").write_bytes(CONTENT)
    harness("weights", "import", tmp_path / "w.bin", "-p", folder)
    assert stored(tmp_path) == {DIGEST: CONTENT}


def test_freezing_a_draft_pins_what_its_source_gives(server, protocol, tmp_path):
    server.files["/w.bin"] = CONTENT
    folder = protocol(sha256=None, size=None)
    assert "no entry" in harness("protocol", "freeze", folder, code=2).output
    (folder.parent / "CHANGELOG.md").write_text("## mine\n\nAnother encoder.\n")
    harness("protocol", "freeze", folder)
    assert DIGEST in (folder / "protocol.yaml").read_text()
    with (folder / "protocol.yaml").open("a") as definition:
        definition.write("# edited\n")
    harness("protocol", "show", folder, code=4)


def test_a_checkpoint_cannot_run_code(videos, tmp_path):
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


def test_pinning_another_file_drops_the_old_files_mirrors(server, protocol, tmp_path):
    folder = protocol()
    definition = yaml.safe_load((folder / "protocol.yaml").read_text()) | {"format": 2}
    definition["weights"]["encoder"]["mirrors"] = [{"url": f"{server.address}/mirror.bin", "file": "w.bin"}]
    (folder / "protocol.yaml").write_text(yaml.safe_dump(definition))
    server.files["/mirror.bin"] = CONTENT
    harness("weights", "fetch", folder)
    assert stored(tmp_path) == {DIGEST: CONTENT}
    (tmp_path / "other.bin").write_bytes(b"other bytes")
    new = ("protocol", "new", "other", "--from", folder, "-o", tmp_path / "other")
    harness(*new, "--weight", f"encoder={tmp_path / 'other.bin'}")
    assert "mirror" not in (tmp_path / "other" / "protocol.yaml").read_text()
