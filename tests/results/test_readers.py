"""The project's own readers, given damaged and hostile files."""

import base64
import json
import random
import stat
import zipfile
from pathlib import Path

import pytest

from harness.attest.audit import verify_audit
from harness.attest.keys import trusted_keys
from harness.errors import VerificationError
from tests.support.command import QUICK, harness, write_lines

ROUNDS = 150
SPLICES = [
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"-1",
    b"1e999",
    b"NaN",
    b"\0",
    b"\xff",
    b'"',
    b"\n",
    b"*a",
    b"[" * 3000,
    b"../",
]


def mutations(original):
    chance = random.Random(len(original))
    for _ in range(ROUNDS):
        start = chance.randrange(len(original))
        inserted = chance.choice([*SPLICES, chance.randbytes(2), b""])
        yield original[:start] + inserted + original[start + chance.choice([0, 1, 3, 12, 10**6]) :]


def exit_codes(path, *command):
    """`harness` fails the test on a traceback."""
    codes = set()
    for mutated in mutations(path.read_bytes()):
        path.write_bytes(mutated)
        codes.add(harness(*command, code=None).exit_code)
    return codes


@pytest.fixture
def archive(result, tmp_path):
    harness("submit", result, "-o", tmp_path / "result.zip")
    return tmp_path / "result.zip"


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_fuzzed_cases(videos, tmp_path, suffix):
    cases = [{"sample_id": "a", "video": "absent.mp4", "fps": 8, "prompt": "x", "tags": {"style": ["b"]}}]
    path = write_lines(tmp_path / f"cases.{suffix}", cases if suffix == "jsonl" else [cases])
    if suffix == "csv":
        path.write_text('sample_id,video,fps,prompt\na,absent.mp4,8,"x, y"\n')
    assert exit_codes(path, "validate", videos, "--cases", path, *QUICK) == {2}


@pytest.mark.parametrize("name", ["protocol.yaml", "schemas/row.schema.json"])
def test_fuzzed_protocol(tmp_path, name):
    harness("protocol", "new", "mine", "--from", "robust_mask_contrast_v1", "-o", tmp_path / "mine")
    assert {2} <= exit_codes(tmp_path / "mine" / name, "protocol", "show", tmp_path / "mine") <= {0, 2}


def envelope_content(path):
    envelope = json.loads(path.read_bytes())
    return envelope | {"payload": base64.b64decode(envelope["payload"], validate=True)}


def archive_content(path):
    with zipfile.ZipFile(path) as zipped:
        return sorted(zipped.read(member) for member in zipped.infolist())


def refusals(path, verified, content=Path.read_bytes):
    """How many mutations fail to verify. Any other must have left the signed content as it was."""
    signed, refused = content(path), 0
    for mutated in mutations(path.read_bytes()):
        path.write_bytes(mutated)
        code = harness("verify", verified, code=None).exit_code
        assert code == 3 or (code == 0 and content(path) == signed)
        refused += code == 3
    return refused


def test_fuzzed_manifest(result):
    assert refusals(result / "manifest.dsse.json", result, envelope_content) > ROUNDS * 0.9


def test_fuzzed_archive(archive):
    assert refusals(archive, archive, archive_content) > ROUNDS * 0.8


@pytest.mark.parametrize("name", ["scores.jsonl", "cases.jsonl", "protocols/vbench_quality_v1/protocol.yaml"])
def test_fuzzed_signed_file(result, name):
    assert refusals(result / name, result) > ROUNDS * 0.9


@pytest.mark.parametrize("name", ["scores.jsonl", "cases.jsonl", "audit.json"])
def test_fuzzed_audit(result, videos, tmp_path, name):
    harness("reproduce", result, videos, "-o", tmp_path / "audit")
    path, keys = tmp_path / "audit" / name, trusted_keys()
    original = path.read_bytes()
    for mutated in set(mutations(original)) - {original}:
        path.write_bytes(mutated)
        with pytest.raises(VerificationError, match="has changed"):
            verify_audit(path.parent, keys)


def test_fuzzed_definition(result, tmp_path):
    harness("keys", "export", "-o", tmp_path / "key.json")
    harness("benchmark", "B", "--from", result, "--keys", tmp_path / "key.json", "-o", tmp_path / "b.json")
    assert 2 in exit_codes(
        tmp_path / "b.json", "submit", result, "--benchmark", tmp_path / "b.json", "-o", tmp_path / "r.zip"
    )


def test_fuzzed_trust_file(result, tmp_path):
    harness("keys", "export", "-o", tmp_path / "key.json")
    assert 2 in exit_codes(tmp_path / "key.json", "verify", result, "--trust", tmp_path / "key.json")


@pytest.mark.parametrize(
    ("name", "mode", "size", "reason"),
    [
        ("../escaped", 0, 1, "outside"),
        ("/escaped", 0, 1, "outside"),
        ("link", stat.S_IFLNK, 1, "link"),
        ("./scores.jsonl", 0, 1, "twice"),
        ("bomb", 0, 64 << 20, "unpacks to more"),
    ],
)
def test_a_hostile_archive_is_refused(archive, name, mode, size, reason):
    with zipfile.ZipFile(archive, "a") as zipped:
        member = zipfile.ZipInfo(name)
        member.external_attr = mode << 16
        zipped.writestr(member, bytes(size), zipfile.ZIP_DEFLATED)
    assert reason in harness("verify", archive, code=3).output
