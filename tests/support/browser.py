import pytest

from tests.support.needs import program


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    # The headless shell has no windows or toolbars to draw, which saves a second in each test.
    path = program("chromium-headless-shell", "chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
