from dataclasses import replace

import numpy as np
import pytest

import ensemble
from stream.services.scorer.live_mentions import LiveMentions
from tests.services.scorer.test_routing import exposed, route

NOW = 1_700_000_000
TIMELY, BACKLOG = "polarity_brand_timely_mentions_total", "polarity_brand_backlog_mentions"


@pytest.fixture(scope="module")
def scores():
    """The verdicts on posts that arrived `age` seconds ago."""
    model = ensemble.load()

    def make(*posts, age=0):
        posts = [{"text": post} if isinstance(post, str) else post for post in posts]
        return route(model, posts, ["Acme", "Rivalco"], timestamp=1000 * (NOW - age)).verdicts

    return make


def watching(*brands, clock=lambda: NOW):
    mentions = LiveMentions(clock)
    mentions.expect_rules(dict.fromkeys(brands, "first"))
    return mentions


def span(scrape, brand):
    return [
        NOW - scrape.total(f"polarity_brand_backlog_{edge}_timestamp_seconds", brand=brand)
        for edge in ("start", "end")
    ]


def test_live_mentions_start_at_zero_and_are_counted_by_effort_and_side(scores):
    mentions = watching("Acme", "Rivalco")
    assert [sample.value for sample in exposed(mentions).series(TIMELY)] == [0] * 8
    replayed = {"text": "I hate Acme", "mode": "replay"}
    verdicts = scores("no brand", "I hate Acme", "I love Acme", "I hate Rivalco", replayed, age=119)
    at_full = np.array([False, True, False, False, True])
    mentions.count(verdicts._replace(batch=replace(verdicts.batch, at_full=at_full)))
    scrape = exposed(mentions)
    counted = {
        tuple(sample.labels[name] for name in ("brand", "effort", "side")): sample.value
        for sample in scrape.series(TIMELY)
        if sample.value
    }
    assert counted == {
        ("Acme", "full", "negative"): 1,
        ("Acme", "fast", "other"): 1,
        ("Rivalco", "fast", "negative"): 1,
    }
    assert scrape.series(BACKLOG) == []


def test_late_mentions_are_kept_apart_with_their_times_for_15_minutes(scores):
    now = NOW
    mentions = watching("Acme", "Rivalco", clock=lambda: now)
    mentions.count(scores("I hate Acme", "I hate Acme too", age=10_800))
    mentions.count(scores({"text": "Rivalco", "mode": "replay"}, age=90_000))
    now += 300
    mentions.count(scores("I love Acme", age=7200))
    scrape = exposed(mentions)
    assert (scrape.total(TIMELY), scrape.series(BACKLOG, brand="Rivalco")) == (0, [])
    assert [scrape.total(BACKLOG, side=side) for side in ("negative", "other")] == [2, 1]
    assert span(scrape, "Acme") == [10_800, 7200]
    now += 600
    assert span(exposed(mentions), "Acme") == [7200, 7200]
    now += 300
    assert exposed(mentions).series(BACKLOG) == []


def test_the_series_follow_the_rules_even_for_a_batch_matched_before_they_changed(scores):
    mentions = watching("Acme", "Rivalco")
    batches = [scores("Acme", "Acme again", "Rivalco", age=age) for age in (0, 600)]
    for rules in ({"Rivalco": "second", "Newco": "first"}, None):
        for batch in batches:
            mentions.count(batch)
        if rules:
            mentions.expect_rules(rules)
    scrape = exposed(mentions)
    assert [sample.labels for sample in scrape.series("polarity_brand_info")] == [
        {"brand": "Rivalco", "rule": "second"},
        {"brand": "Newco", "rule": "first"},
    ]
    for metric in (TIMELY, BACKLOG):
        assert scrape.total(metric) == scrape.total(metric, brand="Rivalco") == 2
    assert span(scrape, "Rivalco") == [600, 600]
    mentions.expect_rules({})
    mentions.count(batches[1])
    assert exposed(mentions).samples == []
