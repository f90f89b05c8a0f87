import itertools
import re
import time
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from stream.store.posts import epoch_seconds
from tests.support.web import iso, publish, scored

HOUR = 3600
JSON = {"Content-Type": "application/json"}
PHRASES = {
    # Worded alike, so that they are one suggestion however finely posts are grouped.
    "bags": (["my luggage is lost"], [str(number) for number in range(100, 200)]),
    "phone": (
        ["I called", "we phoned", "she called", "he phoned", "they called"],
        ["the call centre", "the phone line", "your phone number", "the hotline"],
        ["and stayed on hold", "and the call dropped", "and was put on hold"],
    ),
    "food": (
        ["delicious", "tasty", "fresh", "yummy", "lovely"],
        ["pasta meal", "chicken dinner", "sandwich lunch", "pancake breakfast"],
        ["with dessert", "with salad", "with cheese"],
    ),
}
# Posts in the first three hours and in the last three. Only Rattle's luggage gets worse.
AMOUNTS = {
    "Rattle": {"bags": (10, 60), "phone": (15, 15), "food": (20, 20)},
    "Glide": {"bags": (2, 2), "phone": (15, 15), "food": (10, 10)},
}


@pytest.fixture(scope="module")
def address(site):
    """Six hours of the source `lounge`, three days ago."""
    start = (int(time.time()) // HOUR - 72) * HOUR
    texts = {name: map(" ".join, itertools.product(*parts)) for name, parts in PHRASES.items()}
    posts = [
        scored(
            f"lounge-{brand}-{subject}-{half}-{n}",
            next(texts[subject]),
            label := "positive" if subject == "food" else "negative",
            at=start + 3 * HOUR * (half + n / amount),
            source="lounge",
            brands={brand: label},
        )
        for brand, subjects in AMOUNTS.items()
        for subject, halves in subjects.items()
        for half, amount in enumerate(halves)
        for n in range(amount)
    ]
    publish(site, *posts)
    return f"{site.url}?period={iso(start)}/{iso(start + 6 * HOUR)}&source=lounge"


@pytest.fixture(autouse=True)
def no_themes_left(site):
    yield
    for name in site.get("status")["themes"]:
        assert site.send("DELETE", f"/api/themes/{quote(name, '')}", headers=JSON).status == 204


def test_a_reason_on_the_overview_is_read_kept_compared_and_filtered_by(site, tab, address):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(address)
    reason = tab.locator(".why-theme").first
    expect(reason).to_contain_text(re.compile("luggage", re.IGNORECASE))
    expect(reason).to_be_in_viewport(ratio=1)
    name, amount = reason.locator(".word").inner_text(), reason.locator("b").inner_text()
    reason.click()
    expect(tab.locator(".total")).to_have_text(amount)
    expect(tab.locator(".post .text").first).to_contain_text("luggage")

    tab.get_by_role("button", name="Keep").click()
    expect(tab.get_by_text("Rattle is worst on this")).to_be_visible()
    expect(tab.locator(".total")).to_have_text(amount)
    expect(tab.locator(".post .theme-tag").first).to_have_text(name)

    tab.goto(f"{address}&view=themes&show=brands")
    row = tab.locator("tbody tr", has=tab.get_by_role("link", name=name, exact=True)).first
    expect(row.locator("[data-column=Worst]")).to_have_text("Rattle")

    # Nothing was posted before the period, so its halves are compared.
    tab.get_by_role("combobox", name="Brand").select_option("Rattle")
    tab.get_by_role("link", name="What changed").click()
    expect(tab.locator(".answer")).to_contain_text("Rattle’s net sentiment fell from")
    high, low = re.search(r"from (\S+) to (\S+)\.", tab.locator(".answer").inner_text()).groups()
    expect(tab.locator(".story")).to_contain_text(f"“{name}” cost")
    tab.get_by_role("button", name="Choose the periods").click()
    before, after = (tab.get_by_role("group", name=side) for side in ("Before", "After"))
    for end in ("From", "Until"):
        earlier, later = (side.get_by_label(end).input_value() for side in (before, after))
        before.get_by_label(end).fill(later)
        after.get_by_label(end).fill(earlier)
    tab.keyboard.press("Enter")
    expect(tab.locator(".answer")).to_contain_text(f"rose from {low} to {high}")

    # The fall comes before a picked time, so nothing is said against there having been one.
    start, end = re.search("period=(.*)/(.*?)&", address).groups()
    middle = iso(epoch_seconds(start) + 3 * HOUR)
    tab.goto(f"{address}&from={middle}&to={end}")
    expect(tab.locator(".headline .story")).to_contain_text("negative posts speak of")
    expect(tab.locator(".headline .story")).not_to_contain_text("no sudden")
    tab.goto(f"{address}&from={start}&to={end}")
    expect(tab.get_by_role("button", name=re.compile("the filter (Dates|Time)"))).to_have_count(1)
    tab.goto(f"{site.url}?view=themes&show=time&period=1h&source=lounge&from={start}&to={end}")
    expect(tab.get_by_role("heading", name="The main themes")).to_be_visible()

    # While the theme is being applied, the list and its export may differ.
    site.command.wait_until(lambda: not site.get("themes", suggested=0)["applying"])
    tab.goto(address)
    tab.get_by_role("combobox", name="Theme").select_option(name)
    expect(tab.locator(".total")).to_have_text(re.compile(r"^\d\d$"))  # Of 194.
    expect(tab.locator(".post:not(:has(.theme-tag))")).to_have_count(0)
    listed = int(tab.locator(".total").inner_text())
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Export to CSV").click()
    assert download.value.path().read_text().count("lounge-") == listed
    with tab.expect_request(re.compile(r"api/posts\?.*status=open.*theme=")):
        tab.keyboard.press("i")


def test_a_theme_is_defined_taught_renamed_and_removed_by_keyboard(site, tab, address):
    def marks():
        saved = site.get("theme-marks", theme="calls <b>/x")["marks"]
        return {each["post"]["text"]: each["inside"] for each in saved}

    tab.goto(f"{address}&view=themes")
    tab.get_by_role("link", name="New theme").press("Enter")
    expect(tab.get_by_label("What is it about?")).to_be_focused()
    tab.keyboard.type("phone calls on hold")
    preview = tab.get_by_role("region", name="Preview")
    expect(preview.locator(".text").first).to_contain_text(re.compile("call|phone"))
    expect(tab.get_by_label("Name", exact=True)).to_have_value("phone calls on hold")
    tab.keyboard.press("Tab")
    tab.keyboard.type("(hotline")
    expect(tab.locator(".query-box mark")).to_be_visible()
    tab.keyboard.type(")")
    tab.get_by_label("Only posts that fit").press("Space")
    expect(preview.locator("strong")).to_have_text("15")
    tab.get_by_label("A query").fill("")
    tab.get_by_label("Name", exact=True).fill("calls <b>/x")
    tab.keyboard.press("Enter")
    expect(tab.locator(".theme-head h2")).to_have_text("calls <b>/x")

    tab.get_by_role("link", name="Teach").press("Enter")
    asked, seen = tab.locator(".teacher .text"), []
    for key in "ysnn":
        seen.append(asked.inner_text())
        tab.keyboard.press(key)
        expect(asked).not_to_have_text(seen[-1])
    # Otherwise the marks from before the last answer would pass for those after its undo.
    site.command.wait_until(lambda: len(marks()) == 3)
    tab.keyboard.press("u")
    expect(asked).to_have_text(seen[-1])
    site.command.wait_until(lambda: marks() == {seen[0]: True, seen[2]: False})
    expect(tab.locator(".theme-marks .verdict")).to_have_text(["No", "Yes"])

    tab.goto(f"{address}&post=lounge-Glide-food-0-9")
    toggle = tab.get_by_role("dialog", name="Post").get_by_role("button", name="calls")
    expect(toggle).to_have_attribute("aria-pressed", "false")
    tab.keyboard.press("g")
    tab.keyboard.press("Space")
    expect(toggle).to_have_attribute("aria-pressed", "true")
    expect(tab.get_by_text("Marked as about")).to_be_visible()
    assert len(marks()) == 3

    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(f"{address}&view=themes&show=time")
    expect(tab.locator(".legend")).to_contain_text("calls")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    tab.get_by_role("link", name="Edit").press("Enter")
    tab.get_by_label("Name", exact=True).fill("Calls")
    tab.keyboard.press("Enter")
    expect(tab.locator(".theme-head h2")).to_have_text("Calls")
    expect(tab.locator(".theme-head")).to_contain_text("3 marks")
    tab.get_by_role("link", name="Edit").press("Enter")
    tab.get_by_role("button", name="Remove", exact=True).press("Enter")
    tab.get_by_role("dialog").get_by_role("button", name="Remove").press("Enter")
    expect(tab.get_by_role("region", name="Suggested")).to_be_visible()
    expect(tab.get_by_role("region", name="Your themes")).to_have_count(0)


def test_a_viewer_reads_themes_and_is_offered_no_change(site, tab, address):
    assert site.send("PUT", "/api/themes/Meals", '{"query": "dessert"}', JSON).status == 200
    site.command.wait_until(lambda: site.ids(theme="Meals", source="lounge"))
    status = site.get("status") | {"person": {"name": "reader", "role": "viewer"}}
    tab.route("**/api/status", lambda route: route.fulfill(json=status))
    tab.goto(f"{address}&view=themes&show=edit")
    expect(tab.get_by_role("region", name="Your themes")).to_contain_text("Meals")
    expect(tab.get_by_text(re.compile("^(Keep|Teach|New theme|Save)$"))).to_have_count(0)
    tab.get_by_role("link", name="Meals").click()
    tab.locator(".post .open").first.click()
    themes = tab.get_by_role("dialog", name="Post").get_by_role("region", name="Themes")
    expect(themes).to_contain_text("Meals")
    expect(themes.get_by_role("button")).to_have_count(0)
