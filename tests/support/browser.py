import pytest

from tests.support.needs import program

TAKES_FOCUS = "it => (it.focus(), it.matches(':focus:not([aria-disabled=true])'))"


@pytest.fixture(scope="module")
def chromium():
    """A browser in which `Locator.press` waits for its target, as `click` does.

    Playwright's own sends the key at once, and it is lost on an element that is still disabled,
    hidden or behind a dialog.
    """
    from playwright.sync_api import Locator, sync_playwright

    press_at_once = Locator.press

    def press(locator, key, **options):
        locator.wait_for_function(TAKES_FOCUS)
        press_at_once(locator, key, **options)

    # The headless shell has no windows or toolbars to draw, which saves a second in each test.
    path = program("chromium-headless-shell", "chromium", "chromium-browser")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setattr(Locator, "press", press)
        yield playwright.chromium.launch(executable_path=path)
