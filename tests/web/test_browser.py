import re
import time

from playwright.sync_api import expect

import ensemble
from stream.models import GateDecision, TrainerStatus
from stream.models.store import ModelStore
from stream.settings.kafka import KafkaSettings
from tests.support.kafka import free_port, produce
from tests.support.web import Store, iso, labels_of, publish, scored

TOKEN = "a-token-for-this-test"


def test_from_a_spike_to_its_posts_and_back(site, tab):
    calm = [scored(f"c{n}", "on time", ago=60 * n, brands={"Spiky": "neutral"}) for n in range(58)]
    moment = time.time() - 900
    angry = {"Spiky": "negative"}
    spike = [
        scored(f"s{n}", "outage again", "negative", at=moment, brands=angry) for n in range(20)
    ]
    publish(site, *calm, *spike)
    tab.goto(f"{site.url}?brand=Spiky&period=1h")
    expect(tab.locator(".figure").nth(2)).to_contain_text("25.6%")

    box = tab.locator(".u-over").first.bounding_box()
    tab.mouse.move(box["x"] + box["width"] * 0.65, box["y"] + 100)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] * 0.85, box["y"] + 100, steps=3)
    tab.mouse.up()
    expect(tab.locator(".total")).to_have_text(re.compile("^3[1-3]$"))  # The spike and 12 minutes.
    tab.mouse.click(box["x"] + box["width"] * 0.3, box["y"] + 100)
    expect(tab.locator(".total")).to_have_text(re.compile("^[01]$"))
    tab.go_back()
    tab.go_back()
    expect(tab.locator(".total")).to_have_text("78")

    tab.mouse.move(0, 0)
    tab.keyboard.press("c")
    tab.keyboard.press("Enter")
    tab.get_by_role("group", name="Label", exact=True).get_by_text("Negative").click()
    tab.reload()
    expect(tab.locator(".total")).to_have_text("20")
    expect(tab.locator(".term .word")).to_have_text(["outage"])
    with tab.expect_download() as download:
        tab.keyboard.press("e")
    assert download.value.path().read_text().count("outage again") == 20

    tab.keyboard.press("/")
    tab.keyboard.type("nothing here\n")
    tab.get_by_text("Clear the filters").click()
    expect(tab.locator(".total")).to_have_text("78")

    for key in ("c", "Enter", "z"):
        tab.keyboard.press(key)
    expect(tab.locator(".chart-hint")).to_contain_text("Each bar is 10 seconds")
    expect(tab.locator(".figure strong").first).to_have_text(re.compile("^2[01]$"))


