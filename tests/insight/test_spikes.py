"""What fires on stored posts, and what must not."""

from dataclasses import replace
from unittest.mock import Mock

import msgspec
import numpy as np
import pytest

from benchmarks.alerts import detect, simulate
from stream.insight.comparable import BREAKS_FACT, Break
from stream.insight.spikes import would_have_fired
from stream.insight.spikes.changes import Circumstances
from stream.insight.spikes.counts import Frame
from stream.insight.spikes.surges import BrandSurges
from stream.store.handling import Actions, Mute
from stream.watch.alerts import AlertRule
from tests.support.talk import DAY, HOUR, post, talk, usual_days
from tests.support.web import NOON, add, iso, store_at

SURGES = AlertRule(("negative", "volume", "theme"))


@pytest.fixture
def store(tmp_path):
    with store_at(tmp_path / "posts.sqlite") as opened:
        yield opened


def live(store, now, rule=SURGES, **known):
    frame = Frame(store, now - DAY, now, live_only=True)
    return BrandSurges(frame, "Acme", Circumstances(**known)).surges(rule)


def kinds(surges):
    return [[finding.kind for finding in each.findings] for each in surges]


def test_twenty_times_the_volume_fires_as_volume_alone(store):
    add(store, *usual_days(negative=0.55), *talk(NOON, NOON + 600, 1200, negative=0.61))
    (surge,) = live(store, NOON + 600)
    (finding,) = surge.findings
    assert (finding.kind, finding.observed, round(finding.usual)) == ("volume", 200, 10)
    assert (surge.start, surge.is_over) == (NOON, False) and surge.fired <= NOON + 120


def test_what_jumps_together_or_flaps_is_one_episode(store):
    bursts = [talk(at, at + 300, 900, negative=1, text="lost bag") for at in (NOON, NOON + 2400)]
    add(store, *usual_days(until=NOON + 3 * HOUR), *bursts[0], *bursts[1])
    add(store, themes={each["id"]: ["Bags"] for burst in bursts for each in burst})
    (surge,) = live(store, NOON + 3 * HOUR)
    assert kinds([surge])[0][:3] == ["negative", "volume", "theme"]
    assert "Bags" in {each.theme for each in surge.findings if each.is_new and not each.is_word}
    assert (surge.start, surge.end, surge.is_over) == (NOON, NOON + 2700, True)
    assert round(surge.findings[0].usual, 1) == 0.3


def test_a_new_word_fires_with_no_theme_defined(store):
    add(
        store,
        *usual_days(),
        *talk(NOON, NOON + HOUR, 40),
        *talk(NOON, NOON + HOUR, 20, text="recall"),
    )
    (surge,) = live(store, NOON + HOUR)
    assert [(each.theme, each.is_word) for each in surge.findings] == [("recall", True)]
    assert surge.query.search == "recall"


def test_a_share_can_rise_while_the_volume_does_not(store):
    add(store, *usual_days(), *talk(NOON, NOON + HOUR, negative=0.8))
    assert kinds(live(store, NOON + HOUR)) == [["negative"]]


def test_copies_imports_and_muted_authors_never_fire(store):
    copies = [post(NOON + n, "negative") | {"text": f"RT @a{n}: so bad"} for n in range(200)]
    spam = [each | {"author": "spam"} for each in talk(NOON, NOON + 300, 2000, negative=1)]
    imported = talk(NOON, NOON + 300, 2000, negative=1, mode="replay")
    add(store, *usual_days(until=NOON + 600), *copies, *spam, *imported)
    assert live(store, NOON + 600)
    add(store, actions=Actions(mutes={"spam": Mute("ann", iso(NOON))}))
    assert live(store, NOON + 600) == []


def test_an_old_import_is_a_baseline_and_the_gap_since_is_not(store):
    add(store, *usual_days(until=NOON - 9 * DAY, mode="replay", source="file"))
    add(store, *talk(NOON - 600, NOON, source="api"))
    assert live(store, NOON) == []
    add(store, *talk(NOON, NOON + 300, 1200, source="api"))
    assert kinds(live(store, NOON + 300)) == [["volume"]]
    assert live(store, NOON + 300, connectors=frozenset(["api"])) == []


def test_a_file_with_dates_but_no_times_is_spread_over_its_days(store):
    dated = [
        post(NOON - 12 * HOUR - day * DAY, mode="replay") for day in range(6) for _ in range(700)
    ]
    add(store, *dated, *talk(NOON - HOUR, NOON, 30, negative=0))
    assert live(store, NOON) == []


def test_a_new_source_is_no_surge_and_is_soon_watched_too(store):
    add(store, *usual_days(until=NOON + 5 * HOUR, source="x"))
    add(store, *talk(NOON + 3000, NOON + 5 * HOUR, 300, negative=0.6, source="bluesky"))
    assert live(store, NOON + HOUR) == live(store, NOON + 5 * HOUR) == []
    add(store, *talk(NOON + 5 * HOUR, NOON + 5 * HOUR + 300, 7000, negative=0.55, source="x"))
    assert kinds(live(store, NOON + 5 * HOUR + 300)) == [["volume"]]


@pytest.mark.parametrize("is_marked", [True, False])
def test_another_model_is_no_change_of_mood(store, is_marked):
    model = {} if is_marked else {"model": "better"}
    add(store, *usual_days(negative=0.3), *talk(NOON, NOON + 6 * HOUR, negative=0.7, **model))
    if is_marked:
        assert live(store, NOON + 6 * HOUR)
        add(store, facts={BREAKS_FACT: msgspec.json.encode([Break(NOON, "model", False)]).decode()})
    assert live(store, NOON + HOUR) == live(store, NOON + 6 * HOUR) == []


