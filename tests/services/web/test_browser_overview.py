import re
import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.web import iso, publish, scored

HOUR = 3600
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def start(site):
    """Six hours of the source `tale`, two days ago. Sinking turns sour half way through."""
    start = (int(time.time()) // HOUR - 48) * HOUR
    posts = []
    for n in range(120):
        sinking = ("lost luggage", "negative") if n >= 60 else ("smooth trip", "positive")
        for brand, (text, label) in {"Sinking": sinking, "Sunny": ("nice", "positive")}.items():
            fields = {"author": f"fan{n % 7}", "followers": n, "brands": {brand: label}}
            text = f"{text}. {n}"
            at = start + 180 * n
            posts.append(scored(f"{brand}{n}", text, label, at=at, source="tale", **fields))
    publish(site, *posts)
    return start


def tale(site, start):
    return f"{site.url}?period={iso(start)}/{iso(start + 6 * HOUR)}&source=tale"


def posts_figure(tab):
    return tab.locator(".key-figures .figure strong").first


def test_the_first_screen_says_who_since_when_and_why(site, tab, start):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(tale(site, start))
    expect(tab.locator(".answer")).to_contain_text("Sinking is doing worst")
    turn = datetime.fromtimestamp(start + 3 * HOUR, UTC)
    expect(tab.locator(".story")).to_contain_text(f"{turn:%H:%M} UTC, and has not recovered")
    expect(tab.locator(".story")).to_contain_text(re.compile("“lost luggage”", re.IGNORECASE))
    expect(tab.locator(".carried .text").first).to_have_text("lost luggage. 119")
    expect(tab.locator(".line-name")).to_have_text(["Sunny", "Sinking"])
    rows = tab.locator(".league tbody tr")
    for part in (rows.nth(1), tab.locator(".chart"), tab.locator(".carried")):
        expect(part).to_be_in_viewport(ratio=1)

    expect(rows.first).to_contain_text("Sinking")
    tab.get_by_role("button", name="Net sentiment").press("Enter")
    expect(rows.first).to_contain_text("Sunny")
    tab.get_by_role("button", name="Net sentiment").press("Enter")

    box = tab.locator(".over").bounding_box()
    tab.mouse.move(box["x"] + box["width"] * 0.51, box["y"] + 50)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] + 30, box["y"] + 50, steps=3)
    tab.mouse.up()
    expect(rows.first.locator('[data-column="Posts"]')).to_have_text("60")
    expect(tab.locator(".total")).to_have_text("120")
    tab.keyboard.press("Escape")
    expect(posts_figure(tab)).to_have_text("240")

    tab.locator(".why-card .terms:not([aria-busy]) .term").first.click()
    expect(tab.get_by_role("searchbox")).to_have_value('"lost luggage"')
    expect(posts_figure(tab)).to_have_text("60")
    expect(tab.locator(".line-name")).to_have_text(["Sinking"])
    expect(tab.locator(".post").first).to_be_in_viewport()
    tab.get_by_role("searchbox").fill("luggage 119")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Export to CSV").click()
    assert download.value.path().read_text().count("lost luggage") == 1
    with tab.expect_download() as download:
        tab.keyboard.press("e")
    assert download.value.path().read_bytes().startswith(b"PK")


def test_dates_and_filters_are_typed_shared_and_removed_by_keyboard(site, tab, start):
    # As if it had been shared two days ago, when this was the last six hours.
    tab.goto(f"{site.url}?period=6h&source=tale&from={iso(start)}&to={iso(start + HOUR)}")
    expect(posts_figure(tab)).to_have_text("40")
    expect(tab.locator(".total")).to_have_text("40")
    expect(tab.locator(".stretch.chosen")).to_be_visible()

    tab.keyboard.press("d")
    tab.get_by_label("Until").fill(iso(start - HOUR)[:16])
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert").filter(has_text="after the start")).to_be_visible()
    tab.get_by_label("Until").fill(iso(start + 6 * HOUR)[:16])
    tab.keyboard.press("Enter")
    expect(posts_figure(tab)).to_have_text("240")

    for key in ("c", "Home", "Shift+ArrowRight", "Shift+End", "Shift+ArrowLeft", "Enter"):
        tab.keyboard.press(key)
    expect(posts_figure(tab)).to_have_text(re.compile(r"^2[23]\d$"))
    tab.keyboard.press("Escape")

    tab.keyboard.press("f")
    for key in ("Tab", "Tab", *"fan0", "Enter"):
        tab.keyboard.press(key)
    expect(posts_figure(tab)).to_have_text("36")
    tab.get_by_role("button", name="Remove the filter Author: fan0").press("Enter")
    expect(posts_figure(tab)).to_have_text("240")
    expect(tab.locator(".filter-chip").last).to_be_focused()

    tab.get_by_role("button", name="7d").press("Enter")
    expect(tab.locator(".chart-hint")).to_contain_text("hours")
    tab.get_by_role("button", name="Share").first.press("Enter")
    expect(tab.get_by_role("textbox")).to_have_value(re.compile(r"period=20.*Z%2F20.*Z&source="))


