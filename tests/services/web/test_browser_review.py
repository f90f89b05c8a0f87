"""Labelling in Review and in the drawer."""

from playwright.sync_api import expect

from tests.support.kafka import produce
from tests.support.people import holder
from tests.support.web import labels_of, publish, scored

LABELS = "**/api/labels"


def queue_of(site, brand, count, *others):
    """Posts whose text is their id."""
    brands = dict.fromkeys((brand, *others), "neutral")
    publish(site, *(scored(f"{brand}{n}", f"{brand}{n}", brands=brands) for n in range(count)))
    return f"{site.url}?view=review&brand={brand}"


def given(site, post_id):
    return [each and each["label"] for each in labels_of(site, post_id)]


def hold_next_save(tab, key):
    held = []
    tab.route(LABELS, lambda route: held.append(route), times=1)
    with tab.expect_request(LABELS):
        tab.keyboard.press(key)
    return held


def test_the_drawer_labels_each_brand_by_keyboard_and_says_why(site, tab):
    brands = {"Rivalco": "negative", "Acme": "negative"}
    text = "Rivalco is awful, but Acme is splendid"
    publish(site, scored("keyed", text, brands=brands), scored("asking", "when does it open?"))
    tab.goto(f"{site.url}?q=splendid&brand=Acme")
    expect(tab.locator(".post mark")).to_have_text("splendid")
    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    drawer = tab.get_by_role("dialog", name="Post")
    outcome, pressed = drawer.locator(".outcome"), drawer.locator(".choice [aria-pressed=true]")
    expect(drawer.locator(".why").filter(has_text="Towards Rivalco")).to_contain_text("awful")
    for jargon in ("log-odds", "Member", "effort", "0123abcd"):
        assert jargon not in drawer.inner_text()

    held = hold_next_save(tab, "3")
    expect(outcome).to_have_text("Saving…")
    expect(pressed).to_have_count(0)
    held[0].continue_()
    expect(outcome).to_have_text("Saved")
    expect(pressed).to_have_count(1)
    expect(drawer.get_by_role("group", name="Acme")).to_contain_text("Corrected from negative")
    expect(drawer.get_by_role("group", name="Whole post")).to_contain_text("The model's reading")
    [record] = labels_of(site, "keyed")
    assert (record["guessed"], record["brands"]) == (True, [{"name": "Acme", "label": "positive"}])
    expect(drawer).to_contain_text(f"Labelled by {record['by']}")

    for key in ("ArrowDown", "1", "2", "u"):  # A slip, and its undoing.
        tab.keyboard.press(key)
    expect(outcome).to_have_text("Undone")
    expect(pressed).to_have_text(["3Positive", "1Negative"])
    assert given(site, "keyed")[1:] == ["negative", "neutral", "negative"]
    drawer.get_by_role("button", name="Remove label").press("Enter")
    expect(pressed).to_have_count(0)
    expect(drawer.get_by_role("group", name="Whole post")).to_be_focused()
    drawer.get_by_text("Details").press("Enter")
    expect(drawer.get_by_text("How the members voted")).to_be_visible()

    while_loading = site.get("post", id="asking") | {"explanation": None}
    tab.route("**/api/post?*", lambda route: route.fulfill(json=while_loading))
    tab.goto(f"{site.url}?post=asking")
    expect(drawer).to_contain_text("once the model has loaded")
    tab.unroute("**/api/post?*")
    expect(drawer.locator(".why")).to_contain_text("neutral. ")
    reason = site.get("post", id="asking")["explanation"]["reason"]
    expect(drawer.locator(".why")).to_contain_text(reason)


def test_review_keeps_up_with_quick_hands_even_where_storage_is_blocked(site, tab):
    tab.add_init_script(
        """for (const name of ["localStorage", "sessionStorage"])
          Object.defineProperty(window, name, { get() { throw new Error("blocked"); } });"""
    )
    address = queue_of(site, "Hasty", 4)
    # A menu of languages would otherwise move the buttons in the middle of a slow click.
    with tab.expect_response("**/api/facets"):
        tab.goto(address)
    text, stage = tab.locator(".stage .text"), tab.locator(".stage")
    first = text.inner_text()
    expect(tab.locator(".reason")).to_have_text("Random pick")
    held = hold_next_save(tab, "1")
    tab.keyboard.press("3")
    expect(stage.locator(".outcome")).to_have_text("Saving…")
    held[0].continue_()
    expect(stage).to_contain_text("Last post saved as positive")
    assert given(site, first) == ["negative", "positive"]

    second = text.inner_text()
    stage.get_by_role("button", name="Neutral").dblclick(delay=100)
    expect(tab.get_by_text("2 posts labelled")).to_be_visible()
    third = text.inner_text()
    stage.get_by_role("button", name="Skip").dblclick(delay=100)
    expect(stage).to_contain_text("1 random pick skipped")
    fourth = text.inner_text()
    for key in ("m", "r"):  # Leaving the view is no way round a post.
        tab.keyboard.press(key)
    expect(text).to_have_text(fourth)
    tab.keyboard.press("s")
    expect(stage).to_contain_text("Nothing to review")
    tab.keyboard.press("u")
    expect(text).to_have_text(second)
    expect(stage.locator(".outcome")).to_have_text("Undone")
    stage.get_by_role("button", name="Go back to them").click()
    expect(text).to_have_text(third)
    origins = [[each and each["origin"] for each in labels_of(site, p)] for p in (first, second)]
    assert origins == [["sample", "sample"], ["targeted", None]]
    assert given(site, third) == []


