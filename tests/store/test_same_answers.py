"""SQLite and OpenSearch, given the same events and asked the same questions."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import pytest

from stream.messages import Scored
from stream.store.dump import SavedDay, SavedReceipt
from stream.store.interface import StoreUpdate
from stream.store.posts import DAY, Correction, LabelRecord, Period, PostQuery, text_digest
from tests.store import oracle
from tests.support.web import NOON, add, ids, scored, store_at


@pytest.fixture
def addresses(new_file_address, new_http_address, monkeypatch):
    monkeypatch.setattr("stream.store.opensearch.store._SHORTEST_REST", 0)
    monkeypatch.setattr("stream.store.opensearch.store._REST_PER_SUMMING_SECOND", 0)
    monkeypatch.setattr("stream.store.opensearch.hourly._STEPS_OF_BUSY_HOURS", {2: 10, 1: 300})
    monkeypatch.setattr("stream.store.opensearch.hourly._BUSY_HOURS_KEPT", 20)
    return new_file_address(), new_http_address()


def rounded(answer):
    """Sums are added up in another order."""
    if isinstance(answer, float):
        return pytest.approx(answer, abs=1e-6)
    if isinstance(answer, dict):
        return {name: rounded(each) for name, each in answer.items()}
    return type(answer)(map(rounded, answer)) if type(answer) is list else _rounded_row(answer)


def _rounded_row(answer):
    return tuple(map(rounded, answer)) if isinstance(answer, tuple) else answer


def answers(store, query, period, chance):
    order, fold = chance.choice(["newest", "reach"]), chance.random() < 0.5
    pages = [store.search(query, 15, None, 1000, order, fold)]
    while pages[-1].cursor:
        pages.append(store.search(query, 15, pages[-1].cursor, 0, order, fold))
    by = chance.choice([*oracle.GROUPS, "brand", "theme_set"])
    summary, step = store.summary(), chance.choice([30, 900, 1000])
    recent = Period((period.end - DAY) // step * step, period.end, step)
    return {
        "list": ([page.posts for page in pages], pages[0].total),
        "sample": sorted(each.post.id for each in store.sample(query, random.Random(0))),
        "labelled": store.labelled(query),
        "tallies": store.tallies(period, query),
        by: store.breakdown(period, query, by),
        "plain": store.breakdown(period, PostQuery(labels=query.labels), "brand"),
        "recent": store.breakdown(recent, replace(query, search="", originals=False), by),
        "authors": store.top_authors(query, 2, "reach" if order == "reach" else "posts"),
        "summary": (summary.posts, summary.brands, summary.extent, summary.totals),
        "losses": [loss[:3] for loss in store.losses()],
        "mutes": store.mutes(),
    }


def test_random_posts_corrections_deletes_and_queries(addresses, monkeypatch):
    monkeypatch.setattr("stream.store.opensearch.originals._POSTS_AT_ONCE", 20)
    monkeypatch.setattr("stream.store.opensearch.sampling._KEYS_AT_ONCE", 20)
    events = oracle.Oracle(chance := random.Random(1))
    with store_at(addresses[0]) as sqlite, store_at(addresses[1]) as opensearch:
        for number in range(1, 41):
            update = events.random_update()
            assert [x[:3] for x in opensearch.apply(update)] == [
                x[:3] for x in sqlite.apply(update)
            ]
            if number % 3 == 0:  # So the sums have some posts, and lack others.
                opensearch.maintain()
            for address in addresses if number % 15 == 0 else ():
                with store_at(address, "revise", oracle.RETENTION_DAYS) as retiring:
                    retiring.maintain()
            (query, _), seed = events.random_query(), chance.random()
            start = events.first + chance.choice([0, 0, 5 * DAY + 1800])
            period = Period(start, events.now + 1, chance.choice([3600, 6 * 3600, DAY]))
            expected = answers(sqlite, query, period, random.Random(seed))
            assert answers(opensearch, query, period, random.Random(seed)) == rounded(expected), (
                query
            )
        assert sqlite.summary().totals
        ours, theirs = (
            {(type(x), x.day) for x in store.dump() if isinstance(x, SavedDay | SavedReceipt)}
            for store in (opensearch, sqlite)
        )
        assert ours == theirs


def test_words_are_cut_and_stemmed_alike(addresses):
    texts = [
        "Flies flying flew: the skies' agreed ponies, relational generalisations",
        "don't o'clock e-mail foo_bar 3.14 10:30 1,000 #Hash @at x²",
        "naïve İstanbul ǅ ﬁne Ⅷ 丸ing שָׁלוֹם a\u200db\u00adc",
        f"{'x' * 300}ing {'y' * 300} {'y' * 301} https://t.co/Ab_1 👍🏽 🇫🇷",
    ]
    words = [word for text in texts for word in text.replace('"', "").split()]
    searches = [f'"{word}"' for word in words if len(word) < 150]
    searches += ["fly", "ski", "agree", "pony", "relate", "general*", "yyy*", "mail NEAR/0 foo*"]
    with store_at(addresses[0]) as sqlite, store_at(addresses[1]) as opensearch:
        for store in (sqlite, opensearch):
            add(store, *(scored(n, text, at=NOON) for n, text in enumerate(texts)))
        expected = {search: ids(sqlite, search=search) for search in searches}
        assert {search: ids(opensearch, search=search) for search in searches} == expected
        assert sum(map(bool, expected.values())) > 30


def test_writers_that_race_for_the_same_posts_end_where_one_would(addresses):
    """One writer has each post's labels, as Kafka has it. Its copies and delete go to any."""
    chance, posts = random.Random(0), [str(number) for number in range(60)]
    batches = [[StoreUpdate() for _ in range(5)] for _ in range(4)]
    for number, post_id in enumerate(posts):
        for day in chance.sample(range(3), chance.randint(1, 3)):
            at, side = NOON + day * DAY + number, chance.choice(oracle.SIDES)
            post = msgspec.convert(scored(post_id, label=side, at=at), Scored)
            for writer in chance.sample(batches, 2):
                chance.choice(writer).posts.append((post, at))
        for update in chance.sample(batches[number % 4], 2):
            given = Correction(chance.choice(oracle.SIDES))
            update.corrections[post_id] = LabelRecord(given, NOON, text_digest("fine"))
        if number % 5 == 0:
            chance.choice(chance.choice(batches)).deletes[post_id] = NOON

    def write(address, updates):
        with store_at(address) as store:
            for update in updates:
                store.apply(update)
                store.maintain()

    write(addresses[0], [update for writer in batches for update in writer])
    with ThreadPoolExecutor(len(batches)) as threads:
        list(threads.map(write, [addresses[1]] * len(batches), batches))
    days, query = Period(NOON - DAY, NOON + 3 * DAY, 3600), PostQuery()
    with store_at(addresses[0]) as sqlite, store_at(addresses[1]) as opensearch:
        assert list(opensearch.scan(query)) == list(sqlite.scan(query))
        for whose in ("corrected", "model"):
            query = replace(query, labels=whose)
            assert opensearch.tallies(days, query) == rounded(sqlite.tallies(days, query))
        assert opensearch.summary().posts == 48
