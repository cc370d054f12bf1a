"""A generated video and the scores that VBench's own code gave it, on trained weights and an ARM machine."""

import json

import pytest

from harness.files import sha256_file
from harness.formats.published import read_claims
from harness.formats.published_clip import LTX2
from tests.support.command import harness, in_process_of_its_own, rows_of

pytestmark = pytest.mark.parity
FLICKERING, SUBJECT, BACKGROUND, AESTHETIC = METRICS = [
    f"vbench_{name}"
    for name in ("temporal_flickering", "subject_consistency", "background_consistency", "aesthetic_quality")
]


def test_the_published_clip_reproduces_with_the_portable_converter(reference, tmp_path):
    published, output = reference / "published", tmp_path / "check"
    harness("weights", "import", *(reference / "weights").iterdir())
    done = in_process_of_its_own(
        "reproduce",
        published / "ltx2_eval_results.json",
        published / "videos",
        *("-p", "vbench_quality_v1", "-o", output),
        *(f"--metric={name}" for name in METRICS),
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert "portable colour converter" in done.stdout
    agreement = json.loads((output / "agreement.json").read_text())
    checks = {each["metric"]: each for each in agreement["checks"] if each["subject"] == "ltx2"}
    assert checks.keys() == set(METRICS)
    assert [each["variant"] for each in agreement["explanations"]] == ["portable_converter"]
    for name, check in checks.items():
        print(f"{name}: difference {abs(check['published'] - check['ours']):.1e}")
    # The other two were published from CLIP in float16, so only their protocol's tolerance holds.
    for name in (FLICKERING, SUBJECT):
        assert checks[name]["ours"] == pytest.approx(checks[name]["published"], abs=1e-6)
    for name in (FLICKERING, SUBJECT, AESTHETIC):
        assert checks[name]["variants"] == ["portable_converter"]
        assert rows_of(output, name)["ltx2"]["raw"] == checks[name]["without_variants"]


def test_doctor_has_the_published_values_and_digest(reference):
    claims = read_claims(reference / "published" / "ltx2_eval_results.json", None)
    assert LTX2.scores == {claim.metric: claim.value for claim in claims if claim.is_mean}
    clip = reference / "published" / "videos" / LTX2.file.source.file
    assert (sha256_file(clip), clip.stat().st_size) == (LTX2.file.sha256, LTX2.file.size)
    metadata = json.loads((reference / "published" / "ltx2.metadata.json").read_text())
    assert LTX2.prompt == metadata["text_prompt"]
