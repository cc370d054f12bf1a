"""The report and the board in a real browser."""

import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import sync_playwright

from harness import verify
from tests.support.command import QUICK, harness, signed_again

HOSTILE = "</script><script>alert(1)</script>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """A page may raise no error, open no dialog and ask for nothing outside its own file."""
    page, events = browser.new_page(), []
    page.on("pageerror", events.append)
    page.on("dialog", lambda dialog: events.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    yield lambda path: page.goto(path.as_uri()) and page
    assert events == []


def first_column(page):
    return page.locator("#videos tbody td:first-child").all_inner_texts()


def test_the_report_sorts_filters_and_explains_failures(videos, tmp_path, visit):
    (videos / "<b>empty.mp4").touch()
    harness("run", videos, *QUICK, "--model-name", HOSTILE, "-o", tmp_path / "r", code=1)
    page = visit(tmp_path / "r" / "report.html")
    assert HOSTILE in page.inner_text("h1")
    assert "0.9020" in page.inner_text("#summary")
    assert "<b>empty.mp4" in page.inner_text("#failures")
    page.click("#videos th:last-child")
    assert first_column(page) == ["03", "02", "01", "00", "<b>empty"]
    page.fill("#filter", "02")
    assert first_column(page) == ["02"]


def test_five_thousand_cases_are_shown_a_page_at_a_time(result, tmp_path, visit):
    contents = verify(result).contents
    names = [f"{number:04}" for number in range(5000)]
    many = {
        field: [replace(getattr(contents, field)[0], sample_id=name) for name in names]
        for field in ("cases", "rows")
    }
    page = visit(signed_again(result, tmp_path / "many", **many) / "report.html")
    page.click("#next")
    assert first_column(page) == names[100:200]
    assert page.inner_text("#position") == "101 to 200 of 5000"


def test_the_board_links_to_reports_and_lists_the_unranked(videos, tmp_path, visit):
    harness("run", videos, *QUICK, "--model-name", HOSTILE, "-o", tmp_path / "r")
    (tmp_path / "junk.zip").write_text("no archive")
    harness("leaderboard", tmp_path / "r", tmp_path / "junk.zip", "-o", tmp_path / "site")
    page = visit(tmp_path / "site" / "index.html")
    assert "junk.zip" in page.inner_text("#unranked")
    page.locator("table.ranking").get_by_role("link", name=HOSTILE).first.click()
    assert HOSTILE in page.inner_text("h1")