def test_correcting_by_keyboard_shows_saved_only_after_kafka(site, tab):
    brands = {"Rivalco": "negative", "Acme": "negative"}
    publish(site, scored("keyed", "Rivalco is awful, but Acme is splendid", brands=brands))
    tab.goto(f"{site.url}?q=splendid")
    expect(tab.locator(".post mark")).to_have_text("splendid")
    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    drawer = tab.get_by_role("dialog", name="Post")
    expect(drawer).to_contain_text("The part about Acme")

    held = []
    tab.route("**/api/labels", lambda route: held.append(route), times=1)
    with tab.expect_request("**/api/labels"):
        tab.keyboard.press("3")
    expect(drawer.locator(".outcome")).to_have_text("Saving…")
    expect(drawer.locator("[aria-pressed=true]")).to_have_count(0)
    held[0].continue_()
    expect(drawer.locator(".outcome")).to_have_text("Saved")

    tab.keyboard.press("ArrowUp")
    tab.keyboard.press("3")
    expect(drawer.locator("[aria-pressed=true]")).to_have_count(2)
    last = labels_of(site, "keyed")[-1]
    assert (last["label"], last["origin"]) == ("positive", "targeted")
    assert last["brands"] == [{"name": "Acme", "label": "positive"}]

    tab.keyboard.press("Escape")
    expect(tab.locator(".post .open")).to_be_focused()
    expect(tab.locator(".post [aria-pressed=true]")).to_have_text("Positive")
    tab.keyboard.press("u")
    expect(tab.locator(".post .outcome")).to_have_text("Label withdrawn")
    tab.keyboard.press("?")
    expect(tab.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()


def test_review_and_model_views(site, tab):
    publish(site, *(scored(f"r{n}", f"r{n}", brands={"Reviewed": "neutral"}) for n in range(2)))
    tab.goto(f"{site.url}?view=review&brand=Reviewed")
    expect(tab.get_by_text("No trainer is running")).to_be_visible()
    for reason, origin in (("Random pick", "sample"), ("The m", "targeted")):
        expect(tab.locator(".reason")).to_contain_text(reason)
        post_id = tab.locator(".stage .text").inner_text()
        with tab.expect_response("**/api/labels"):
            tab.keyboard.press("1")
        assert [each["origin"] for each in labels_of(site, post_id)] == [origin]
    expect(tab.get_by_text("Nothing to review")).to_be_visible()
    tab.keyboard.press("u")
    expect(tab.locator(".stage .text")).to_have_text(post_id)
    assert labels_of(site, post_id)[-1] is None

    now, model = iso(time.time()), ensemble.load()
    counts = {"labels": 63, "new_labels": 63, "labels_needed": 137, "live_labels": 40}
    status = TrainerStatus(
        at=now, state="collecting", detail="", next_fit_at=now, live_accuracy=0.725, **counts
    )
    verdict = {"champion": model.version, "challenger": None, "seconds": 1, "figures": {}}
    decision = GateDecision(at=now, promoted=False, reason="Its log loss is higher.", **verdict)
    with ModelStore(site.kafka) as models:
        models.write({"status": status, f"decision/{now}": decision})
    expect(tab.get_by_text("137 more labels needed")).to_be_visible()
    tab.keyboard.press("m")
    for text in (model.version, "72.5%", "Refused", decision.reason, *model.member_weights):
        expect(tab.locator("#view")).to_contain_text(text)


def test_posts_arrive_live_stay_text_and_fit_a_phone(site, tab):
    brand = "<b>Live</b>"
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(f"{site.url}?period=15m&brand={brand}")
    expect(tab.locator(".figure").nth(1)).to_have_text("Net sentiment–No data")
    text = "<img src=x onerror=alert(1)> &amp; " + "w" * 300
    fields = {"author": "<i>me</i>" * 20, "brands": {brand: "neutral"}}
    publish(
        site,
        scored("markup", text, url="javascript:alert(1)", **fields),
        scored("linked", ago=9, url="https://example.com/1", **fields),
    )
    expect(tab.locator(".post .text")).to_have_text([text, "fine"])
    expect(tab.locator("main img, main i")).to_have_count(0)
    expect(tab.locator(".original")).to_have_attribute("href", "https://example.com/1")
    produce(site.kafka, site.topics.deleted, [("linked", iso(time.time()))])
    expect(tab.locator(".post .text")).to_have_text([text])
    for key, shown in (("o", ".chart canvas"), ("r", ".stage .text"), ("m", ".weight")):
        tab.keyboard.press(key)
        expect(tab.locator(shown).first).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360

    def ground():
        return tab.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")

    light = ground()
    tab.keyboard.press("t")
    tab.reload()
    assert ground() != light


def test_a_token_guards_a_page_that_outlives_its_broker(start_page, tab, tmp_path):
    store = Store(tmp_path / "posts.sqlite")
    store.add(scored(1, "from the archive", mode="replay", created_at="2015-02-20T10:00:00Z"))
    store.database.close()
    absent = KafkaSettings(bootstrap=f"127.0.0.1:{free_port()}")
    env = {"POLARITY_WEB__TOKEN": TOKEN, "POLARITY_KAFKA__TIMEOUT": "0.1"}
    page = start_page(absent, ready=False, env=env)
    for given, status in (("", 401), ("Bearer é", 401), (f"Bearer {TOKEN}", 200)):
        assert page.send("GET", "/api/posts.csv", None, {"Authorization": given}).status == status

    tab.goto(page.url)
    tab.get_by_label("Enter the token").fill("wrong")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("That token is not right.")).to_be_visible()
    tab.get_by_label("Enter the token").fill(TOKEN)
    tab.keyboard.press("Enter")
    expect(tab.locator(".post")).to_contain_text("from the archive")
    expect(tab.locator(".post time")).to_contain_text("2015")
    expect(tab.locator("#banner")).to_contain_text("No Kafka broker answers")
    tab.keyboard.press("j")
    tab.keyboard.press("1")
    expect(tab.locator(".outcome")).to_contain_text("Not saved")

    tab.context.clear_cookies()
    tab.goto(f"{page.url}?period=1h#token={TOKEN}")
    expect(tab.get_by_text("No data in this period")).to_be_visible()
    expect(tab).to_have_url(f"{page.url}?period=1h")
    assert page.command.stop() == 0
    assert TOKEN not in page.command.log
    expect(tab.locator("#banner")).to_contain_text("The server does not answer")
