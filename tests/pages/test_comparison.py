"""The page of `compare`, in a browser."""

import pytest

from tests.support.command import harness
from tests.support.crowd import HOSTILE
from tests.support.layout import check_layout, is_dark

SERIES = ("frozen", "copy0", "copy1", "steady")


@pytest.fixture(scope="module")
def page(crowd):
    world, folders = crowd.world, ("frozen", "steady", "steady", "steady")
    videos = [part for name in folders for part in ("--videos", world.videos(name))]
    results = [world.folder / name for name in SERIES]
    harness("compare", *results, *videos, *world.trust, "-o", world.folder / "comparison.html")
    return world.folder / "comparison.html"


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_it_gives_the_verdict_and_a_curve_across_the_results(visit, page, width, scheme):
    shown = visit(page, width, scheme)
    check_layout(shown)
    assert is_dark(shown) == (scheme == "dark")
    assert "frozen is better than every other result on" in shown.inner_text(".lead")
    assert "9 of 12 videos (75%) are frozen" in shown.inner_text("main")
    assert HOSTILE in shown.inner_text("#means thead")
    assert shown.locator("#means tbody tr").count() == shown.locator("#trends figure").count() == 19
    assert shown.locator("#trends figure").first.locator("circle").count() == len(SERIES)


def test_the_cases_that_differ_most_play_side_by_side(visit, page):
    shown = visit(page)
    shown.locator("video").first.wait_for(state="visible")
    section = shown.locator("details").nth(1)
    section.locator("summary").press("Enter")
    sides = section.locator(".sides").first
    for video in sides.locator("video").all():
        video.wait_for(state="visible")
    assert sides.locator("video").count() == sides.locator("polyline").count() == len(SERIES)
