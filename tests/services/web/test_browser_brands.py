"""The brands view, in Chromium."""

import time

from playwright.sync_api import expect

from tests.support.web import publish, scored


def test_a_brand_is_added_refined_renamed_and_removed(site, tab):
    texts = ["Glimmo lost my <b>bag</b>", "the glimmo river", "@GlimmoCare my bag!", "glimmo is ok"]
    now = time.time()
    publish(site, *(scored(f"glimmo{n}", text, at=now - n) for n, text in enumerate(texts)))
    preview, keys = tab.get_by_role("region", name="Preview"), tab.keyboard
    marks = preview.locator("mark")

    def saved(name):
        return {each["name"]: each for each in site.get("brands")["brands"]}.get(name)

    tab.goto(f"{site.url}?view=brands")
    expect(tab.locator('[data-brand="Acme"]')).to_contain_text("From the settings file")
    tab.get_by_role("link", name="Add a brand").press("Enter")
    expect(tab.get_by_label("Name", exact=True)).to_be_focused()
    keys.type("Glimmo")
    keys.press("Tab")
    keys.press("Space")
    expect(marks).to_have_text(["Glimmo", "glimmo", "glimmo"])
    expect(preview).to_contain_text("Glimmo lost my <b>bag</b>")
    tab.get_by_role("button", name="Add @glimmocare").click()
    tab.get_by_label("Only when it also says").press_sequentially("bag,river,")
    tab.get_by_label("Not when it says").press_sequentially("riv*\n")
    expect(tab.locator(".word-tag.wrong")).to_have_text("riv*")
    expect(tab.locator("#brand-exclude-note")).to_contain_text("wildcard")
    keys.press("Backspace")
    keys.press("Backspace")
    keys.type("er")  # Still being typed, and saved all the same.
    expect(marks).to_have_text(["Glimmo", "@GlimmoCare"])
    tab.get_by_role("button", name="Save").click()
    row = tab.locator('[data-brand="Glimmo"]')
    expect(row).to_be_focused()
    expect(row).to_contain_text("Yours")
    expect(row).to_contain_text("Saved here by")
    assert saved("Glimmo")["exclude"] == ["river"]

    keys.press("Enter")
    expect(tab.locator(".word-tag")).to_have_text(["@glimmocare", "bag", "river", "river"])
    tab.get_by_role("button", name="Boolean query").click()
    query = tab.get_by_label("Query", exact=True)
    expect(query).to_have_value(saved("Glimmo")["query"])
    query.fill("😀 OR glimmo AND")
    expect(tab.locator(".query-box mark")).to_have_text("AND")
    tab.get_by_role("button", name="Save").click()
    expect(query).to_be_focused()
    assert saved("Glimmo")["query"].startswith('("Glimmo"')
    query.fill("glimmo")
    tab.get_by_role("button", name="Loses 1").click()
    expect(marks).to_have_text(["@GlimmoCare"])
    tab.get_by_role("button", name="Gains 1").click()
    expect(preview.locator(".text")).to_have_text(["glimmo is ok"])

    tab.get_by_label("Name", exact=True).fill("acme")
    keys.press("Enter")
    expect(tab.locator(".brand-form [role=alert]")).to_contain_text("already a brand named 'Acme'")
    tab.get_by_label("Name", exact=True).fill("Glimmo / Café")
    keys.press("Enter")
    tab.locator('[data-brand="Glimmo / Café"]').click()
    assert saved("Glimmo") is None and saved("Glimmo / Café")["own"]
    tab.get_by_role("button", name="Remove", exact=True).click()
    tab.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(tab.get_by_role("link", name="Add a brand")).to_be_focused()
    assert saved("Glimmo / Café") is None