def test_checking_a_figure_takes_random_picks_and_a_label_for_each_brand(site, tab):
    tab.goto(queue_of(site, "Checked", 40, "Other") + "&item=check&period=1h")
    text, stage, progress = (
        tab.locator(".stage .text"),
        tab.locator(".stage"),
        tab.locator(".check"),
    )
    needed = site.get("overview", brand="Checked", period="1h")["current"]["labels_needed"]
    expect(progress).to_contain_text(f"0 of {needed}")
    first = text.inner_text()
    for key in "132":
        tab.keyboard.press(key)
    expect(stage).to_contain_text("saved as Checked negative, Other positive, neutral")
    record = labels_of(site, first)[-1]
    assert (record["origin"], record["draw"]["brand"]) == ("sample", "Checked")
    assert "guessed" not in record
    expect(progress).to_contain_text(f"1 of {needed}")

    second = text.inner_text()
    expect(tab.locator(".reason")).to_have_text("Random pick")
    for key in "1u":  # It is this post's label that goes, and not the last post's.
        tab.keyboard.press(key)
    expect(stage.locator(".outcome")).to_have_text("Undone")
    assert (given(site, second), labels_of(site, first)[-1]) == (["neutral", None], record)

    tab.keyboard.press("x")
    expect(stage).to_contain_text("Last post: irrelevant")
    tab.keyboard.press("u")
    expect(text).to_have_text(second)

    others = sorted({f"Checked{n}" for n in range(40)} - {first})[: needed - 1]
    produce(site.kafka, site.topics.labeled, [record | {"id": n, "text": n} for n in others])
    expect(progress).to_contain_text("Checked: Checked's net sentiment is")


def test_a_label_is_never_lost_or_overwritten_in_silence(site, tab):
    tab.goto(queue_of(site, "Shaky", 6))
    text, outcome = tab.locator(".stage .text"), tab.locator(".stage .outcome")
    first = text.inner_text()

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    tab.route(LABELS, lose_the_answer)
    tab.keyboard.press("1")
    expect(outcome).to_have_text("Not confirmed yet. Still trying…")
    tab.keyboard.press("m")
    notice = tab.locator(".notice[role=alert]")
    expect(notice).to_contain_text("1 label not confirmed yet")
    tab.unroute_all(behavior="wait")
    expect(notice).to_be_hidden()
    tab.keyboard.press("r")
    expect(tab.get_by_text("1 post labelled")).to_be_visible()
    assert set(given(site, first)) == {"negative"}

    # A colleague is offered other posts, but may come across this one in a list.
    second = text.inner_text()
    assert second not in [post["id"] for post in site.get("review", brand="Shaky")["posts"]]
    site.label(id=second, label="positive")
    held = hold_next_save(tab, "1")
    tab.keyboard.press("2")
    held[0].continue_()
    expect(outcome).to_contain_text("labelled this post in the meantime")
    expect(tab.locator(".stage [aria-pressed=true]")).to_contain_text("Positive")
    tab.keyboard.press("s")
    expect(notice).to_contain_text("Not saved")
    expect(notice).to_contain_text(second)
    assert given(site, second) == ["positive"]


def test_a_viewer_sees_labels_and_cannot_give_them(guarded_site, tab):
    site, brands = guarded_site, {"Viewed": "neutral"}
    site.publish(*(scored(f"viewed{n}", f"viewed{n}", brands=brands) for n in range(2)))
    site.admin.do("POST", "labels", {"id": "viewed0", "label": "negative"})
    secret = site.admin.invite("Only Looking", "viewer")
    tab.set_extra_http_headers({"Authorization": f"Bearer {secret}"})
    sent = []
    tab.on("request", lambda request: "/api/labels" in request.url and sent.append(request.url))

    tab.goto(f"{site.url}?brand=Viewed&post=viewed0")
    drawer = tab.get_by_role("dialog", name="Post")
    expect(drawer).to_contain_text("Corrected from neutral")
    tab.keyboard.press("3")
    expect(drawer.locator(".labeller").get_by_role("button")).to_have_count(0)
    for caller in (holder(site, secret), site.admin):  # Looking reserves nothing.
        offered = caller.do("GET", "review?brand=Viewed&picks=random")["posts"]
        assert [post["id"] for post in offered] == ["viewed1"]
    assert sent == []
