import pytest

from benchmarks.stand_ins import stand_in
from tests.support.command import harness, printed


@pytest.fixture(autouse=True)
def no_container_engine(monkeypatch):
    """These tests are about networks, so they leave this machine's own engines alone."""
    monkeypatch.setenv("HARNESS_ENGINE", "none")


def statuses(protocol, code):
    return {
        each["subject"].split()[0]: each["status"] for each in printed("doctor", "-p", protocol, code=code)
    }


def test_trained_networks_pass_and_seeded_ones_fail(small):
    for name in ("vbench_quality_v1", "aligned_mask_contrast_v2"):
        harness("weights", "fetch", small(name))
    found = statuses(small("vbench_quality_v1"), 5) | statuses(small("aligned_mask_contrast_v2"), 5)
    assert [found[name] for name in ("clip", "dino", "sam2")] == ["ok"] * 3
    assert [found[name] for name in ("raft", "sea_raft", "amt", "musiq")] == ["failed"] * 4


@pytest.mark.parametrize(
    ("protocol", "role", "network"),
    [("clip_background_v1", "encoder", "clip"), ("robust_mask_contrast_v1", "tracker", "sam2")],
)
def test_networks_that_pass_trained_fail_seeded(tmp_path, protocol, role, network):
    def shrink(document):
        if network == "sam2":
            document["weights"][role]["architecture"]["image_size"] = 256

    assert statuses(stand_in(protocol, tmp_path / "seeded_one", [role], edit=shrink), 5)[network] == "failed"


def test_an_absent_weight_is_no_failure(become):
    become("newcomer")
    assert statuses("long_sequence_v1", 0)["musiq"] == "absent"
