import re
import time

import msgspec
from playwright.sync_api import expect

from stream.kafka.topics import ensure_topics
from stream.watch.incidents import Finding, Incident, IncidentTopic
from tests.support.kafka import fresh_settings, produce
from tests.support.receivers import mail_receiver, web_receiver
from tests.support.web import add, iso, scored, store_at

HOUR = 3600


def record_a_surge(kafka, start):
    finding = Finding(kind="volume", start=start, end=start + 600, observed=90, usual=3)
    link = {"from": iso(start), "to": iso(start + HOUR)}
    times = {"start": start, "fired": start + 600, "end": start + HOUR}
    surge = Incident(id="old", rule="Old", brand=None, findings=[finding], filter=link, **times)
    topic = IncidentTopic(kafka)
    topic.start()
    assert topic.loaded.wait(60)
    topic.edit(lambda rows: {"incident/old": msgspec.json.encode(surge)})
    topic.close()


def test_an_alert_is_previewed_tested_saved_and_its_failed_message_retried(
    broker, start_page, tab, tmp_path
):
    with store_at(tmp_path / "posts.sqlite") as store:
        add(
            store,
            scored("first", "a recall of kettles", ago=20 * HOUR),
            scored("second", "another recall", ago=5.5 * HOUR),
            scored("third", "all is well", ago=2 * HOUR),
        )
    kafka = fresh_settings(broker)
    topics = ensure_topics(kafka)
    record_a_surge(kafka, int(time.time()) - 6 * HOUR)
    env = {"POLARITY_WEB__ALLOW_PRIVATE_URLS": "true", "POLARITY_SCORER__EFFORT": "fast"}
    page = start_page(kafka, env=env, patient=True)
    press, write = tab.keyboard.press, tab.keyboard.type

    tab.goto(f"{page.url}?period=24h")
    tab.get_by_role("link", name="Incident: A surge of posts").click()
    expect(tab.locator(".post .text")).to_have_text(["another recall"])

    press("l")
    expect(tab.locator(".incident")).to_contain_text("30 times the usual 3")
    tab.get_by_role("link", name="Add an alert").press("Enter")
    expect(tab.get_by_role("combobox", name="Brand")).to_be_focused()
    press("Tab")
    write("Recalls <b>")
    for key in ("Tab", "Space", "Tab", "Space", "Tab", "Tab", "Space", "Tab"):
        press(key)
    write("recall AND")
    expect(tab.locator(".query-problem mark")).to_have_text("AND")
    for _ in " AND":
        press("Backspace")
    expect(tab.get_by_role("region", name="Preview")).to_contain_text("would have fired 2 times")

    with web_receiver() as hook, mail_receiver() as mail:
        hook.answer = 404, b""
        tab.get_by_role("button", name="Add Webhook").press("Enter")
        write(f"http://{hook.address}/s3cret")
        press("Tab")
        press("Enter")
        expect(tab.get_by_role("group", name="Webhook")).to_contain_text("Nothing is at that")

        tab.get_by_role("button", name="Add Mail").click()
        write("ann@acme.example")
        row = tab.get_by_role("group", name="Mail")
        row.get_by_role("textbox", name="Server").fill("127.0.0.1")
        row.get_by_label("Security").select_option("None")
        row.get_by_label("Port").fill(str(mail.port))
        row.get_by_label("From").fill("desk@acme.example")
        row.get_by_role("button", name="Send a test").click()
        expect(row).to_contain_text("Sent to ann@acme.example")
        assert mail.received[0].mail["Subject"] == "A test from Polarity"
        row.get_by_label("From").press("Enter")
        expect(tab.get_by_role("link", name="Recalls <b>")).to_be_focused()

        press("Enter")  # Saving it again keeps the addresses, which the page no longer has.
        expect(tab.locator(".address")).to_have_count(2)
        assert "s3cret" not in tab.content()
        tab.get_by_role("button", name="Save").click()
        expect(tab.locator(".alert-rule")).to_contain_text("ann@acme.example")

        produce(kafka, topics.scored, [scored("new", "<i>recall</i> now", at=time.time() + 1)])
        press("o")
        notice = tab.locator(".incident-notice", has_text="An alert did not reach Webhook")
        notice.get_by_role("link").click()
        incident = tab.locator(".incident", has_text="1 post matches “Recalls <b>”")
        expect(incident).to_contain_text("Sent to ann@acme.example")
        expect(incident).to_contain_text("Nothing is at that address")

        def mend_the_hook(route):
            hook.answer = None
            route.continue_()

        # Any sooner, and an automatic retry could succeed and take the button away.
        tab.route("**/api/incident/retry?*", mend_the_hook)
        incident.get_by_role("button", name="Try again now").click()
        expect(incident).to_contain_text("Sent to Webhook")
        assert hook.received[-1].path == "/s3cret"

    incident.get_by_role("button", name="Show typical posts").click()
    expect(incident.locator(".typical-posts")).to_contain_text("<i>recall</i> now")
    tab.get_by_role("button", name="Pause Recalls").click()
    expect(tab.locator(".alert-rule")).to_contain_text(re.compile("Paused.*ann@acme.example"))
    tab.get_by_role("link", name="Recalls <b>").click()
    tab.get_by_role("button", name="Remove", exact=True).click()
    tab.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(tab.get_by_role("link", name="Add an alert")).to_be_focused()
    assert page.get("alerts")["alerts"] == []

    tab.goto(hook.received[-1].json["incident"]["link"])
    expect(tab.locator(".post .text")).to_have_text(["<i>recall</i> now"])
    assert page.command.stop() == 0
    assert not re.search("s3cret|Traceback", page.command.log)
