"""Sources added on the page, run by `polarity ingest --from-page` against loopback services."""

import json
from types import SimpleNamespace

import pytest

from tests.support import mastodon as fake_mastodon
from tests.support import patience
from tests.support import x_api as fake_x
from tests.support.kafka import Command, flags, free_port, fresh_settings, read_json, scrape
from tests.support.polled import item, rss
from tests.support.web import PageClient

SETTINGS = """
web.allow_private_urls = true
ingest.keep_all = true
ingest.sources = [{name = "listed", kind = "mastodon-tags", url = "http://127.0.0.1:1"}]
"""


@pytest.fixture(scope="module")
def desk(broker, tmp_path_factory):
    folder, kafka, port = tmp_path_factory.mktemp("sources"), fresh_settings(broker), free_port()
    (folder / "settings.toml").write_text(SETTINGS)
    shared = ["--config", folder / "settings.toml", *flags(kafka)]
    words = ["web", "--port", 0, "--store", folder / "db", *shared]
    web = Command(words, folder / "web.log", module=patience.__name__)
    ingest = Command(
        ["ingest", "--from-page", "--metrics-port", port, *shared],
        folder / "ingest.log",
        env={"POLARITY_TAGS_TOKEN": "not-for-the-page"},
    )
    try:
        page = PageClient(web)
        ingest.wait_until_ready(port)
        yield SimpleNamespace(page=page, ingest=ingest, port=port, kafka=kafka)
        assert ingest.stop() == 0
        for log in (web.log, ingest.log):
            assert not any(it in log for it in ("Traceback", fake_x.TOKEN, fake_mastodon.TOKEN))
    finally:
        web.kill()
        ingest.kill()


def put(page, path, **body):
    return page.send("PUT", f"/api/{path}", json.dumps(body), {"Content-Type": "application/json"})


def wait_for_state(desk, name, state):
    def found():
        sources = desk.page.get("sources")["sources"]
        return next((it for it in sources if (it["name"], it["state"]) == (name, state)), None)

    return desk.ingest.wait_until(found)


def wait_for_texts(desk, source, *texts):
    def arrived():
        posts = read_json(desk.kafka, desk.kafka.topic_names()["raw"])
        found = [post["text"] for post in posts if post["source"] == source]
        return len(found) >= len(texts) and found

    assert sorted(desk.ingest.wait_until(arrived)) == sorted(texts)


def test_sources_wait_for_a_brand_follow_it_and_resume(desk, jetstream, mastodon, x_api):
    page = desk.page
    for name, kind, options in [
        ("sky", "bluesky", {"url": jetstream.url_v2}),
        ("tags", "mastodon-tags", {"url": mastodon.url}),
        ("x", "x", {"url": x_api.url, "token": fake_x.TOKEN}),
    ]:
        assert put(page, f"sources/{name}", kind=kind, options=options).status == 200
    for name in ("sky", "tags", "x"):
        wait_for_state(desk, name, "waiting")
    assert jetstream.requests == mastodon.requests == x_api.requests == []

    put(page, "brands/Acme", match=["acme"])
    jetstream.post("Zenith too early")
    jetstream.post("Acme first")
    wait_for_texts(desk, "bluesky", "Acme first")
    wait_for_state(desk, "x", "connected")

    mastodon.post("Zenith tagged", tags=["zenith"])
    put(page, "brands/Zenith", match=["zenith"])
    put(page, "brands/Vague", query="vagu*")
    wait_for_texts(desk, "mastodon", "Zenith tagged")
    desk.ingest.wait_until(
        lambda: "'Vague'" in (wait_for_state(desk, "x", "connected")["problem"] or "")
    )
    assert [rule["value"].split()[0] for rule in x_api.rules] == ['("acme")', '("zenith")']
    assert len(x_api.requests_for(fake_x.STREAM_PATH)) == len(jetstream.requests) == 1
    assert {request.authorization for request in mastodon.requests} == {None}

    put(page, "sources/sky", paused=True)
    connected = "polarity_source_connected"
    desk.ingest.wait_until(lambda: not scrape(desk.port).series(connected, source="sky"))
    desk.ingest.wait_until(lambda: scrape(desk.port).total("polarity_source_off") == 1)
    jetstream.post("Zenith while paused", missed=True)
    put(page, "sources/sky", paused=False)
    wait_for_texts(desk, "bluesky", "Acme first", "Zenith while paused")
    desk.ingest.wait_until(lambda: wait_for_state(desk, "sky", "connected")["last_post_at"])

    for name in ("sky", "tags", "x"):
        assert page.send("DELETE", f"/api/sources/{name}").status == 204
    desk.ingest.wait_until(lambda: not x_api.rules and not scrape(desk.port).series(connected))


