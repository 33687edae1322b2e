import shutil

import pytest
from playwright.sync_api import sync_playwright

_QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (executable := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable, args=_QUIET)


@pytest.fixture
def open_page(browser):
    """Open a file, and fail the test on any error, dialog or request that the page makes."""
    page, faults, addresses = browser.new_page(), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: addresses.append(request.url))

    def go_to(path):
        page.goto(path.as_uri())
        addresses.remove(path.as_uri())
        return page

    yield go_to
    page.close()
    assert faults == []
    assert [url for url in addresses if not url.startswith("data:")] == []
