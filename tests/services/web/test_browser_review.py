import time

from playwright.sync_api import expect

import ensemble
from stream.models import GateDecision, TrainerStatus
from stream.models.store import ModelStore
from tests.support.web import iso, labels_of, publish, scored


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
    counts["warning"] = "The new labels contradict the earlier ones."
    status = TrainerStatus(
        at=now, state="collecting", detail="", next_fit_at=now, live_accuracy=0.725, **counts
    )
    verdict = {"champion": model.version, "challenger": None, "seconds": 1, "figures": {}}
    decision = GateDecision(at=now, promoted=False, reason="Its log loss is higher.", **verdict)
    with ModelStore(site.kafka) as models:
        models.write({"status": status, f"decision/{now}": decision})
    expect(tab.get_by_text("137 more labels needed")).to_be_visible()
    expect(tab.get_by_role("alert").filter(has_text=status.warning)).to_be_visible()
    tab.keyboard.press("m")
    for text in (model.version, "72.5%", "Refused", decision.reason, *model.member_weights):
        expect(tab.locator("#view")).to_contain_text(text)


def test_review_keeps_up_with_quick_hands(site, tab):
    brands = {"Hasty": "neutral", "Other": "neutral"}
    publish(site, *(scored(f"h{n}", f"h{n}", brands=brands) for n in range(4)))
    tab.goto(f"{site.url}?view=review&brand=Hasty")
    text = tab.locator(".stage .text")
    first, held = text.inner_text(), []
    tab.route("**/api/labels", lambda route: held.append(route), times=1)
    with tab.expect_request("**/api/labels"):
        tab.keyboard.press("1")
    tab.keyboard.press("3")
    expect(tab.locator(".outcome")).to_have_text("Saving…")
    held[0].continue_()
    expect(tab.get_by_text("1 post labelled")).to_be_visible()
    expect(tab.locator("#toast")).to_have_text("Saved as positive")
    assert [each["label"] for each in labels_of(site, first)] == ["negative", "positive"]

    second = text.inner_text()
    tab.get_by_role("group", name="Label: Whole post").get_by_text("Neutral").dblclick(delay=100)
    expect(tab.get_by_text("2 posts labelled")).to_be_visible()
    third = text.inner_text()
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("1")
    expect(tab.locator(".outcome")).to_have_text("Saved")
    tab.keyboard.press("u")
    expect(tab.locator(".outcome")).to_have_text("Label withdrawn")
    assert (len(labels_of(site, second)), len(labels_of(site, third))) == (1, 2)

    for key in ("s", "m", "r"):  # What was skipped and labelled outlasts the view.
        tab.keyboard.press(key)
    assert text.inner_text() not in (first, second, third)
    tab.keyboard.press("s")
    expect(tab.get_by_text("Nothing to review")).to_be_visible()
    tab.keyboard.press("u")
    expect(text).to_have_text(second)


def test_the_drawer_says_first_why_a_post_is_neutral(site, tab):
    publish(site, scored("asking", "when does it open?"))
    answer = site.get("post", id="asking")
    explanation = answer["explanation"]
    for name in ("reason", "neutral_words"):
        explanation.pop(name, None)
    for vote in explanation["members"]:
        vote.pop("words", None)
    answer["post"].pop("effort", None)
    tab.route("**/api/post?*", lambda route: route.fulfill(json=answer))
    tab.goto(f"{site.url}?post=asking")
    drawer = tab.get_by_role("dialog", name="Post")
    usual = ["Correct it", "Probabilities", "Words that moved the result", "How the members voted"]
    expect(drawer.locator("h3")).to_have_text(usual)
    expect(drawer).not_to_contain_text("effort")

    reason = "It reads as a question, mostly because of “<b>when</b>”."
    explanation |= {"reason": reason, "neutral_words": [{"word": "when", "effect": 1.5}]}
    encoder = explanation["members"][0]
    encoder["words"] = [{"word": "open?", "effect": -0.25}]
    answer["post"]["effort"] = "full"
    tab.reload()
    own_words = f"Words that moved the vote of {encoder['name']}"
    expect(drawer.locator("h3")).to_have_text(["Why it is neutral", *usual, own_words])
    expect(drawer.locator(".why")).to_have_text(reason)
    expect(drawer.locator(".bars").first).to_have_text("when+1.50")
    expect(drawer.locator(".bars").last).to_have_text("open?−0.25")
    expect(drawer).to_contain_text("Scored at full effort")
