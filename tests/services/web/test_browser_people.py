import re
import time

from playwright.sync_api import expect

from stream.settings.kafka import KafkaSettings
from tests.support.kafka import free_port
from tests.support.people import TOKEN, holder
from tests.support.web import add, scored, store_at


def type_without_pause(tab, text):
    """The keys all carry one time, however far apart a busy machine delivers them."""
    keyboard, now = tab.context.new_cdp_session(tab), time.time()
    for key in text:
        for kind in ("keyDown", "keyUp"):
            event = {"type": kind, "key": key, "text": key, "timestamp": now}
            keyboard.send("Input.dispatchKeyEvent", event)


def test_a_token_guards_a_page_that_outlives_its_broker(start_page, tab, tmp_path):
    with store_at(tmp_path / "posts.sqlite") as store:
        add(store, scored(1, "from the archive", mode="replay", created_at="2015-02-20T10:00:00Z"))
    absent = KafkaSettings(bootstrap=f"127.0.0.1:{free_port()}")
    env = {"POLARITY_WEB__TOKEN": TOKEN, "POLARITY_KAFKA__TIMEOUT": "0.1"}
    page = start_page(absent, ready=False, env=env)
    for given, status in (("", 401), ("Bearer é", 401), (f"Bearer {TOKEN}", 200)):
        assert page.send("GET", "/api/posts.csv", None, {"Authorization": given}).status == status

    tab.goto(f"{page.url}#invite-unchecked")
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
    expect(tab.locator(".outcome")).to_contain_text("Not confirmed yet")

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
    expect(tab.get_by_text("No posts in this period")).to_be_visible()
    expect(tab).to_have_url(f"{page.url}?period=1h")
    assert page.command.stop() == 0
    assert TOKEN not in page.command.log
    expect(tab.locator("#banner")).to_contain_text("Polarity is not answering")


def test_a_person_is_invited_works_through_their_inbox_and_is_removed(guarded_site, tab):
    admin, press = guarded_site.admin, tab.keyboard.press
    old = {"ago": 20 * 86400, "author": "traveller"}
    guarded_site.publish(
        scored("trunk", "my trunk is <b>missing</b>", "negative", **old),
        scored("kite", "my kite is missing", "negative", **old | {"ago": 21 * 86400}),
    )

    tab.goto(f"{guarded_site.url}?view=people#token={TOKEN}")
    tab.get_by_role("button", name="Add a person").click()
    tab.keyboard.type("Noor <i>")
    tab.get_by_role("radio", name="Editor").check()
    tab.get_by_role("checkbox", name="Also make a link").check()
    press("Enter")
    link = tab.get_by_role("textbox", name="Link").input_value()
    tab.get_by_role("button", name="Done").click()
    expect(tab.get_by_label("Role of Noor <i>")).to_have_value("editor")
    tab.get_by_role("button", name="Account").click()
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_role("dialog", name="Sign in")).to_be_visible()
    assert "Noor" not in tab.content()

    tab.keyboard.insert_text(link)
    press("Enter")
    expect(tab.get_by_text("Your role does not include this")).to_be_visible()
    admin.do("POST", "assignments", {"id": "kite", "to": "Noor <i>"})
    tab.goto(f"{guarded_site.url}?period=all&q=missing")
    expect(tab.locator(".post")).to_have_count(2)
    for key in ("j", "a", "Enter"):
        press(key)
    expect(tab.locator(".post").first).to_contain_text("Yours")
    expect(tab.locator(".inbox-count")).to_have_text("2 open")

    press("i")
    expect(tab.get_by_role("heading", name="Open and yours")).to_be_visible()
    rows = tab.locator(".post")
    expect(rows).to_have_count(2)
    press("j")
    press("h")
    tab.locator("#toast", has_text="Marked handled").hover()  # So that its Undo does not time out.
    expect(rows).to_have_text([re.compile("kite")])
    press("Shift+Z")
    expect(rows).to_have_text([re.compile("trunk"), re.compile("kite")])
    expect(tab.locator(".inbox-count")).to_have_text("2 open")

    rows.filter(has_text="kite").get_by_role("link").first.click()
    drawer = tab.get_by_role("dialog", name="Post")
    expect(drawer).to_contain_text("Admin assigned it to Noor <i>")
    drawer.get_by_role("button", name="Reassign").press("Enter")
    expect(drawer.get_by_role("button", name="Noor <i> (you)")).to_be_focused()
    press("ArrowUp")
    type_without_pause(tab, "noor <")
    expect(drawer.get_by_role("button", name="Noor <i> (you)")).to_be_focused()
    press("Escape")
    press("n")
    tab.keyboard.type("<u>hx</u> rang them")
    press("Enter")
    expect(drawer.locator(".activity")).to_contain_text("<u>hx</u> rang them")
    expect(drawer.get_by_role("textbox", name="Note")).to_have_value("")
    drawer.get_by_role("button", name="Mute traveller").click()
    expect(drawer).to_contain_text("This author is muted")
    drawer.get_by_role("textbox", name="Note").press("Escape")  # With no draft, it closes the post.
    tab.get_by_role("link", name="Muted", exact=True).click()
    tab.get_by_role("button", name="Unmute traveller").click()
    expect(tab.get_by_text("Nobody is muted")).to_be_visible()

    admin.do("DELETE", "people/Noor <i>")
    expect(tab.get_by_role("dialog", name="Sign in")).to_be_visible()
    tab.goto(link)
    expect(tab.get_by_text("That link no longer works")).to_be_visible()


def test_a_key_is_made_used_and_revoked_by_keyboard(guarded_site, tab):
    press = tab.keyboard.press
    tab.goto(f"{guarded_site.url}?view=keys#token={TOKEN}")
    tab.get_by_role("button", name="Make a key").press("Enter")
    expect(tab.get_by_role("textbox", name="Name")).to_be_focused()
    tab.keyboard.type("Shop <i>")
    for each in ("Tab", "Space", "Tab", "Space", "Enter"):
        press(each)
    key = holder(guarded_site, tab.get_by_role("textbox", name="Key").input_value())
    tab.get_by_role("button", name="Done").press("Enter")
    row = tab.get_by_role("listitem").filter(has_text="Shop <i>")
    expect(row).to_contain_text("Score texts · Never used")

    assert key.send("POST", "posts", {"posts": ["I love Acme"]}).status == 403
    assert key.do("POST", "score", {"posts": ["I love Acme"]})["posts"][0]["label"] == "positive"
    expect(row).to_contain_text("Last used")

    row.get_by_role("button", name="Revoke").press("Enter")
    tab.get_by_role("dialog").get_by_role("button", name="Revoke").press("Enter")
    expect(row).to_be_hidden()
    assert key.send("POST", "score", {"posts": []}).status == 401
