"""The project's own readers, given damaged and hostile files."""

import random
import stat
import zipfile

import pytest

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


def test_fuzzed_manifest(result):
    assert {3} <= exit_codes(result / "manifest.dsse.json", "verify", result) <= {0, 3}


def test_fuzzed_archive(archive):
    assert {3} <= exit_codes(archive, "verify", archive) <= {0, 3}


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
