import random
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensemble
from stream.insight.chance import find_shifts
from stream.insight.comparable import BREAKS_FACT
from stream.insight.evidence import Evidence
from stream.insight.evidence_cache import EvidenceCache
from stream.insight.figures import (
    Figures,
    in_longer_steps,
    period_between,
    recent_period,
    whole_period,
)
from stream.insight.labellers import BY_A_MODEL
from stream.insight.nested_regression import NestedRegression
from stream.insight.overview import overview_of
from stream.messages import Draw
from stream.services.web.filters import read_filter
from stream.store.posts import SIDES, Correction, LabelRecord, PostQuery, text_digest
from stream.watch.brands import Brands
from tests.support.web import NOON, add, scored, store_at

HOUR, DAY = 3600, 86400
TODAY = period_between(NOON, NOON + DAY)


@pytest.fixture
def store(new_file_address):
    with store_at(new_file_address()) as opened:
        yield opened


@pytest.fixture(scope="module")
def starter():
    return ensemble.load()


@pytest.fixture
def read(store, starter):
    def overview(period=TODAY, **filters):
        evidence = Evidence.read(store, [starter], Brands())
        return overview_of(store, evidence, period, PostQuery(**filters))

    return overview


def fill(store, brand, count, missed=0.6, negative=0.6, start=NOON, length=DAY, text="fine"):
    """Posts whose true labels it returns. The model calls `missed` of the negative ones neutral."""
    chance, truth, posts = random.Random(f"{brand}{start}"), {}, []
    for number in range(count):
        name = f"{brand} {start} {number}"
        truth[name] = "negative" if chance.random() < negative else chance.choice(SIDES[1:])
        said = "neutral" if truth[name] == "negative" and chance.random() < missed else truth[name]
        at = start + number * length // count
        posts.append(scored(name, text, said, at=at, brands={brand: said}))
    add(store, *posts)
    return truth


def give(store, truth, ids, text="fine", **fields):
    digest = text_digest(text)
    records = {each: LabelRecord(Correction(truth[each], **fields), NOON, digest) for each in ids}
    add(store, corrections=records)


def pick(truth, count, seed=0):
    return random.Random(seed).sample(sorted(truth), count)


def net(truth):
    return np.mean([SIDES.index(label) - 1 for label in truth.values()])


def covers(figures, truth):
    return figures.net_interval[0] <= round(net(truth), 4) <= figures.net_interval[1]


def width(figures):
    return figures.net_interval[1] - figures.net_interval[0]


def test_figures_match_hand_arithmetic(store, read):
    add(
        store,
        *(scored(n, label="negative", at=NOON + n, brands={"Acme": "negative"}) for n in (0, 1)),
        scored(3, at=NOON + 25, brands={"Acme": "positive", "Rival": "negative"}),
        scored(4, label="positive", at=NOON + 26),
    )

    def counted(figures):
        return [getattr(figures, name) for name in Figures.__struct_fields__[:7]]

    period = period_between(NOON, NOON + 30)
    found = read(period)
    assert counted(found.headline.current) == [4, 2, 1, 1, -0.175, 0.5, None]
    bars = [(bar.posts, bar.net_sentiment) for bar in found.bars]
    assert bars == [(2, -0.7), (0, None), (2, 0.35)]
    assert counted(found.brands["Rival"].current) == [1, 1, 0, 0, -0.7, 1.0, 0.25]
    acme = read(period, brand="Acme").headline.current
    assert counted(acme) == [3, 2, 0, 1, -0.2333, 0.6667, 0.75]
    assert read(period, brand="Nobody").headline.current.net_sentiment is None

    give(store, {"4": "negative"}, ["4"], origin="targeted")
    corrected = read(period).headline.current
    assert counted(corrected) == [4, 3, 1, 0, -0.6, 0.75, None]
    assert (corrected.model_net_sentiment, corrected.net_interval) == (-0.175, None)
    assert read(period, labels="model").headline.current.net_sentiment == -0.175


