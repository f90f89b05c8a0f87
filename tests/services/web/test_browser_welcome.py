"""The welcome of an empty desk, in Chromium."""

import re

from playwright.sync_api import expect

from tests.support.kafka import flags
from tests.support.people import TOKEN, holder

POSTS = "text\nI love Acme Air\n@acmehelp lost my bag\nRivalco is awful\n"
POSTS += "".join(f"@ZestHelp where is bag {number}\n" for number in range(5))


def test_from_an_empty_desk_to_its_overview(kafka_settings, topics, start_page, spawn, tab):
    spawn("scorer", "--effort", "fast", "--metrics-port", 0, *flags(kafka_settings))
    page = start_page(kafka_settings, env={"POLARITY_WEB__TOKEN": TOKEN}, patient=True)
    admin, keys = holder(page, TOKEN), tab.keyboard
    step = tab.locator(".welcome-step > h2")

    viewer = tab.context.browser.new_page()
    viewer.set_default_timeout(60_000)
    viewer.goto(f"{page.url}#{admin.invite('Reader', 'viewer')}")
    expect(viewer.locator(".welcome")).to_contain_text("An editor or an admin can")

    tab.goto(f"{page.url}#token={TOKEN}")
    tab.get_by_role("link", name="Skip the setup").click()
    tab.reload()
    tab.get_by_role("link", name="Set up this desk").click()
    expect(tab.get_by_label("Brand name")).to_be_focused()
    keys.type("Acme Air")
    keys.press("Tab")
    keys.type("@acmehelp\n\n")

    expect(step).to_have_text("Who are its rivals?")
    tab.reload()
    expect(tab.get_by_role("textbox", name="Rivals")).to_be_focused()
    keys.type("Rivalco\nTypo、acme air\n")
    expect(tab.locator(".welcome [role=alert]")).to_contain_text("already a brand named 'Acme Air'")
    expect(tab.get_by_role("textbox", name="Rivals")).to_have_value("acme air")
    tab.get_by_role("button", name="Remove Typo").click()
    expect(tab.get_by_role("list", name="Added")).to_have_text("Rivalco")
    tab.get_by_role("textbox", name="Rivals").fill("Zest")
    tab.get_by_role("button", name="Continue").click()

    expect(step).to_be_focused()
    expect(tab.get_by_role("group", name="Add a source")).to_be_visible()
    brands = admin.do("GET", "brands")["brands"]
    assert [(each["match"], each["own"]) for each in brands] == [
        (["Acme Air", "@acmehelp"], True),
        (["Rivalco"], False),
        (["Zest"], False),
    ]
    deeds = [each["what"] for each in admin.do("GET", "changes")["changes"]]
    assert {"marked Acme Air as your own brand", "saved the brand Zest"} <= set(deeds)
    with tab.expect_file_chooser() as choosing:
        tab.get_by_role("button", name="Choose a file").click()
    choosing.value.set_files({"name": "a.csv", "mimeType": "text/csv", "buffer": POSTS.encode()})
    tab.get_by_role("button", name=re.compile("^Import 8")).click()

    expect(step).to_have_text("Your first posts")
    expect(tab.locator(".examples li")).to_have_count(3)
    tab.get_by_role("button", name="Add @zesthelp to Zest 5 posts").press("Enter")
    expect(tab.get_by_role("region", name="Missed posts")).to_have_count(0)
    assert admin.do("GET", "brands")["brands"][-1]["match"] == ["Zest", "@zesthelp"]
    tab.get_by_role("button", name="Open the overview").click()
    expect(tab.locator(".post")).to_have_count(8)
    expect(tab.locator(".post", has_text="lost my bag")).to_contain_text("Acme Air")

    expect(viewer.locator(".post")).to_have_count(8)
    viewer.goto(f"{page.url}?view=brands&item=Rivalco")
    expect(viewer.get_by_role("region", name="Preview").locator("mark")).to_have_text("Rivalco")
    expect(viewer.get_by_label("Not when it says")).to_be_disabled()
    expect(viewer.get_by_role("button", name=re.compile("Save|Remove"))).to_have_count(0)
    viewer.close()
