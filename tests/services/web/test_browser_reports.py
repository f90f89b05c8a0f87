"""Reports on the page, by mail and from the command, on a desk that may mail to loopback."""

import time
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import pytest
from playwright.sync_api import expect

from ensemble.errors import InputError
from stream.kafka.topics import ensure_topics
from stream.watch.reports import usable_reports
from stream.watch.topic import WatchTopic
from tests.support.commands import run
from tests.support.kafka import flags, fresh_settings
from tests.support.people import Visitor, holder
from tests.support.receivers import mail_receiver
from tests.support.web import publish, scored

TOKYO = ZoneInfo("Asia/Tokyo")


def test_a_report_is_set_up_mailed_downloaded_and_made_by_the_command(
    broker, start_page, tab, tmp_path
):
    kafka = fresh_settings(broker)
    topics = ensure_topics(kafka)
    site = start_page(kafka, env={"POLARITY_WEB__ALLOW_PRIVATE_URLS": "true"}, patient=True)
    site.kafka, site.topics, admin = kafka, topics, Visitor(site)
    admin.do("PUT", "brands/Acme", {"match": ["acme"]})
    # With posts to go through, the end of that work could take the place of a toast below.
    site.command.wait_for_log("Applying to 0 stored posts")
    at, verdict = time.time() - 3 * 86400, "Net sentiment towards Acme was "
    bad = {"label": "negative", "brands": {"Acme": "negative"}}
    publish(site, *(scored(n, f"acme lost my <b>bag</b> {n}", at=at + n, **bad) for n in range(12)))

    with mail_receiver() as mailbox:
        tab.goto(f"{site.url}?view=reports&brand=Acme")
        tab.get_by_role("button", name="Mail a report").press("Enter")
        tab.get_by_role("button", name="Save", exact=True).click()
        refusal = tab.get_by_role("dialog").get_by_role("alert")
        expect(refusal).to_have_text("Add an address to send the report to.")
        tab.get_by_role("button", name="Add Mail").press("Enter")
        tab.keyboard.type("boss@example.com, nobody@example.com")
        tab.get_by_label("Server", exact=True).fill("127.0.0.1")
        tab.get_by_label("Security").select_option("insecure")
        tab.get_by_label("Port", exact=True).fill(str(mailbox.port))
        tab.get_by_role("textbox", name="From").fill("desk@example.com")
        tab.keyboard.press("Enter")
        row = tab.locator(".reports > li")
        expect(row).to_contain_text("Acme · Every Monday at 08:00 · Next on Mon")
        # The zone is saved after the report, whose row a poll may show in between.
        expect(tab.get_by_role("dialog")).to_be_hidden()
        assert site.get("time-zone") == {"name": "UTC"}
        tab.get_by_label("The team’s time zone").select_option("Asia/Tokyo")
        tab.get_by_role("button", name="Save the zone").press("Enter")
        expect(tab.get_by_text("The team is now on Asia/Tokyo time.")).to_be_visible()

        tab.get_by_role("button", name="Send it now").press("Enter")
        tab.get_by_role("button", name="Send", exact=True).click()
        expect(refusal).to_contain_text("Not sent to nobody@example.com: The mail")
        assert verdict in mailbox.received[0].mail.get_body(["html"]).get_content()
        tab.keyboard.press("Escape")

        with closing(WatchTopic(kafka)) as watch:  # As if it had been saved a week ago.
            watch.start()
            assert watch.loaded.wait(60)
            ((name, rule),) = usable_reports(watch.entries("report"))[0].items()
            rule = rule.following(None, time.time() - 7 * 86400)
            watch.save("report", name, msgspec.to_builtins(rule), "test")
        expect(row).to_contain_text("Last sent on")
        expect(row).to_contain_text("Not sent yet. The mail server refused the recipient.")
        assert len(mailbox.received) == 2
    tab.get_by_role("button", name="Pause").press("Enter")
    expect(tab.get_by_role("button", name="Resume")).to_be_focused()
    tab.get_by_role("button", name="Remove").press("Enter")
    tab.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(tab.get_by_text("No report is being mailed")).to_be_visible()

    tab.goto(f"{site.url}?brand=Acme&period=7d&q=bag")
    tab.get_by_role("button", name="Report", exact=True).click()
    expect(tab.get_by_role("dialog")).to_contain_text("other filters do not apply")
    expect(tab.get_by_role("dialog")).to_contain_text("Asia/Tokyo time")
    with tab.expect_popup() as opened:
        tab.get_by_role("link", name="Open to print").click()
    expect(opened.value.locator(".verdict")).to_contain_text(verdict)
    expect(opened.value.locator(".verdict")).to_have_css("font-weight", "650")
    with tab.expect_download() as saved:
        tab.get_by_role("button", name="Download").press("Enter")
    assert saved.value.suggested_filename.startswith("report-acme-20")
    assert "acme lost my &lt;b&gt;bag" in saved.value.path().read_text()

    today = datetime.now(TOKYO).date()
    period = ["--period", f"{today - timedelta(days=5)}/{today}"]
    store = ["--store", tmp_path / "posts.sqlite"]
    made = run("report", "--brand", "acme", *period, *store, *flags(kafka))
    assert verdict in made.stdout and "Asia/Tokyo time" in made.stdout
    assert "stored posts alone" not in made.stdout
    with pytest.raises(InputError, match="No brand is named 'Acne'"):
        run("report", "--brand", "Acne", *store, *flags(kafka))


def test_only_admins_set_up_mail_and_no_secret_comes_back(guarded_site):
    admin = guarded_site.admin
    viewer = holder(guarded_site, admin.invite("Report reader", "viewer"))
    slack = "slack://T000/B000/hunter2"  # It is not looked up, and a paused report sends nothing.
    rule = {"every": "week", "paused": True, "notify": [slack]}
    for wrong in [
        {"every": "month"},
        {"hour": 24},
        {"brand": "Acne"},
        {"notify": ["mailto://me:hunter2@127.0.0.1?from=a@example.com&to=b@example.com"]},
    ]:
        refused = admin.send("PUT", "reports/Board", rule | wrong)
        assert refused.status == 400 and b"hunter2" not in refused.body
    assert admin.send("PUT", "time-zone", {"name": "Paris"}).status == 400
    assert viewer.send("PUT", "reports/Board", rule).status == 403
    assert viewer.send("GET", "reports").status == 403
    assert viewer.send("GET", "report.html?period=24h").status == 200

    (shown,) = admin.do("PUT", "reports/Board", rule)["addresses"]
    assert admin.send("PUT", "reports/Board?expect=new", rule).status == 409
    admin.do("PUT", "reports/A/B?from=Board", rule | {"notify": [shown["reference"]]})
    listed = admin.send("GET", "reports")
    assert [(each["name"], each["addresses"]) for each in listed.json["reports"]] == [
        ("A/B", [shown])
    ]
    assert b"hunter2" not in listed.body
    admin.do("DELETE", "reports/A/B")
    assert admin.send("POST", "sent-reports/A/B", {}).status == 404