def test_the_regression_is_the_gaussian_process_written_out_in_full(monkeypatch):
    monkeypatch.setattr("stream.insight.nested_regression._MULTIPLES", {1.0: 1.0})
    chance, shape, spreads = np.random.default_rng(0), (3, 2, 4), (0.3, 0.5, 0.7)
    cells, features = chance.integers(0, 24, 40), chance.normal(size=(40, 2))
    outcomes, means, priors = (
        chance.normal(size=(40, 1)),
        np.array([[1.0], [0]]),
        np.array([1, 2.0]),
    )
    fit = NestedRegression(features, outcomes, cells, shape, means, priors, spreads)
    weights, asked = chance.random(shape), np.array([0.4, -1])
    effects = fit.effects(weights, whole_spans=True)
    mean, variance = fit.predict(asked, type(effects)(*(each[1, 0, 0] for each in effects)))

    every = np.arange(24)
    shared = sum(
        spread**2 * (every[:, None] // size == every // size)
        for spread, size in zip(spreads, (1, 4, 8), strict=True)
    )
    mix = weights.ravel() * (every // 4 == 2)
    among = features * priors**2 @ features.T + shared[np.ix_(cells, cells)] + np.eye(40)
    between = features @ (priors**2 * asked) + shared[cells] @ mix
    solved = np.linalg.solve(among, between)
    assert mean == pytest.approx(asked @ means + solved @ (outcomes - features @ means))
    alone = priors**2 @ asked**2 + mix @ shared @ mix
    assert variance / fit.noise == pytest.approx(alone - between @ solved)


def test_the_thirtieth_random_label_checks_the_figure(store, read):
    truth = fill(store, "Acme", 600)
    last, *picks = pick(truth, 130)
    give(store, truth, picks[:29])
    give(store, truth, picks[29:80], origin="targeted")
    give(store, truth, picks[80:100], guessed=True)
    give(store, truth, picks[100:], by=BY_A_MODEL)
    before = read().headline.current
    assert (before.net_interval, before.random_labels, before.labels_needed) == (None, 29, 1)
    give(store, truth, [last])
    after = read().headline.current
    assert covers(after, truth) and (after.random_labels, after.labels_needed) == (30, 0)


def test_intervals_cover_large_and_small_brands_and_the_figures_agree(store, read):
    truths = {name: fill(store, name, count) for name, count in (("Big", 1500), ("Small", 60))}
    truth, covered = truths["Big"] | truths["Small"], []
    for seed in range(12):
        give(store, truth, picks := pick(truth, 150, seed))
        found = read()
        covered += [covers(found.brands[name].current, truths[name]) for name in truths]
        add(store, corrections=dict.fromkeys(picks, LabelRecord(None, NOON)))
    assert np.mean(covered) >= 0.9
    total = found.headline.current
    assert total.model_net_sentiment > total.net_interval[1] + 0.15
    assert width(found.brands["Small"].current) > 1.5 * width(found.brands["Big"].current)
    assert total.split[2] - total.split[0] == pytest.approx(total.net_sentiment, abs=2e-4)
    assert total.negative_share == total.split[0] == pytest.approx(0.6, abs=0.08)
    by_bars = sum(bar.posts * bar.net_sentiment for bar in found.bars) / total.posts
    assert by_bars == pytest.approx(total.net_sentiment, abs=0.01)
    assert np.mean(found.brands["Big"].series) == pytest.approx(net(truths["Big"]), abs=0.1)


def test_corrections_are_not_counted_twice_and_a_fully_labelled_figure_is_exact(store, read):
    truth = fill(store, "Acme", 3000)
    give(store, truth, picks := pick(truth, 200))
    before, rest = read().headline.current, sorted(truth.keys() - picks)
    missed = [each for each in rest if truth[each] != store.get(each).post.label]
    give(store, truth, missed[:5], origin="targeted")
    assert read().headline.current.net_sentiment < before.net_sentiment
    give(store, truth, missed[:600], origin="targeted")
    after = read().headline.current
    assert after.negative == before.negative + 600
    assert after.net_sentiment == pytest.approx(before.net_sentiment, abs=0.002)
    give(store, truth, rest, origin="targeted")
    assert read().headline.current.net_interval == pytest.approx([net(truth)] * 2, abs=1e-4)


@pytest.mark.parametrize("draw", [None, Draw(NOON, NOON + DAY, "Acme")], ids=["file", "page"])
def test_one_brands_labels_do_not_check_another(store, read, draw):
    acme, rival = fill(store, "Acme", 1000, missed=0.9), fill(store, "Rival", 1000, missed=0)
    give(store, acme, pick(acme, 400), draw=draw)
    found = read()
    assert covers(found.brands["Acme"].current, acme)
    for unchecked in (found.brands["Rival"].current, found.headline.current):
        assert (unchecked.net_interval, unchecked.labels_needed) == (None, 30)
    give(store, rival, pick(rival, 60), draw=Draw(NOON, NOON + DAY, "Rival"))
    found = read()
    assert covers(found.brands["Rival"].current, rival)
    assert covers(found.headline.current, acme | rival)


def test_another_period_or_filter_borrows_with_a_wider_interval(store, read):
    today = fill(store, "Acme", 1000)
    yesterday = fill(store, "Acme", 1000, start=NOON - DAY)
    searched = fill(store, "Acme", 300, start=NOON + 1, text="refund")
    give(store, today, pick(today, 300))
    row, search = read().headline, read(search="refund").headline.current
    assert (row.current.random_labels, row.previous.random_labels) == (300, 0)
    assert covers(row.previous, yesterday) and width(row.previous) > 1.5 * width(row.current)
    assert (search.posts, search.random_labels) == (300, 0)
    assert covers(search, searched) and width(search) > 2 * width(row.current)
    assert row.within_chance["net_sentiment"]


def test_a_real_change_is_dated_unless_the_model_changed_then(store, read):
    turn = NOON + 15 * HOUR
    for brand, later in (("Calm", 0.3), ("Crisis", 0.8)):
        fill(store, brand, 1500, 0, 0.3, NOON - DAY, turn - NOON + DAY)
        fill(store, brand, 1500 * 9 // 39, 0, later, turn, 9 * HOUR)
    calm, crisis = (read().brands[name] for name in ("Calm", "Crisis"))
    assert calm.shifts == [] and all(calm.within_chance.values())
    (shift,) = crisis.shifts
    assert shift.at == turn and shift.after < shift.before - 0.3
    assert [each for each, chance in crisis.within_chance.items() if not chance] == [
        "net_sentiment",
        "negative_share",
    ]
    add(store, facts={BREAKS_FACT: f'[{{"time": {turn}, "reason": "model", "lasting": false}}]'})
    crisis = read().brands["Crisis"]
    assert crisis.shifts == [] and crisis.comparable_since.time == turn
    assert (crisis.within_chance["net_sentiment"], crisis.within_chance["posts"]) == (None, True)


def test_a_dip_that_recovered_has_both_its_edges():
    posts, means = np.full((1, 28), 30.0), np.full((1, 28), 0.1)
    means[0, 17:22] = -0.3
    assert find_shifts(posts, posts * means, posts * (0.4 + means**2)) == [[17, 22]]


def test_volume_is_not_compared_with_a_period_that_the_store_only_partly_holds(store, read):
    fill(store, "Acme", 300, start=NOON - DAY // 2, length=DAY * 3 // 2)
    chance = read().headline.within_chance
    assert (chance["posts"], chance["net_sentiment"]) == (None, True)


@pytest.mark.parametrize("rate", [3, 20, 200])
def test_steady_traffic_with_reposts_seldom_shifts(rate):
    chance, shape = np.random.default_rng(0), (200, 30)
    cells = np.repeat(np.arange(200 * 30), chance.poisson(rate, 200 * 30))
    nets, copies = chance.normal(0, 0.6, len(cells)).clip(-1, 1), chance.zipf(2.3, len(cells))
    sums = (np.bincount(cells, copies * nets**n, 200 * 30).reshape(shape) for n in range(3))
    assert np.mean([*map(bool, find_shifts(*sums))]) <= 0.04


def test_the_cache_follows_labels_and_waits_to_know_the_model(store, starter):
    truth, cache, brands = fill(store, "Acme", 50), EvidenceCache(store), Brands()
    give(store, truth, pick(truth, 10))
    assert cache.get(None, brands).random_labels == 0
    first = cache.get(starter, brands)
    assert first.random_labels == 10
    add(store, scored("unlabelled", at=NOON))
    assert cache.get(starter, brands) is first
    give(store, truth, truth)
    assert cache.get(starter, brands).random_labels == 50


def test_with_many_labels_only_a_large_change_is_waited_for(store, starter, monkeypatch):
    monkeypatch.setattr("stream.insight.evidence_cache._READ_AT_ONCE", 10)
    truth, cache, brands = fill(store, "Acme", 300), EvidenceCache(store), Brands()
    ids = sorted(truth)
    for count, at_once in ((100, 100), (200, 200), (201, 200)):
        give(store, truth, ids[:count])
        assert cache.get(starter, brands).random_labels == at_once
    for thread in threading.enumerate():
        if thread.name == "evidence":
            thread.join()
    assert cache.get(starter, brands).random_labels == 201


@pytest.mark.parametrize(
    ("ages", "name"), [([5], "15m"), ([5, 2000], "1h"), ([5, 10**6], "24h"), ([10**8], "all")]
)
def test_the_opening_period_has_posts(store, read, ages, name):
    add(store, *(scored(age, ago=age) for age in ages))
    asked = read_filter(store, {})
    assert asked.period_name == name
    assert read(asked.period).headline.current.posts


@given(st.integers(0, 2**32), st.integers(1, 2**32))
def test_a_period_is_its_times_in_few_bars_and_fewer_steps_of_whole_bars(start, length):
    period = period_between(start, start + length)
    assert (period.start, period.end) == (start, start + length)
    series = in_longer_steps(period)
    assert length / period.step <= 120 and length / series.step <= 40
    assert series.step % period.step == 0


def test_daily_totals_of_expired_posts_are_in_the_figures(new_file_address):
    address, now = new_file_address(), time.time()
    with store_at(address) as store:
        add(store, scored("old", label="negative", ago=5 * DAY), scored("new"))
    with store_at(address, retention_days=2) as store:
        store.maintain()
        assert store.summary().posts == 1
        for period in (whole_period(store, now), recent_period("7d", now)):
            found = overview_of(store, Evidence.of(), period, PostQuery())
            assert (found.headline.current.posts, found.period.step) == (2, DAY)
            assert sum(bar.negative for bar in found.bars) == 1
