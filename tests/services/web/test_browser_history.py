"""The notice of history's progress. Real work ends too soon to look at, so the test reports it."""

from playwright.sync_api import expect

from stream.services.indexer.history.plan import Change, Plan
from stream.services.indexer.history.progress import Progress
from tests.support.web import NOON, store_at


def is_at_rest(site, store):
    """Until it is done with earlier tests' brands and posts, history notes its own progress."""
    facts, brands = store.facts(), {each["name"] for each in site.get("brands")["brands"]}
    plan, progress = Plan.of(facts), Progress.of(facts)
    is_busy = plan.changes or progress.state != "idle" or any(progress.waiting.values())
    return plan.rules.keys() == brands and not is_busy


def test_progress_is_told_in_plain_words(site, tab):
    def report(*fields, **others):
        store.backlog().note(Progress(*fields, **others).as_facts())

    notice = tab.locator("#history")
    with store_at(site.command.log_file.with_name("posts.sqlite"), "revise") as store:
        site.command.wait_until(lambda: is_at_rest(site, store))
        try:
            report([Change("brand_added", "<b>Acme"), Change("model")], 250, 1000, NOON)
            tab.goto(site.url)
            expect(notice).to_contain_text(
                "Rating earlier posts with the improved model and looking for <b>Acme in them"
            )
            expect(notice).to_contain_text("Up to date back to Jun 1")
            expect(notice.get_by_role("progressbar")).to_have_attribute(
                "aria-valuetext", "250 of 1,000 posts"
            )
            report(problem="The disk is full.")
            notice.get_by_text("Details").press("Enter")
            expect(notice.get_by_text("The disk is full.")).to_be_visible()
            assert tab.locator("#toast").inner_text() == ""  # Waiting would outlast any toast.
        finally:
            report()
    expect(notice).to_have_count(0)
