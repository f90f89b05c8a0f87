"""What the page says of the model and its learning."""

import time

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

import ensemble
from stream.models import GateDecision, TrainerStatus
from stream.models.store import ModelStore
from tests.support.web import iso


@pytest.fixture
def models(site):
    with ModelStore(site.kafka) as store:
        yield store
        store.write({"status": None, "decision/shown": None})


def test_the_model_is_described_in_plain_words_and_its_news_follows_the_user(site, tab, models):
    def report(news):
        models.write(news)
        at = news["status"].at
        site.command.wait_until(lambda: (site.get("trainer")["trainer"] or {}).get("at") == at)
        tab.reload()

    tab.goto(f"{site.url}?view=model")
    view, notice = tab.locator("#view"), tab.locator(".notice")
    expect(view).to_contain_text("Learning is not running")

    now, model = iso(time.time()), ensemble.load()
    counts = {"labels": 200, "new_labels": 200, "labels_needed": 0, "random_needed": 5}
    live = {"live_labels": 40, "live_accuracy": 0.725, "live_model": model.version}
    status = TrainerStatus(
        at=now, state="scheduled", detail="", next_fit_at=now, invented_labels=3, **counts, **live
    )
    figures = {"judged_on": 67, "p_champion": 0.107}
    verdict = {"champion": model.version, "challenger": None, "seconds": 1, "figures": figures}
    decision = GateDecision(at=now, promoted=False, reason="Its log loss is higher.", **verdict)
    report({"status": status, "decision/shown": decision})
    for text in ("5 more random picks needed", "between 57% and 84%", "says nothing about real"):
        expect(view).to_contain_text(text)
    expect(view).to_contain_text("The model stays as it was")
    for jargon in ("Enough", "0.107", "log loss", "Member", model.version):
        assert jargon not in view.inner_text()
    view.get_by_text("Details").press("Enter")
    for text in (model.version, "0.107", decision.reason, *model.member_weights):
        assert text in view.inner_text()

    view.get_by_role("link", name="Label posts").click()
    expect(tab.get_by_role("button", name="Check the figures")).to_have_attribute(
        "aria-pressed", "true"
    )
    expect(notice).to_contain_text("not clearly better on 67 random picks")
    notice.get_by_role("button", name="Dismiss").click()
    tab.keyboard.press("m")

    later = iso(time.time())
    status = replace(status, at=later, random_needed=0, live_model="an earlier one")
    report({"status": status, "decision/shown": replace(decision, at=later, promoted=True)})
    expect(notice).to_contain_text("The model improved")
    expect(view).to_contain_text("Enough labels")
    expect(view).to_contain_text("Not measured yet")
