"""The report in a real browser."""

import random
import re
import shutil
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed
from playwright.sync_api import expect

from harness import verify
from harness.pages.report import render_report
from harness.results.summary import summarise
from tests.support.command import QUICK, harness, signed_again
from tests.support.crowd import FLASH, HOSTILE
from tests.support.layout import check_layout, is_dark

SCREENS = pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])


def names(page):
    return page.locator("#videos tbody td:first-child").all_inner_texts()


def report_of(crowd, model):
    return crowd.world.folder / model / "report.html"


def open_video(page, name):
    page.locator("#videos").get_by_role("button", name=name, exact=True).press("Enter")
    expect(page.locator("#case-name")).to_have_text(name)
    return page.locator("#case")


@SCREENS
def test_the_worst_video_is_shown_at_its_worst_frame(crowd, visit, width, scheme):
    page = visit(report_of(crowd, "steady"), width, scheme)
    assert page.locator("#summary tbody th").first.inner_text() == "Total score"
    for title in ("Temporal flickering", "Motion smoothness"):  # The second scores clips.
        page.locator("#summary").get_by_role("link", name=title).click()
        section = page.locator(f"#metric-{title.lower().replace(' ', '_')}")
        card = section.locator(".worst-videos .moment").first
        assert card.get_by_role("button").inner_text() == "03"
        assert card.locator(".frames .worst").inner_text() == f"frame {FLASH}"
        assert card.locator("img").evaluate_all("(all) => all.map((each) => each.naturalWidth)") == [64] * 3
        expect(card.locator(".curve polyline")).to_be_visible()
        assert section.locator(".best-videos .moment").count() == 3
    expect(section.locator(".over-time polyline.mean")).to_be_attached()
    page.get_by_text("By kind").click()
    check_layout(page)
    assert is_dark(page) == (scheme == "dark")


@SCREENS
def test_a_row_opens_with_its_curves_prompt_tags_and_video(crowd, visit, width, scheme):
    page = visit(report_of(crowd, "steady"), width, scheme)
    dialog = open_video(page, "03")
    assert dialog.locator("#case-facts p").all_inner_texts() == [HOSTILE, "kind: outdoor"]
    assert dialog.locator(".curve").count() == 10
    assert "Not applicable" in dialog.locator("#case-unscored").inner_text()
    expect(dialog.locator("video")).to_be_visible()
    assert dialog.evaluate("(dialog) => dialog.scrollWidth <= dialog.clientWidth")
    dialog.locator(".curve .worst").first.click(force=True)
    assert int(page.evaluate("player.currentTime") * 8) == FLASH
    page.keyboard.press("Escape")
    expect(page.locator("#videos").get_by_role("button", name="03")).to_be_focused()
    page.locator("#videos tbody tr").nth(4).locator("td").nth(1).click()
    expect(page.locator("#case-name")).to_have_text("04")


def test_a_report_away_from_its_videos_plays_those_of_a_chosen_folder(crowd, visit):
    report = next(entry["report"] for entry in crowd.board["entries"] if entry["model"] == "steady")
    page = visit(crowd.site / report)
    assert "03.mp4 is not at hand" in open_video(page, "03").inner_text()
    page.set_input_files("#folder", crowd.world.videos("steady"))
    expect(page.locator("video")).to_be_visible()


@pytest.mark.parametrize("model", ["my #videos", "another name"])
def test_a_video_with_an_awkward_name_plays_until_it_moves(videos, tmp_path, visit, model):
    name = "<b>50% #1? é"
    folder = videos.rename(tmp_path / "my #videos")
    shutil.copy(folder / "00.mp4", folder / f"{name}.mp4")
    done = harness("run", folder, *QUICK, "--model-name", model, "-o", tmp_path / "r")
    (folder / "01.mp4").unlink()
    page = visit(tmp_path / "r" / "report.html")
    if model != folder.name:  # The report may not name the folder, so the link does.
        assert "not at hand" in open_video(page, name).inner_text()
        page.goto(re.search(r"file:\S+", done.stderr)[0])
    expect(open_video(page, name).locator("video")).to_be_visible()
    page.click("#close")
    expect(open_video(page, "01")).to_contain_text("01.mp4 has moved")


