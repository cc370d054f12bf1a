import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.crowd import write_crowd


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a file in a page that may raise no error, open no alert and ask for nothing but local videos."""
    page, events = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), []

    def check(request):
        is_local = request.url.startswith(("file:", "blob:"))
        if not (is_local and (request.is_navigation_request() or request.resource_type == "media")):
            events.append(request.url)

    def open_page(path, width=1280, scheme="light"):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.goto(path.as_uri())
        return page

    page.on("pageerror", events.append)
    page.on("dialog", lambda dialog: events.append(dialog.message) or dialog.dismiss())
    page.on("request", check)
    yield open_page
    page.close()
    assert events == []


@pytest.fixture(scope="package")
def crowd(tmp_path_factory):
    return write_crowd(tmp_path_factory.mktemp("crowd"))
