from playwright.sync_api import expect

from stream.settings.kafka import KafkaSettings
from tests.support.kafka import free_port
from tests.support.people import TOKEN
from tests.support.web import add, scored, store_at


def test_a_token_guards_a_page_that_outlives_its_broker(start_page, tab, tmp_path):
    with store_at(tmp_path / "posts.sqlite") as store:
        add(store, scored(1, "from the archive", mode="replay", created_at="2015-02-20T10:00:00Z"))
    absent = KafkaSettings(bootstrap=f"127.0.0.1:{free_port()}")
    env = {"POLARITY_WEB__TOKEN": TOKEN, "POLARITY_KAFKA__TIMEOUT": "0.1"}
    page = start_page(absent, ready=False, env=env)
    for given, status in (("", 401), ("Bearer é", 401), (f"Bearer {TOKEN}", 200)):
        assert page.send("GET", "/api/posts.csv", None, {"Authorization": given}).status == status

    tab.goto(f"{page.url}#invite=invite-unchecked")
    expect(tab.get_by_text("cannot check who you are")).to_be_visible()
    tab.get_by_label("Invitation link").fill("wrong")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("That token is not right.")).to_be_visible()
    tab.get_by_label("Invitation link").fill(TOKEN)
    tab.keyboard.press("Enter")
    expect(tab.locator(".post")).to_contain_text("from the archive")
    expect(tab.locator(".post time")).to_contain_text("2015")
    expect(tab.locator("#banner")).to_contain_text("No Kafka broker answers")
    tab.keyboard.press("j")
    tab.keyboard.press("1")
    expect(tab.locator(".outcome")).to_contain_text("Not saved")

    tab.context.clear_cookies()
    sign_in = tab.get_by_role("dialog", name="Sign in")
    expect(sign_in).to_be_visible()
    tab.keyboard.press("Escape")
    tab.keyboard.press("Escape")
    expect(sign_in).to_be_visible()
    tab.goto(f"{page.url}#token={TOKEN}")  # Only the fragment differs, so nothing is loaded.
    expect(sign_in).to_be_hidden()
    expect(tab).to_have_url(page.url)

    tab.context.clear_cookies()
    tab.goto(f"{page.url}?period=1h#token={TOKEN}")
    expect(tab.get_by_text("No data in this period")).to_be_visible()
    expect(tab).to_have_url(f"{page.url}?period=1h")
    assert page.command.stop() == 0
    assert TOKEN not in page.command.log
    expect(tab.locator("#banner")).to_contain_text("The server does not answer")
