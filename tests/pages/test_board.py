"""The board in a real browser."""

import csv

import pytest
from playwright.sync_api import expect

from tests.support.boards import flickering_protocol
from tests.support.command import FLICKERING, harness, printed, write_lines
from tests.support.crowd import HOSTILE, TITLES
from tests.support.layout import check_layout, is_dark
from tests.support.vbench import pretend_flow, quick_protocol, write_suite

SCREENS = pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])


def models(page):
    return page.locator("table.ranking tbody th a").all_inner_texts()


def places(crowd, metric):
    return next(each["places"] for each in crowd.board["rankings"] if each["metric"] == metric)


def row_of(page, model):
    return page.locator("table.ranking tbody tr", has=page.get_by_role("link", name=model, exact=True))


@SCREENS
def test_one_table_has_every_model_with_the_totals_first(crowd, visit, width, scheme):
    page = visit(crowd.site / "index.html", width, scheme)
    headings = page.locator("table.ranking thead button").all_inner_texts()
    assert headings[1:20] == ["Total score", "Quality score", "Semantic score", *TITLES]
    assert models(page) == [place["model"] for place in places(crowd, "total")]
    assert len(models(page)) == 20 and HOSTILE in models(page)
    best = places(crowd, "total")[0]
    cell = row_of(page, best["model"]).locator("td").first
    assert cell.inner_text().split() == [f"{best['mean']:.4f}", "rank", "1"]
    check_layout(page)
    page.check(".show-intervals")
    assert "{:.4f} to {:.4f}".format(*best["interval"]) in cell.inner_text()
    page.click("#metric-total summary")
    check_layout(page)
    assert is_dark(page) == (scheme == "dark")


@SCREENS
def test_the_keyboard_sorts_with_the_best_first(crowd, visit, width, scheme):
    page = visit(crowd.site / "index.html", width, scheme)
    for title, metric, direction in (("Scene", "scene", "higher"), ("Drift", "drift", "lower")):
        button = page.get_by_role("button", name=title, exact=True)
        assert direction in button.locator("..").inner_text()
        button.press("Enter")
        assert models(page) == [place["model"] for place in places(crowd, metric)]
    button.press("Space")
    assert models(page)[::-1] == [place["model"] for place in places(crowd, "drift")]


def test_a_frozen_winner_is_named_as_one(crowd, visit):
    page = visit(crowd.site / "index.html")
    assert page.inner_text(".verdict") == "frozen (75% of its videos are frozen) is first on Total score."
    assert "75%" in row_of(page, "frozen").locator("th").inner_text()
    assert "frozen" not in row_of(page, "steady").locator("th").inner_text()
    assert places(crowd, "temporal_flickering")[0]["frozen_share"] == 0.75
    assert {place["frozen_share"] for place in places(crowd, "drift")} == {None}


def test_the_chart_puts_the_better_model_on_the_right(crowd, visit):
    page = visit(crowd.site / "index.html")
    reports = {entry["model"]: entry["report"] for entry in crowd.board["entries"]}
    for title, metric in (("Scene", "scene"), ("Drift", "drift")):
        line = page.locator(".dimension", has=page.get_by_role("link", name=title, exact=True))
        best, *_, worst = (
            line.locator(f"[data-model='{reports[each['model']]}'] i") for each in places(crowd, metric)
        )
        assert best.bounding_box()["x"] > worst.bounding_box()["x"] + 100
    boxes = page.locator(".picks input")
    boxes.nth(10).check()
    boxes.nth(11).press("Space")
    colours = line.locator(".picked i").evaluate_all(
        "(dots) => dots.map((dot) => getComputedStyle(dot).background)"
    )
    assert len(set(colours)) == 5
    expect(boxes.nth(12)).to_be_disabled()


@SCREENS
def test_audits_and_unranked_entries_are_explained(crowd, visit, width, scheme):
    page = visit(crowd.site / "index.html", width, scheme)
    for model, level in (
        ("steady", "fully recomputed"),
        ("frozen", "spot-audited"),
        ("Model 1", "self-reported"),
    ):
        assert level in row_of(page, model).inner_text()
        assert level.capitalize() in page.locator("dt").all_inner_texts()
    assert "by organiser" in row_of(page, "steady").inner_text()
    assert "junk.zip" in page.inner_text("#unranked")
    page.locator("#unranked").get_by_role("link", name="2 videos").click()
    assert page.locator("#failures tbody td:nth-child(2)").all_inner_texts()[:2] == ["2", "1"]
    assert "Not ranked" in page.locator(".caution").first.inner_text()
    page.click("#back")
    page.locator("table.ranking").get_by_role("link", name=HOSTILE, exact=True).click()
    assert page.inner_text("h1") == HOSTILE