def test_a_finger_picks_a_time_on_a_phone(site, chromium, start):
    size = {"width": 390, "height": 844}
    with chromium.new_context(viewport=size, has_touch=True, is_mobile=True) as context:
        context.set_default_timeout(60_000)
        tab = context.new_page()
        tab.goto(f"{tale(site, start)}&chart=split")
        expect(posts_figure(tab)).to_have_text("240", timeout=60_000)
        # The reasons come last, and push the chart down.
        expect(tab.locator(".story")).to_contain_text("posts speak of", timeout=60_000)
        box, screen = tab.locator(".over").bounding_box(), context.new_cdp_session(tab)

        def touch(kind, *places):
            points = [{"x": box["x"] + box["width"] * x, "y": box["y"] + 40} for x in places]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        touch("touchStart", 0.51)
        for place in (0.7, 0.9, 0.995):
            touch("touchMove", place)
        touch("touchEnd")
        expect(posts_figure(tab)).to_have_text("120", timeout=60_000)
        assert tab.locator(".league .scroller").evaluate("it => it.scrollWidth <= it.clientWidth")


def test_copies_fold_corrections_move_and_muted_authors_leave(site, tab):
    def post(post_id, text, ago, author, **fields):
        fields = {"brands": {"Folded": "neutral"}, "author": author, **fields}
        return scored(post_id, text, ago=ago, **fields)

    both = {"Folded": "negative", "Beside": "positive"}
    publish(
        site,
        *(post(f"spam{n}", "Win a trip!", 50 - n, "foldbot") for n in range(3)),
        post("famous", "Late again", 90, "foldstar", followers=5000),
        post("mixed", "Beside beats Folded", 99, "foldfan", label="positive", brands=both),
    )
    tab.goto(f"{site.url}?brand=Folded&period=1h")
    rows, texts = tab.locator(".post"), tab.locator(".post .text")
    expect(texts).to_have_text(["Win a trip!", "Late again", "Beside beats Folded"])
    expect(rows.last.locator(".verdict")).to_contain_text("Negative")
    tab.get_by_role("button", name="Posted 3 times").click()
    expect(tab.get_by_role("list", name="Copies").locator("li")).to_have_count(2)
    tab.get_by_role("button", name="Widest reach").click()
    expect(texts.first).to_have_text("Late again")

    tab.get_by_role("group", name="Label", exact=True).get_by_text("Neutral").click()
    expect(rows).to_have_count(2)
    negative_share = tab.locator(".key-figures .figure strong").last
    before = negative_share.inner_text()
    tab.keyboard.press("j")
    tab.keyboard.press("1")
    expect(texts).to_have_text(["Win a trip!"])
    expect(rows.locator(".open")).to_be_focused()
    expect(negative_share).not_to_have_text(before)

    tab.get_by_role("button", name="Mute foldbot").click()
    expect(posts_figure(tab)).to_have_text("2")
    tab.keyboard.press("f")
    tab.get_by_role("combobox", name="Show").select_option("muted")
    tab.get_by_role("button", name="Apply").click()
    expect(tab.locator(".total")).to_have_text("3")
    assert site.send("DELETE", "/api/mutes?author=foldbot", headers=JSON).status < 300


def test_no_brand_is_called_worst_when_all_tie(site, tab, start):
    def tie(route):
        answer = route.fetch().json()
        route.fulfill(json=answer | {"story": answer["story"] | {"worst": ["Sinking", "Sunny"]}})

    tab.route("**/api/overview?*", tie)
    tab.goto(tale(site, start))
    expect(tab.locator(".answer")).to_contain_text(re.compile(r"Sunny.* are too close to rank"))
    tab.unroute_all(behavior="ignoreErrors")


def test_a_surge_among_many_brands_and_an_earlier_model_are_marked(site, tab, start):
    def crowd(route):
        answer = route.fetch().json()
        times, model = answer["series"]["from"], answer["brands"][0]
        steady = {"shifts": [], "series": [0.5] * len(times), "volumes": [10] * len(times)}
        content = model["current"] | {"net_sentiment": 0.5, "net_interval": None}
        brands = [model | steady | {"name": f"B{n}", "current": content} for n in range(200)]
        brands[-1] |= {
            "current": content | {"net_sentiment": -0.5},
            "series": [-0.6] * len(times),
            "volumes": [10] * (len(times) - 4) + [80, 70, 10, 10],
            "comparable_since": {"time": times[6], "reason": "model", "lasting": False},
        }
        story = answer["story"] | {
            "ranked": [each["name"] for each in reversed(brands)],
            "worst": ["B199"],
            "subject": "B199",
            "trouble": {"from": times[-4], "to": times[-2], "fall": None, "surge": 8},
        }
        route.fulfill(json=answer | {"brands": brands, "story": story, "totals_before": times[3]})

    tab.route("**/api/overview?*", crowd)
    tab.goto(tale(site, start))
    expect(tab.locator(".answer")).to_contain_text("B199 is doing worst")
    expect(tab.locator(".story")).to_contain_text("8 times its usual peak")
    marks = ["Daily totals only", "Judged by an earlier model", "Surge of posts: B199"]
    expect(tab.locator(".stretch")).to_have_text(marks)
    expect(tab.locator(".line-name")).to_have_count(6)
    expect(tab.locator(".line-name.stressed")).to_have_text("B199")
    tab.get_by_role("button", name="Show all 200 brands").click()
    expect(tab.locator(".league tbody tr")).to_have_count(200)
    tab.unroute_all(behavior="ignoreErrors")
