"""False alarms and delays of the alerts, by simulation, and what fires in the airline week.

A simulated brand has a daily cycle, quieter weekends, busy and slow days, a drifting mood, threads
of related posts and bursts of reposts. Most months go to the detector as counts. One goes through
the store as posts, reposts included, and has to give the same counts and incidents.

The bars in `stream/insight/spikes/signals.py` were chosen with `--tuning`, which has other seeds.
"""

import json
import sys
import tempfile
import time
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.signal import lfilter
from scipy.stats import poisson

import ensemble
from benchmarks.streaming.corpus import AIRLINES, DATA
from benchmarks.streaming.workers import note
from stream.inputs.files import ReadOptions, read_posts
from stream.insight.spikes import signals, would_have_fired
from stream.insight.spikes.counts import Frame
from stream.insight.spikes.describing import iso_time
from stream.insight.spikes.usual import Hourly, usual_by_minute
from stream.messages import BrandScore, Scored
from stream.pipeline import Pipeline
from stream.settings import load_settings
from stream.settings.brands import Brand
from stream.store import open_store
from stream.store.interface import StoreUpdate
from stream.store.posts import DAY, PostQuery
from stream.watch.alerts import AlertRule
from stream.watch.brands import Brands

SIZES = (2, 10, 100, 1000)
"""Distinct posts an hour, over the whole week."""
SHARES = (0.1, 0.3, 0.5, 0.63)
"""The usual negative share. The last is that of the airline tweets."""
MONTHS, DAYS_BEFORE = 24, 14
RULE = AlertRule(on=("negative", "volume"))

_DAY, _MONTH = 1440, 30 * 1440
_MONDAY = 1_767_571_200


class Talk(NamedTuple):
    """By minute."""

    negative: np.ndarray
    other: np.ndarray
    rate: np.ndarray
    share: np.ndarray


def run(tuning=False):
    def chance(*cell):
        return np.random.default_rng([0 if tuning else 15, *cell])

    note("Simulating quiet months")
    alarms = {
        f"{size}_an_hour": {
            f"{share:.0%}": _false_alarms(chance(1, size, round(100 * share)), size, share)
            for share in (SHARES if size == 100 else SHARES[1::2])
        }
        for size in SIZES
    }
    note("Simulating a tripling of negative posts")
    delays = {
        f"{size}_an_hour": {
            f"{share:.0%}": _delays(chance(2, size, round(100 * share)), size, share)
            for share in (SHARES if size == 100 else SHARES[-1:])
        }
        for size in SIZES[1:]
    }
    figures = {"false_alarms_a_month": alarms, "tripling": delays}
    if tuning:
        return figures
    return figures | {"through_the_store": _through_the_store(chance(3)), "airline": airline()}