def test_the_csv_has_the_unranked(crowd):
    with (crowd.site / "leaderboard.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    unranked = {each["model"]: each["not_ranked_because"] for each in lines if not each["metric"]}
    assert unranked.keys() == {"broken", "junk.zip"} and "incomplete" in unranked["broken"]
    assert len(lines) == 20 * 19 + 2


def test_a_visitor_can_follow_the_advice_to_verify(crowd, visit, become):
    page = visit(crowd.site / "index.html")
    archive = crowd.site / page.get_by_label("Signed archive of steady").get_attribute("href")
    become("a visitor")
    harness("verify", archive, code=3)
    harness(
        "verify", archive, "--trust", crowd.site / page.get_by_text("keys.json").first.get_attribute("href")
    )


def test_a_format_1_board_names_its_metric_and_its_signer(result, tmp_path, visit):
    harness("leaderboard", result, "-o", tmp_path / "site")
    text = visit(tmp_path / "site" / "index.html").inner_text("main")
    assert "VBench temporal flickering. How little neighbouring frames differ. Higher is better." in text
    assert "the board's publisher" in text and "your own key" not in text
    board = printed("leaderboard", result, "--signer", "Our lab", "-o", tmp_path / "site")
    assert board["entries"][0]["signer"] == "Our lab"


@pytest.mark.parametrize(("has_total", "why"), [(False, "define none"), (True, "this board lacks: third")])
def test_a_board_without_a_total_says_why(world, visit, has_total, why):
    names = (FLICKERING, "second", "third")
    totals = {"all": {name: {"low": 0, "high": 1, "weight": 1} for name in names}} if has_total else {}
    protocol = flickering_protocol(world.folder / "three", names=names, top={"totals": totals})
    options = ("-p", protocol, "--metric", FLICKERING, "--metric", "second")
    world.board(world.score("a", [50, 61, 70], *options), world.score("b", [10, 20, 30], *options))
    page = visit(world.folder / "site" / "index.html")
    assert why in page.inner_text(".no-total")
    assert page.inner_text(".verdict") == "b is first most often, alone or in a tie: on 2 of 2 metrics."
    assert "Fewer than 10 clusters" in page.inner_text(".few-clusters")


def test_a_suite_does_not_count_the_videos_of_other_dimensions(tmp_path, monkeypatch, visit):
    pretend_flow(monkeypatch)
    write_suite(tmp_path / "videos")
    harness("run", tmp_path / "videos", "-p", quick_protocol(tmp_path / "quick"), "-o", tmp_path / "r")
    board = printed("leaderboard", tmp_path / "r", "-o", tmp_path / "site")
    assert len(board["rankings"]) == 19 and board["rankings"][0]["metric"] == "vbench_total_score"
    assert {each["places"][0]["not_applicable"] for each in board["rankings"]} == {0}
    page = visit(tmp_path / "site" / board["entries"][0]["report"], 390)
    assert page.locator("#failures").count() == 0
    page.select_option("#filter-metric", label="Scene")
    assert page.locator("#videos th:visible").all_inner_texts() == [
        "Video",
        "Background consistency",
        "Scene",
    ]
    assert page.inner_text("#position") == "1 to 5 of 5"
    check_layout(page)


def test_cases_that_a_protocol_keeps_apart_have_their_own_tables(world, visit):
    protocol = flickering_protocol(world.folder / "apart", as_format=2, top={"separate_by": "suite"})
    cases = [
        {"sample_id": f"{n:02}", "video": f"{n:02}.mp4", "suite": "still" if n < 2 else "wild"}
        for n in range(4)
    ]
    options = ("-p", protocol, "--cases", write_lines(world.folder / "cases.jsonl", cases))
    world.board(
        world.score("a", [51, 51, 102, 102], *options), world.score("b", [102, 102, 51, 51], *options)
    )
    page = visit(world.folder / "site" / "index.html")
    assert page.locator("h2.group").all_inner_texts() == ["still (2 cases)", "wild (2 cases)"]
    assert models(page) == ["a", "b", "b", "a"]
    page.locator(".dimension a").last.click()
    page.locator("details[open].fold").get_by_role("link", name="a", exact=True).click()
    assert page.locator("td strong").all_inner_texts() == ["0.8000", "0.6000"]
