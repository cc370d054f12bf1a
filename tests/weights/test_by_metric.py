"""What `run` and `weights fetch` say when files cannot be had, and the facts recorded outside the protocols."""

import hashlib
import re
import shlex

import pytest
from msgspec.structs import replace

from harness.errors import UnavailableError
from harness.files import write_atomically
from harness.locations import weights_folder
from harness.protocol.derive import derive, write_protocol
from harness.protocol.shipped import load_protocol, shipped_protocols
from harness.weights import recorded
from harness.weights.by_metric import weight_digests
from harness.weights.store import identity, obtain
from tests.support.command import FLICKERING, harness, printed, rows_of, write_lines

CONTENT = b"the bytes of a weight"
DIGEST = hashlib.sha256(CONTENT).hexdigest()
VMBENCH = load_protocol("vmbench_v1")


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def users_by_file(message):
    return dict(
        re.findall(r"cannot get the weight file (\S+)\n.*?It is needed by (.*?)\.\n", message, re.DOTALL)
    )


def test_the_offered_choice_really_runs(offline, videos, tmp_path):
    run = ("run", videos, "-p", "vbench_quality_v1", "-o", tmp_path / "result")
    message = harness(*run, "--metric", "vbench_subject_consistency", code=5).output
    assert users_by_file(message) == {"model.safetensors": "vbench_subject_consistency"}
    offered = shlex.split(message.partition("would run:")[2])
    assert offered == ["--metric", FLICKERING]
    harness(*run, *offered)
    assert len(rows_of(tmp_path / "result")) == 4


def test_a_released_protocols_file_has_its_recorded_mirror(offline):
    message = harness("weights", "fetch", "long_sequence_v1", code=5).output
    assert message.index("dropboxusercontent") < message.index("ProPainter")


@pytest.fixture
def without(tmp_path):
    """VMBench's protocol with small files, of which all but one role's are in the store."""

    def write(missing):
        weights = {}
        for role, weight in VMBENCH.definition.weights.items():
            digest = hashlib.sha256(role.encode()).hexdigest()
            weights[role] = replace(weight, sha256=digest, size=len(role))
            if role != missing:
                write_atomically(weights_folder() / digest, role.encode())
        write_protocol(derive(VMBENCH, "mine", weights=weights), tmp_path / "mine")
        return tmp_path / "mine"

    return write


def test_a_metric_is_blocked_by_the_files_of_the_metric_that_it_needs(offline, without):
    message = harness("weights", "fetch", without("point_tracker"), code=5).output
    users = "vmbench_motion_smoothness, vmbench_perceptible_amplitude"
    assert users_by_file(message) == {"scaled_offline.pth": users}
    assert re.findall(r"--metric vmbench_(\w+)", message) == [
        "commonsense_adherence",
        "object_integrity",
        "temporal_coherence",
    ]


def test_missing_default_cases_point_to_the_option(offline, without, videos, tmp_path):
    folder = without("prompts")
    for command in (("weights", "fetch", folder), ("run", videos, "-p", folder, "-o", tmp_path / "result")):
        assert "A run with --cases FILE does without it" in harness(*command, code=5).output


def test_a_run_of_a_draft_names_every_missing_file_at_once(offline, videos, tmp_path):
    case = {"sample_id": "a", "video": next(videos.glob("*.*")).name, "subject_noun": "dog"}
    run = ("run", videos, "--cases", write_lines(tmp_path / "cases.jsonl", [case]), "-o", tmp_path / "result")
    message = harness(*run, "-p", "vmbench_v1", code=5).output
    assert message.count("cannot get the weight file") == 13
    assert users_by_file(message)["vit_g_vmbench.pt"] == "vmbench_commonsense_adherence"
    assert "No --metric choice would run" in message


def test_vmbenchs_size_is_stated_before_the_first_request(monkeypatch):
    def stop(weight, downloader):
        raise UnavailableError("stopped before any request")

    monkeypatch.setattr("harness.weights.store._download_once", stop)
    message = harness("weights", "fetch", "vmbench_v1", "vmbench_as_released_v1", code=5).output
    assert "downloading 14 files (35.1 GB, and 4 of unknown size)" in message


def test_each_recorded_entry_describes_a_shipped_weight_and_the_drafts_stay_drafts():
    weights = [weight for each in shipped_protocols() for weight in each.definition.weights.values()]
    assert all(any(map(entry.describes, weights)) for entry in recorded.entries())
    status = {each["weight"]["source"]["file"]: each["weight"] for each in printed("weights", "status")}
    assert status["vit_g_vmbench.pt"]["source"]["revision"] == "437cf3b7c667cd23e3f1e24e19e0af7868088907"
    assert identity(VMBENCH.definition.weights["detector"]).startswith("5548f844")
    assert VMBENCH.is_draft and VMBENCH.definition.weights["detector"].sha256 is None


@pytest.mark.parametrize("role", ["detector", "classifier"])
def test_a_record_does_not_override_a_protocol_that_pins_other_bytes(role):
    frozen = replace(VMBENCH.definition.weights[role], sha256=DIGEST, size=len(CONTENT))
    assert recorded.completed(frozen) == frozen


@pytest.fixture
def detector(monkeypatch):
    """The draft's detector, with a small file recorded in the place of the real one."""
    weight = VMBENCH.definition.weights["detector"]
    entry = recorded.Entry(weight.source, sha256=DIGEST, size=len(CONTENT))
    monkeypatch.setattr(recorded, "entries", lambda: [entry])
    return weight


def test_a_recorded_digest_is_enforced_on_download(hub, detector):
    source = detector.source
    hub.files[f"/{source.hub}/resolve/{source.revision}/{source.file}"] = CONTENT
    hub.faults = ["wrong bytes"]
    with pytest.raises(UnavailableError, match="what arrived has SHA-256"):
        obtain(detector)
    assert obtain(detector).sha256 == DIGEST


def test_a_recorded_digest_lets_import_recognise_the_file(offline, detector, tmp_path):
    (tmp_path / "any name").write_bytes(CONTENT)
    assert "as model.safetensors" in harness("weights", "import", tmp_path / "any name").output
    assert obtain(detector).path == str(weights_folder() / DIGEST)


def test_a_drafts_result_records_the_digest_of_the_file_that_came(hub, monkeypatch):
    source = VMBENCH.definition.weights["classifier"].source
    entry = recorded.Entry(source, revision="a" * 40, size=len(CONTENT))
    monkeypatch.setattr(recorded, "entries", lambda: [entry])
    hub.files[f"/{source.hub}/resolve/{entry.revision}/{source.file}"] = CONTENT
    metric = "vmbench_commonsense_adherence"
    for _ in range(2):
        assert weight_digests({metric: VMBENCH}) == {metric: {"classifier": DIGEST}}
    assert len(hub.requests) == 1
