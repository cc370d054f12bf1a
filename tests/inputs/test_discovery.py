import unicodedata

from tests.support.command import QUICK, harness, rows_of, write_lines
from tests.support.videos import flat, write_exact

FRAMES = flat(0, 10)


def test_awkward_names_are_found_and_clutter_is_listed(tmp_path):
    folder = tmp_path / "videos"
    names = [
        "b.MP4",
        "with space [1] (x).mp4",
        "x" * 200 + ".mp4",
        "deep/er/a.v2.mov",
        "-dash.mp4",
        "100%d.mp4",
        "file:a.mp4",
    ]
    sample = write_exact(tmp_path / "sample.mp4", FRAMES).read_bytes()
    for name in (*names, ".DS_Store", "._a.mp4", "notes.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(sample)
    (folder / "loop").symlink_to(folder)
    done = harness("run", folder, *QUICK, "-o", tmp_path / "result")
    assert set(rows_of(tmp_path / "result")) == {name.rpartition(".")[0] for name in names}
    for line in (".DS_Store: hidden", "._a.mp4: hidden", "notes.txt: not a video", "loop: a link"):
        assert f"skipped {line}" in done.stderr
    harness("verify", tmp_path / "result", "--inputs", folder)


def test_accents_match_in_either_normal_form(tmp_path):
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    write_exact(tmp_path / "videos" / f"{decomposed}.mp4", FRAMES)
    cases = write_lines(tmp_path / "cases.jsonl", [{"sample_id": composed, "video": f"{composed}.mp4"}])
    for name, more in (("found", ()), ("named", ("--cases", cases))):
        harness("run", tmp_path / "videos", *QUICK, *more, "-o", tmp_path / name)
        assert list(rows_of(tmp_path / name)) == [composed]
    write_exact(tmp_path / "videos" / f"{composed}.mp4", FRAMES)
    assert "is shared by" in harness("validate", tmp_path / "videos", *QUICK, code=2).stderr


def test_two_extensions_are_a_named_collision(tmp_path):
    for name in ("a.mp4", "a.mkv"):
        write_exact(tmp_path / name, FRAMES)
    assert "'a' is shared by a.mkv and a.mp4" in harness("validate", tmp_path, *QUICK, code=2).stderr


def test_an_empty_folder_is_an_error_that_leaves_nothing(tmp_path):
    assert "no videos" in harness("run", tmp_path, *QUICK, "-o", tmp_path / "result", code=2).stderr
    assert not (tmp_path / "result").exists()