def test_an_admin_adds_mends_and_removes_a_source(desk, mastodon, tab):
    from playwright.sync_api import expect

    tab.goto(f"{desk.page.url}?view=sources")
    listed = tab.get_by_role("listitem", name="listed")
    expect(listed).to_contain_text("From the settings file")
    expect(listed.get_by_role("button")).to_have_count(0)

    tab.get_by_role("button", name="Mastodon One server").press("Enter")
    for text, key in [(mastodon.url, "Tab"), ("wrong", "Tab"), ("", "Tab"), ("kettle", "Enter")]:
        tab.keyboard.type(text)
        tab.keyboard.press(key)
    row = tab.get_by_role("listitem", name="mastodon", exact=True)
    expect(row).to_contain_text("Check its token")

    row.get_by_role("button", name="Edit").press("Enter")
    tab.keyboard.press("Tab")
    tab.keyboard.type(f"{fake_mastodon.TOKEN}\n")
    expect(row).to_contain_text("Connected")
    mastodon.post("my kettle broke")
    expect(row).to_contain_text("Last post")
    assert fake_mastodon.TOKEN.encode() not in desk.page.send("GET", "/api/sources").body

    row.get_by_role("button", name="Edit").click()
    expect(tab.get_by_placeholder("Saved.")).to_have_value("")
    tab.get_by_role("textbox", name="Server").fill("http://127.0.0.1:1")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("enter the token again")
    tab.keyboard.press("Escape")

    row.get_by_role("button", name="Pause").press("Enter")
    expect(row).to_contain_text("Paused")
    row.get_by_role("button", name="Remove").press("Enter")
    tab.get_by_role("dialog").get_by_role("button", name="Remove").press("Enter")
    expect(row).to_have_count(0)


def test_an_admin_adds_a_forum_by_its_address_and_it_counts_for_a_brand(desk, feed_site, tab):
    from playwright.sync_api import expect

    def rule():
        brand = next(it for it in desk.page.get("brands")["brands"] if it["name"] == "Toastco")
        return brand["match"], brand["query"]

    put(desk.page, "brands/Toastco", match=["toastco"])
    feed_site.pages["/"] = '<link rel="alternate" type="application/rss+xml" href="/latest.rss">'
    feed_site.pages["/latest.rss"] = rss(item("Burnt again", "<p>Third <b>time</b></p>", id=1))
    tab.goto(f"{desk.page.url}?view=sources")
    tab.get_by_role("button", name="App Store reviews").click()
    tab.keyboard.insert_text("https://apps.apple.com/us/app/toastco-remote/id123456789")
    expect(tab.get_by_role("combobox", name="Count its posts for")).to_have_value("Toastco")
    tab.get_by_role("button", name="Cancel").click()

    tab.get_by_role("button", name="News or forum feed").click()
    tab.get_by_role("textbox", name="Address").fill(feed_site.url)
    tab.get_by_role("combobox", name="Count its posts for").select_option("Toastco")
    tab.get_by_role("textbox", name="Name Shown").fill("Our Forum")
    tab.get_by_role("button", name="Add source").click()
    row = tab.get_by_role("listitem", name="our-forum")
    expect(row).to_contain_text("All count for Toastco")
    expect(row).to_contain_text("Last post")
    wait_for_texts(desk, "our-forum", "Burnt again\n\nThird time")

    # The brand still opens as plain words, and editing those keeps its source.
    tab.goto(f"{desk.page.url}?view=brands&item=Toastco")
    expect(tab.get_by_role("button", name="every post from our-forum")).to_be_visible()
    tab.get_by_role("textbox", name="Other names").fill("toasty")
    tab.get_by_role("button", name="Save").click()
    desk.ingest.wait_until(lambda: rule() == (["Toastco", "toasty"], "source:our-forum"))

    assert put(desk.page, "sources/our-forum", about="Nobody").status == 400
    search = {"kind": "hacker-news", "options": {"url": feed_site.url}, "about": "Toastco"}
    assert "cannot all count for one" in put(desk.page, "sources/news", **search).json["error"]
    assert put(desk.page, "sources/our-forum", about="").json["about"] == {}
    assert rule() == (["Toastco", "toasty"], None)
    desk.page.send("DELETE", "/api/sources/our-forum")


def test_a_bad_source_is_not_saved(site):
    answer = put(site, "sources/inside", kind="bluesky", options={"url": "ws://127.0.0.1:1"})

    assert (answer.status, "own network" in answer.json["error"]) == (400, True)
    assert site.get("sources")["sources"] == []