def simulate(chance, size, share, days):
    minutes = np.arange(days * _DAY)
    cycle = 1 + 0.7 * np.sin(2 * np.pi * (minutes / _DAY - chance.random()))
    week = np.where(minutes // _DAY % 7 >= 5, 0.825, 1.07)
    level = np.exp(_drift(chance, days, 0.12, hours=24) + _drift(chance, days, 0.05, hours=1))
    odds = share / (1 - share) * np.exp(_drift(chance, days, 0.1, hours=6))
    rate, shares = size / 60 * cycle * week * level, odds / (1 + odds)
    return Talk(_posts(chance, rate * shares), _posts(chance, rate * (1 - shares)), rate, shares)


def _drift(chance, days, deviation, hours):
    """By minute, a random walk that is drawn back to 0 over some hours."""
    keep = np.exp(-1 / (6 * hours))
    steps = chance.normal(0, deviation * np.sqrt(1 - keep**2), days * 144)
    return lfilter([1], [1, -keep], steps).repeat(10)


def _posts(chance, rate):
    """One post in ten is a reply or a reworded repost, which follows another within minutes."""
    posts = chance.poisson(0.9 * rate)
    followers = chance.poisson(posts / 9)
    at = np.repeat(np.arange(len(rate)), followers)
    at += chance.exponential(5, len(at)).astype(int)
    return (posts + np.bincount(at, minlength=len(rate))[: len(rate)]).astype(float)


def detect(negative, other, first_day):
    """The episodes of `RULE` from that day on, in minutes since the start."""
    whole, first = negative + other, (first_day - 1) * _DAY
    by_hour = [each.reshape(-1, 60).sum(axis=1) for each in (whole, negative)]
    usual = usual_by_minute(Hourly(by_hour[0], by_hour[0], by_hour[1][None]), first // 60)
    scanner = signals.Scanner(whole[first:], usual)
    found = [
        scanner.part("negative", None, negative[first:], 0, signals.NEGATIVE),
        scanner.volume(signals.VOLUME),
    ]
    return np.array([first + each.fired for each in signals.episodes(found) if each.fired >= _DAY])


def _false_alarms(chance, size, share):
    months = (simulate(chance, size, share, DAYS_BEFORE + 30) for _ in range(MONTHS))
    alarms = sum(len(detect(talk.negative, talk.other, DAYS_BEFORE)) for talk in months)
    return round(alarms / MONTHS, 2)


def _delays(chance, size, share):
    """Each day, when the brand is at its mean rate, its negative posts triple for two hours.

    So the baseline is full of earlier incidents.
    """
    delays = []
    for _ in range(10):
        talk = simulate(chance, size, share, DAYS_BEFORE + 30)
        extra, starts = np.zeros(len(talk.rate)), []
        for day in range(DAYS_BEFORE, DAYS_BEFORE + 29):
            since = max([day * _DAY, *(start + 12 * 60 for start in starts[-1:])])
            near = np.flatnonzero(abs(talk.rate[since : (day + 1) * _DAY] * 60 / size - 1) < 0.03)
            if day % 2 and len(near):
                starts.append(since + int(chance.choice(near)))
                extra[starts[-1] : starts[-1] + 120] = 2
        negative = talk.negative + chance.poisson(extra * talk.rate * talk.share)
        fired = detect(negative, talk.other, DAYS_BEFORE)
        for start in starts:
            delays.append(
                min(fired[(fired >= start) & (fired < start + 120)] + 1 - start, default=np.inf)
            )
    caught = np.array(delays)
    return {
        "trials": len(delays),
        "median_minutes": float(np.median(caught)),
        **{f"within_{limit}": round(float(np.mean(caught <= limit)), 2) for limit in (10, 20, 60)},
        "bound_within_10": round(_bound(size * share / 6), 2),
    }


def _bound(expected):
    """The most that a test of ten-minute counts could catch at one false alarm a month.

    It is told the true rate and when the tripling begins, and posts are plain Poisson.
    """
    level = 10 / _MONTH
    bar = poisson.isf(level, expected)
    on_the_bar = (level - poisson.sf(bar, expected)) / poisson.pmf(bar, expected)
    return float(poisson.sf(bar, 3 * expected) + on_the_bar * poisson.pmf(bar, 3 * expected))


def _through_the_store(chance):
    """One post in fifty is reposted, from once to thousands of times, over the next hour or so."""
    note("Storing a month of posts and their reposts")
    days = DAYS_BEFORE + 16
    talk = simulate(chance, 100, SHARES[-1], days)
    talk.negative[-2000:-1880] += chance.poisson(2 * (talk.rate * talk.share)[-2000:-1880])
    posts = []
    for label, counts in (("negative", talk.negative), ("neutral", talk.other)):
        for minute in np.repeat(np.arange(len(counts)), counts.astype(int)).tolist():
            text, second = f"post {len(posts)}", _MONDAY + 60 * minute
            posts.append(_post(len(posts), text, label, second))
            reposts = min(int(chance.pareto(0.8)) + 1, 3000) if chance.random() < 0.02 else 0
            for delay in chance.exponential(1200, reposts).tolist():
                posts.append(_post(len(posts), f"RT @fan: {text}", label, second + 1 + delay))
    end = _MONDAY + days * DAY
    with _store_of(sorted(posts, key=lambda pair: pair[1])) as store:
        started = time.process_time()
        preview = would_have_fired(store, RULE, ["Acme"], end - 1, days - DAYS_BEFORE)
        seconds = time.process_time() - started
        counts = Frame(store, _MONDAY + DAY, end, False).by_minute(PostQuery(brand="Acme"))
    fired = [(each.fired - _MONDAY) // 60 - 1 for each in reversed(preview.incidents)]
    return {
        "posts": len(posts),
        "distinct": int(talk.negative.sum() + talk.other.sum()),
        "same_counts": bool((counts[:2] == [talk.negative, talk.other]).all()),
        "incidents": len(fired),
        "same_incidents": fired == detect(talk.negative, talk.other, DAYS_BEFORE).tolist(),
        "preview_cpu_seconds": round(seconds, 2),
    }


def _post(number, text, label, second):
    verdict = {"label": label, "confidence": 1, "probabilities": {label: 1}}
    brands, at = [BrandScore("Acme", **verdict)], iso_time(int(second))
    return Scored(str(number), text, received_at=at, model="m", brands=brands, **verdict), second


@contextmanager
def _store_of(posts):
    with tempfile.TemporaryDirectory() as folder:
        settings = load_settings(web={"store": f"{folder}/posts.sqlite", "retention_days": 36500})
        with open_store(settings, "write") as store:
            for start in range(0, len(posts), 5000):
                store.apply(StoreUpdate(posts[start : start + 5000]))
            yield store


def airline():
    """The tweets at their own times, with the starter's verdicts at `fast`."""
    note("Replaying the airline week")
    now, rule = time.time(), AlertRule(on=("negative", "volume", "theme"))
    with _store_of([(post, now) for post in _scored_airline()]) as store:
        preview = would_have_fired(store, rule, store.summary().brands, now)
    return [
        f"{each.brand}, {iso_time(each.start)} to {iso_time(each.end or preview.end)}, told "
        f"{iso_time(each.fired)}: "
        + "; ".join(
            f"{it.theme or it.kind} {it.observed:g} for {it.usual:.3g}" for it in each.findings
        )
        for each in reversed(preview.incidents)
    ]


def _scored_airline():
    read = read_posts([DATA / "airline/Tweets.csv.gz"], ReadOptions(), lambda message: None)
    tweets = [replace(tweet, mode="replay") for tweet in read]
    brands = Brands([Brand(name=name, match=[f"@{name}"]) for name in AIRLINES])
    matched = Pipeline(brands).match(tweets, [iso_time(int(time.time()))] * len(tweets))
    return matched.score(ensemble.load(effort="fast")).messages()


if __name__ == "__main__":
    print(json.dumps(run(tuning="--tuning" in sys.argv), indent=2))
