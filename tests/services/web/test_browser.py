import re
import time
from typing import get_args

from playwright.sync_api import expect

from stream.kafka.losses import LossReason
from tests.support.kafka import produce
from tests.support.web import iso, publish, scored


def test_posts_arrive_live_stay_text_and_fit_a_phone(site, tab):
    brand = "<b>Live</b>"
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(f"{site.url}?period=15m&brand={brand}")
    expect(tab.locator(".filter-chip")).to_contain_text(brand)
    text = "<img src=x onerror=alert(1)> & " + "w" * 300
    fields = {"author": "<i>me</i>" * 20, "brands": {brand: "neutral"}}
    publish(
        site,
        scored("markup", text.replace("&", "&amp;"), url="javascript:alert(1)", **fields),
        scored("linked", ago=9, url="https://example.com/1", **fields),
    )
    expect(tab.locator(".post .text")).to_have_text([text, "fine"])
    expect(tab.locator("main img, main i")).to_have_count(0)
    expect(tab.locator(".original")).to_have_attribute("href", "https://example.com/1")
    produce(site.kafka, site.topics.deleted, [("linked", iso(time.time()))])
    expect(tab.locator(".post .text")).to_have_text([text])
    for key, shown in (("o", ".chart canvas"), ("r", ".stage .text"), ("m", "nav.segments")):
        tab.keyboard.press(key)
        expect(tab.locator(shown).first).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.get_by_role("navigation", name="Settings").get_by_text("Brands").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Brands")

    def ground():
        return tab.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")

    light = ground()
    tab.keyboard.press("t")
    tab.reload()
    assert ground() != light


def test_the_list_holds_still_for_a_reader_and_pages_back(site, tab):
    brands, newest = {"Reader": "neutral"}, time.time() - 60
    publish(site, *(scored(f"p{n}", f"post {n}", at=newest - n, brands=brands) for n in range(30)))
    tab.goto(f"{site.url}?brand=Reader&period=1h")
    links, drawer = tab.locator(".post .open"), tab.get_by_role("dialog", name="Post")
    expect(links).to_have_count(25)
    links.last.focus()
    tab.keyboard.press("j")
    expect(links.nth(25)).to_be_focused()

    publish(site, scored("p-new", "just in", brands=brands))
    produce(site.kafka, site.topics.deleted, [("p0", iso(time.time()))])
    expect(tab.get_by_text("Show new posts")).to_be_visible()
    expect(links).to_have_text([f"post {n}" for n in range(1, 30)])
    expect(links.nth(24)).to_be_focused()

    tab.keyboard.press("Enter")
    expect(drawer.locator(".text")).to_have_text("post 25")
    for key in ("m", "j", "?", "j", "Escape"):  # Keys do not reach what a dialog covers.
        tab.keyboard.press(key)
    expect(drawer.locator(".text")).to_have_text("post 26")
    tab.keyboard.press("Escape")
    expect(links.nth(25)).to_be_focused()
    expect(tab).to_have_url(f"{site.url}?brand=Reader&period=1h")
    tab.go_back()
    expect(drawer.locator(".text")).to_have_text("post 26")
    tab.mouse.click(10, 400)
    expect(drawer).to_be_hidden()

    tab.get_by_text("Show new posts").click()
    expect(links.first).to_have_text("just in")
    expect(links).to_have_count(25)


def test_the_filters_by_keyboard_and_a_request_that_fails(site, tab):
    publish(site, scored("filtered", "lost luggage", brands={"Filtered": "neutral"}))
    tab.route("**/api/overview?*", lambda route: route.fulfill(status=503, json={"error": "Oops"}))
    tab.goto(f"{site.url}?brand=Filtered&period=1h")
    expect(tab.get_by_role("alert").filter(has_text="Oops")).to_be_visible()
    tab.get_by_text("Try again").focus()  # A poll may take it away as soon as the route works.
    tab.unroute("**/api/overview?*")
    tab.keyboard.press("Enter")
    expect(tab.locator(".figure strong").first).to_have_text("1")
    expect(tab).to_have_title("Filtered · Polarity")

    tab.keyboard.press("]")
    tab.keyboard.press("b")
    expect(tab.get_by_role("combobox", name="Brand")).to_have_value("Filtered")
    tab.keyboard.press("Tab")
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.keyboard.type("lost ")
    expect(tab).to_have_url(f"{site.url}?brand=Filtered&period=6h&q=lost")
    expect(tab.get_by_role("searchbox")).to_have_value("lost ")
    tab.keyboard.type(" ")  # Back also drops what is typed and not yet searched for.
    tab.go_back()
    expect(tab.get_by_role("searchbox")).to_have_value("")

    tab.set_viewport_size({"width": 700, "height": 900})
    expect(tab.locator(".chart canvas")).to_have_attribute("width", re.compile(r"^6\d\d$"))


def test_losses_are_said_in_plain_words(site, tab):
    answer = site.get("status")
    replaced = {"reason": "replaced", "topic": "scored", "count": 1500, "at": iso(time.time())}
    answer["losses"] = [replaced]
    tab.route("**/api/status", lambda route: route.fulfill(json=answer))
    tab.goto(site.url)
    notice = tab.locator("#losses")
    expect(notice.locator("summary")).to_have_text("Some posts changed after they arrived")

    answer["losses"] = [replaced | {"reason": reason} for reason in get_args(LossReason)]
    expect(notice.locator("summary")).to_contain_text("may be incomplete: 4,500 posts missing")
    notice.locator("summary").press("Enter")
    expect(notice.get_by_text("Missed 1,500 posts")).to_be_visible()
    assert not re.search("Lost|Kafka|topic|offset", notice.inner_text())

    answer["warning"] = "A replica is missing."
    banner = tab.locator("#banner")
    expect(banner).to_contain_text("Needs attention")
    assert "Not updating" not in tab.locator("body").inner_text()

    answer["problem"] = "Kafka does not answer."
    expect(banner).to_contain_text("Not updating")
    assert "Kafka" not in banner.inner_text()
    banner.locator("summary").press("Enter")
    assert "Kafka does not answer." in banner.inner_text()


def test_a_query_is_typed_mended_and_highlighted(site, tab):
    texts = ["😡 Lost my bags, and the baggy coat", "Luggage costs $40 now", "A lovely flight"]
    brands, now = {"Queried": "neutral"}, time.time()
    posts = [scored(f"typed{n}", text, at=now - n, brands=brands) for n, text in enumerate(texts)]
    publish(site, *posts)
    tab.goto(f"{site.url}?brand=Queried&period=1h")
    expect(tab.locator(".total")).to_have_text("3")

    tab.keyboard.press("/")
    tab.keyboard.type("lost OR (bag OR luggage")
    # Panels that were refused the same query may say so first.
    problem = tab.get_by_role("alert").and_(tab.locator(".query-problem"))
    expect(problem).to_contain_text("This bracket is never closed")
    expect(tab.locator(".query-problem mark")).to_have_text("(")
    expect(tab.get_by_role("searchbox")).to_have_attribute("aria-invalid", "true")
    tab.keyboard.type(")")
    expect(tab.locator(".posts mark")).to_have_text(["Lost", "bags", "Luggage"])
    expect(tab.get_by_role("alert")).to_have_count(0)
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.type("$\n")
    expect(tab.locator(".total")).to_have_text("1")
    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    expect(tab.locator(".drawer .quoted mark")).to_have_text("$")