def test_filters_by_name_prompt_tag_status_and_metric(crowd, visit):
    page = visit(report_of(crowd, "broken"))
    assert "of 12 videos, 2 failed and 1 is missing" in page.inner_text("h1 + p")
    for text, found in (("07", ["07"]), ("TAKE 4", ["04"]), ("missing", ["05"]), ("nothing", [])):
        page.fill("#filter", text)
        assert names(page) == found
    page.fill("#filter", "")
    page.select_option("#filter-status", label="Failed")
    assert names(page) == ["01", "02"]
    page.select_option("#filter-tag", label="kind: indoor")
    assert names(page) == ["02"]
    page.select_option("#filter-tag", "")
    page.select_option("#filter-metric", label="Aesthetic quality")
    assert names(page) == ["01"]
    assert "Failed: " in open_video(page, "01").inner_text()


def test_sorting_puts_the_worst_first_and_the_unscored_last(crowd, visit):
    page = visit(report_of(crowd, "broken"))
    rows = verify(crowd.world.folder / "broken", trust=crowd.site / "keys.json").contents.rows_by_metric
    scores = {row.sample_id: row.score for row in rows["temporal_flickering"] if row.score}
    for is_reversed in (False, True):
        page.locator("#videos").get_by_role("button", name="Temporal flickering").press("Enter")
        assert names(page)[:9] == sorted(scores, key=scores.get, reverse=is_reversed)


def test_frozen_videos_are_counted_and_listed(crowd, visit):
    page = visit(report_of(crowd, "frozen"))
    assert page.inner_text("#frozen").startswith("9 of 12 videos (75%) are frozen")
    assert "75%" in page.locator("#summary tr", has_text="Temporal flickering").inner_text()
    assert "%" not in page.locator("#summary tr", has_text="Drift").inner_text()
    assert "Fewer than 10 clusters" in page.inner_text("#few-clusters")
    page.locator("#notes button").click()
    assert names(page) == [f"{number:02}" for number in range(9)]


def test_a_curve_of_tiny_values_keeps_its_labels_whole(result, tmp_path, visit):
    rows = [
        changed(row, details=row.details | {"differences": [-6.547e-05, 0.00025241]})
        for row in verify(result).rows
    ]
    curve = (
        visit(signed_again(result, tmp_path / "tiny", rows=rows) / "report.html", 390).locator(".curve").first
    )
    assert curve.locator("text").all_text_contents()[:2] == ["2.5e-4", "-6.5e-5"]
    assert curve.locator("text").evaluate_all("(labels) => labels.every((each) => each.getBBox().x >= 0)")


def test_a_button_copies_the_citation(result, visit):
    page = visit(result / "report.html")
    page.click("#copy")
    expect(page.locator("#copied")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == verify(result).summary.citation


def test_twenty_thousand_cases_stay_small_and_keep_their_spikes(result, tmp_path, visit):
    contents, chance = verify(result).contents, random.Random(1)
    ids = [f"{number:05}" for number in range(20_000)]
    noise = [[chance.random() for _ in range(60)] + [9.0] + [0.5] * 59 for _ in range(50)]
    case, row = contents.cases[0], contents.rows[0]
    many = replace(
        contents,
        cases=[changed(case, sample_id=name, prompt=chance.randbytes(400).hex()) for name in ids],
        rows=[
            changed(
                row,
                sample_id=name,
                details=row.details | {"frame_count": 121, "differences": chance.choice(noise)},
            )
            for name in ids
        ],
    )
    (tmp_path / "many.html").write_text(render_report(many, summarise(many)))
    assert (tmp_path / "many.html").stat().st_size < 8 << 20
    page = visit(tmp_path / "many.html")
    page.click("#next")
    assert names(page) == ids[100:200]
    assert page.inner_text("#position") == "101 to 200 of 20000"
    page.fill("#filter", "12345")
    assert "to 9. It is worst at frame 61." in open_video(page, "12345").locator(".curve").get_attribute(
        "aria-label"
    )