def test_a_wider_rule_that_brings_more_posts_is_no_surge(store):
    add(store, *usual_days(), *talk(NOON, NOON + 6 * HOUR, 300))
    edit = {"brands_edited": {"Acme": NOON}, "brands_decide_intake": True}
    assert live(store, NOON + 6 * HOUR) and live(store, NOON + 6 * HOUR, **edit) == []


def test_a_backlog_is_no_surge_and_a_surge_in_it_has_its_true_time(store):
    def held_up(posts):
        return [
            each | {"created_at": each["received_at"], "received_at": iso(NOON)} for each in posts
        ]

    add(store, *usual_days(until=NOON - 5 * HOUR), *held_up(talk(NOON - 5 * HOUR, NOON)))
    assert live(store, NOON + 60) == []
    add(store, *held_up(talk(NOON - 3 * HOUR, NOON - 3 * HOUR + 600, 1800, negative=1)))
    (surge,) = live(store, NOON + 60)
    assert (surge.start, surge.is_over) == (NOON - 3 * HOUR, True)
    assert store.search(surge.query, 1, count_up_to=1000).total >= 300


def test_the_hour_of_day_is_allowed_for(store):
    for day in range(4):
        add(store, *talk(NOON - day * DAY - HOUR, NOON - day * DAY + HOUR, 200))
    add(store, *usual_days(4, until=NOON + 13 * HOUR, an_hour=10))
    assert live(store, NOON + HOUR) == []
    add(store, *talk(NOON + 12 * HOUR, NOON + 13 * HOUR, 200))
    assert [each.start for each in live(store, NOON + 13 * HOUR)] == [NOON + 12 * HOUR]


def test_a_small_brand_needs_more_than_a_few_posts_and_yesterday_does_not_dull_it(store):
    add(
        store,
        *usual_days(7, an_hour=0.5),
        *talk(NOON - DAY - HOUR, NOON - DAY + HOUR, 500, negative=1),
    )
    add(store, *(post(NOON + n, "negative") for n in range(3)))
    assert [each for each in live(store, NOON + 60) if each.end > NOON] == []
    add(store, *(post(NOON + n, "negative") for n in range(20)))
    assert live(store, NOON + 60)[-1].start == NOON


def test_a_simulated_month_has_few_false_alarms_and_its_tripling_is_caught():
    chance = np.random.default_rng(1)
    month = simulate(chance, 100, 0.5, 44)
    assert len(detect(month.negative, month.other, 14)) <= 2
    month.negative[-600:-540] += chance.poisson(2 * (month.rate * month.share)[-600:-540])
    assert -600 <= detect(month.negative, month.other, 14)[-1] - len(month.rate) < -540


def test_a_preview_takes_imports_as_live_and_paces_matches(store):
    how = {"mode": "replay", "source": "file"}
    add(store, *usual_days(until=NOON - 4 * HOUR, **how), *talk(NOON, NOON + 4 * HOUR, **how))
    add(store, *talk(NOON + HOUR, NOON + 2 * HOUR, 600, text="lawsuit", **how))
    add(store, post(NOON - DAY, followers=50_000, **how))

    def fired(*on, **more):
        preview = would_have_fired(store, AlertRule(on, **more), ["Acme"], NOON + 9 * DAY)
        return [(each.start - NOON, each.fired - NOON) for each in reversed(preview.incidents)]

    assert [start for start, _ in fired("volume")] == [HOUR]
    assert [at for _, at in fired("query", query="lawsuit")] == [3600, 4500, 6300, 9900]
    assert fired("reach") == [(-DAY, -DAY)] and fired("reach", reach=60_000) == []
    assert fired("quiet") == [(-4 * HOUR, -3.5 * HOUR)] and fired("quiet", quiet_minutes=300) == []


def test_a_preview_reaches_a_brand_whose_posts_are_older_than_the_others(store):
    add(store, *usual_days(), *talk(NOON, NOON + 600, 1200), post(NOON + 90 * DAY, brand="Other"))
    rule = AlertRule(("volume",), brand="Acme")
    preview = would_have_fired(store, rule, ["Acme", "Other"], NOON + 91 * DAY)
    assert [each.start for each in preview.incidents] == [NOON]


def test_no_usual_share_is_quoted_for_a_brand_without_earlier_posts(store):
    add(store, *usual_days(brand="Other"), *talk(NOON, NOON + 300, 1000, negative=1))
    (surge,) = live(store, NOON + 300)
    assert (surge.findings[0].kind, surge.findings[0].usual) == ("negative", None)


def test_more_brands_cost_no_more_questions_to_the_store_and_fire_as_each_would_alone(store):
    brands = ["Acme", "Bolt", "Cork", "Silent"]
    for brand in brands[:3]:
        add(store, *usual_days(an_hour=12, brand=brand))
        add(store, *talk(NOON - 5 * HOUR, NOON, 6, brand=brand, source="forum"))
    add(store, *talk(NOON, NOON + 600, 1200, negative=0.9, brand="Bolt"))
    rule, asked = AlertRule(("negative", "volume")), Mock(wraps=store)
    alone = Frame(store, NOON + 600 - DAY, NOON + 600, live_only=True)
    together = replace(alone, store=asked, many_brands=True)
    found, questions = {}, {}
    for brand in brands:
        found[brand] = BrandSurges(together, brand, Circumstances()).surges(rule)
        questions[brand] = len(asked.method_calls)
        assert found[brand] == BrandSurges(alone, brand, Circumstances()).surges(rule)
    assert [brand for brand in brands if found[brand]] == ["Bolt"]
    assert questions["Silent"] == questions["Bolt"]
