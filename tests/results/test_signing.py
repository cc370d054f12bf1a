import base64
import json
import shutil
import stat
import subprocess
import sys

import pytest

from tests.support.command import FLICKERING, QUICK, harness, printed
from tests.support.videos import flat, write_exact


def test_a_change_to_any_file_is_noticed(result):
    files = [path for path in result.rglob("*") if path.is_file() and path.name != "manifest.dsse.json"]
    assert len(files) >= 8
    for path in files:
        original = path.read_bytes()
        path.write_bytes(original + b"\n")
        named = "vbench_quality_v1" if "protocols" in path.parts else path.name
        assert named in harness("verify", result, code=3).output
        path.unlink()
        harness("verify", result, code=3)
        path.write_bytes(original)
    harness("verify", result)


def test_a_changed_payload_is_noticed(result):
    envelope = json.loads((result / "manifest.dsse.json").read_text())
    payload = base64.b64decode(envelope["payload"])
    assert b'"videos"' in payload
    envelope["payload"] = base64.b64encode(payload.replace(b'"videos"', b'"famous"')).decode()
    (result / "manifest.dsse.json").write_text(json.dumps(envelope))
    harness("verify", result, code=3)


def test_an_unsigned_manifest_is_refused(result):
    envelope = json.loads((result / "manifest.dsse.json").read_text())
    (result / "manifest.dsse.json").write_text(json.dumps(envelope | {"signatures": []}))
    harness("verify", result, code=3)


def test_a_key_counts_only_between_trust_and_revocation(result, become, tmp_path):
    harness("keys", "export", "-o", tmp_path / "key.json", "--name", "lab")
    become("reader")
    assert "trust" in harness("verify", result, code=3).output
    harness("verify", result, "--trust", tmp_path / "key.json")
    harness("keys", "trust", tmp_path / "key.json")
    harness("verify", result)
    harness("keys", "revoke", printed("keys", "list")[0]["keyid"])
    assert "revoked" in harness("verify", result, code=3).output


def test_the_first_run_makes_a_private_key(videos, become, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "new"))
    harness("run", videos, *QUICK, "-o", tmp_path / "r")
    assert stat.S_IMODE((tmp_path / "new" / "keys" / "signing-key.pem").stat().st_mode) == 0o600


def test_inputs_are_checked_on_request(result, videos):
    harness("verify", result, "--inputs", videos)
    write_exact(videos / "02.mp4", flat(1, 2))
    assert "02.mp4" in harness("verify", result, "--inputs", videos, code=3).output


def test_an_edited_folder_cannot_keep_a_released_name(result, videos, tmp_path):
    edited = shutil.copytree(result / "protocols" / "vbench_quality_v1", tmp_path / "vbench_quality_v1")
    with (edited / "protocol.yaml").open("a") as definition:
        definition.write("# edited\n")
    harness("run", videos, "-p", edited, "--metric", FLICKERING, "-o", tmp_path / "other", code=4)


def test_an_edited_folder_that_kept_its_own_name_is_another_protocol(videos, tmp_path):
    mine, old, new = (tmp_path / name for name in ("mine", "old", "new"))
    harness("protocol", "new", "mine", "--from", "vbench_quality_v1", "-o", mine)
    run, digests = ("run", videos, "-p", mine, "--metric", FLICKERING, "-o"), []
    for output in (old, new):
        with (mine / "protocol.yaml").open("a") as definition:
            definition.write("# edited\n")
        harness(*run, output)
        digests.append(printed("protocol", "show", mine)["digest"])
    for command in ((*run, old), ("compare", old, new), ("merge", old, new, "-o", tmp_path / "merged")):
        message = harness(*command, code=4).output
        assert all(digest in message for digest in digests)


@pytest.mark.parametrize("arguments", [["--help"], ["protocol", "list"], ["verify", "RESULT"]])
def test_light_commands_import_nothing_heavy(result, arguments):
    arguments = [str(result) if each == "RESULT" else each for each in arguments]
    command = [sys.executable, "-X", "importtime", "-m", "harness", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"torch", "cv2", "av"}
