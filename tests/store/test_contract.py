"""What every post store must do. A store in `STORES` needs a fixture `new_SCHEME_address`."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from unittest.mock import ANY

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stream.messages import Scored
from stream.store.backlog import Outcome, Step
from stream.store.dump import decode_record, encode_record
from stream.store.handling import Actions, Handling, Mark, Mute
from stream.store.interface import BadCursorError, StoreLoss, StoreUnavailableError, StoreUpdate
from stream.store.posts import (
    DAY,
    Correction,
    LabelRecord,
    Period,
    PostQuery,
    Tally,
    readable,
    text_digest,
)
from stream.watch.query import QueryError
from tests.store import oracle
from tests.support.queries import random_post, random_query
from tests.support.web import NOON, add, delete, ids, iso, label, scored, store_at

MINUTE = Period(NOON, NOON + 60, 60)
EVERYTHING = PostQuery()


@pytest.fixture
def searchable(store):
    texts = {
        "late": "Flight DELAYED again, don't fly",
        "bag": "lost my bag at the café😡",
        "both": "my lost and delayed bag",
        "tokyo": "東京の空港は最高",
        "operators": 'NOT OR AND tags:0b0 "quoted" (x*)',
    }
    add(store, *(scored(name, text, author=f"by_{name}") for name, text in texts.items()))
    return store


def about(*tallies):
    """Each is the three sides and the net sentiment, whatever the squares."""
    return [(*tally[:3], pytest.approx(tally[3], abs=1e-5), ANY) for tally in tallies]


def counts(losses):
    return {loss.reason: loss.records for loss in losses}


def test_an_empty_store(store):
    assert store.summary()[1:4] == (0, [], None)
    assert store.search(PostQuery(), 10, count_up_to=10) == ([], None, 0, True)
    assert (store.tallies(MINUTE, EVERYTHING), store.breakdown(MINUTE, EVERYTHING, "brand")) == (
        [Tally()],
        {},
    )
    assert (store.get("1"), store.offsets(), store.facts()) == (None, {}, {})
    assert list(store.sample(PostQuery(), random.Random(0))) == []


def test_tallies_and_filters_match_hand_arithmetic(store):
    add(
        store,
        scored(1, label="negative", at=NOON, brands={"Acme": "negative"}),
        scored(2, label="negative", at=NOON + 1, brands={"Acme": "negative"}),
        scored(3, label="neutral", at=NOON + 25, brands={"Acme": "positive", "Rival": "negative"}),
        scored(4, label="positive", at=NOON + 26),
        scored(5, label="positive", at=NOON - 1, brands={"Acme": "positive"}),
        scored(6, label="positive", at=NOON + 30),
    )
    period = Period(NOON, NOON + 30, 10)
    assert store.tallies(period, EVERYTHING) == about((2, 0, 0, -1.4), (0, 0, 0, 0), (0, 1, 1, 0.7))
    assert store.tallies(period, PostQuery(brand="Rival")) == about(
        Tally(), Tally(), (1, 0, 0, -0.7)
    )
    assert store.tallies(MINUTE, PostQuery(brand="Nobody")) == [Tally()]
    brands = store.breakdown(Period(NOON, NOON + 30, 30), EVERYTHING, "brand")
    assert brands["Acme"] + brands["Rival"] == about((2, 0, 1, -0.7), (1, 0, 0, -0.7))
    assert store.summary()[1:4] == (6, ["Acme", "Rival"], (NOON - 1, NOON + 30))
    for filters, expected in [
        ({"brand": "Rival", "side": "negative"}, "3"),
        ({"brand": "Acme", "side": "negative"}, "21"),
        ({"side": "positive", "start": NOON}, "64"),
        ({"start": NOON + 1, "end": NOON + 26}, "32"),
        ({"brand": "Nobody"}, ""),
    ]:
        assert ids(store, **filters) == list(expected)
        assert store.search(PostQuery(**filters), 1, count_up_to=10).total == len(expected)


def test_a_brands_own_probabilities_give_its_net_sentiment(store):
    chances = {"negative": 0.45, "neutral": 0.05, "positive": 0.5}
    brand = {"name": "Acme", "label": "positive", "confidence": 0.5, "probabilities": chances}
    add(store, scored(1, at=NOON, effort="full") | {"brands": [brand]})
    add(store, scored(2, at=NOON, label="positive", brands={"Acme": "positive"}))
    assert store.tallies(MINUTE, PostQuery(brand="Acme")) == about((0, 0, 2, 0.05 + 0.7))
    delete(store, "1")
    assert store.tallies(MINUTE, PostQuery(brand="Acme")) == about((0, 0, 1, 0.7))


def test_five_classes_fold_into_three_sides(store):
    chances = {"very_negative": 0.6, "negative": 0.2, "neutral": 0.1, "very_positive": 0.1}
    add(store, scored(1, label="very_negative", at=NOON, probabilities=chances))
    assert store.tallies(MINUTE, EVERYTHING) == about((1, 0, 0, -0.7))


@pytest.mark.parametrize(("search", "count_up_to"), [("", 0), ("", 100), ("fine", 12)])
def test_cursors_cover_each_post_once_while_the_store_changes(store, search, count_up_to):
    add(store, *(scored(n, at=NOON + n // 3) for n in range(25)))
    query, seen, cursor = PostQuery(search=search), [], None
    while not seen or cursor:
        found = store.search(query, 10, cursor, count_up_to)
        if count_up_to and not seen:
            assert found[2:] in ((25, True), (count_up_to, False))
        seen, cursor = seen + found.posts, found.cursor
        add(store, scored(f"new{len(seen)}", at=NOON + 100))
        delete(store, seen[-1].post.id)
    assert sorted(int(each.post.id) for each in seen) == list(range(25))
    assert [each.time - NOON for each in seen] == [n // 3 for n in reversed(range(25))]
    with pytest.raises(BadCursorError):
        store.search(query, 10, "made up")


def test_a_sample_draws_each_match_once_in_an_order_that_the_seed_decides(store):
    add(store, *(scored(n, at=NOON + n, label=("negative", "neutral")[n % 2]) for n in range(120)))
    query = PostQuery(NOON, NOON + 120, side="neutral")
    first, again, other = (
        [int(each.post.id) for each in store.sample(query, random.Random(seed))]
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert sorted(first) == sorted(other) == list(range(1, 120, 2))
    assert first[:10] not in (sorted(first[:10]), sorted(first[:10], reverse=True))


def in_every_order(store, events, again):
    """Each order happens to a post id of its own. `again` is how many of its events then repeat."""
    orders = list(itertools.permutations(events))
    for step in range(len(events) + again):
        update = StoreUpdate()
        for number, order in enumerate(orders):
            order[step % len(events)](update, str(number))
        store.apply(update)
    return [str(number) for number in range(len(orders))]


def posting(text, label="neutral", at=NOON, suffix="", **fields):
    def event(update, post_id):
        post = msgspec.convert(scored(post_id + suffix, text, label, at=at, **fields), Scored)
        update.posts += [(post, at)] * 2

    return event


def labelling(text, label, suffix=""):
    record = LabelRecord(Correction(label), NOON, text_digest(text))
    return lambda update, post_id: update.corrections.update({post_id + suffix: record})


@pytest.mark.parametrize("later", [3600, DAY])
def test_any_order_of_copies_and_deletes_gives_the_same_store(store, later):
    edit, secret = posting("final", "positive", NOON + later), posting("secret", suffix=" gone")
    events = [
        posting("draft", "negative", brands={"Acme": "negative"}),
        lambda update, post_id: (edit(update, post_id), secret(update, post_id)),
        lambda update, post_id: update.deletes.update({f"{post_id} gone": time.time()}),
        labelling("secret", "negative", " gone"),
    ]
    edited = sorted(in_every_order(store, events, again=1))
    assert sorted(ids(store)) == sorted(ids(store, search="final")) == edited
    assert ids(store, search="draft") == ids(store, brand="Acme") == []
    assert store.tallies(MINUTE, EVERYTHING) == about((0, 0, 24, 24 * 0.7))
    assert store.tallies(MINUTE, PostQuery(brand="Acme")) == [Tally()]
    assert (store.summary().posts, store.get_many([f"{each} gone" for each in edited])) == (24, {})
    assert counts(store.losses()) == {"replaced": 24}


def test_only_another_text_is_a_loss(store):
    first = scored(42, "the café is  open", at=NOON, source="x")
    respelt = scored(42, "the cafe\u0301 is open\n", at=NOON + 2, source="x")
    rescored = first | {"received_at": iso(NOON + 1), "label": "positive", "model": "newer"}
    assert add(store, first, first) == add(store, rescored, first) == add(store, respelt) == []

    [loss] = add(store, scored(42, "something else", at=NOON + 3, source="reviews"))
    assert (loss.reason, loss.records) == ("replaced", 1)
    assert loss.detail == "such as id 42, from x and then from reviews"
    assert add(store, first, rescored) == []
    assert add(store, scored(42, "read again", at=NOON + 4), reread=True) == []
    assert counts(store.losses()) == {"replaced": 1}


@pytest.mark.parametrize("together", [False, True])
def test_of_two_texts_received_at_once_the_later_record_wins(store, together):
    posts = [scored(1, text, at=NOON) for text in ("january", "february")]
    for batch in [posts] if together else zip(posts):
        add(store, *batch)
    assert (store.get("1").post.text, counts(store.losses())) == ("february", {"replaced": 1})


def test_a_label_holds_only_for_its_own_text_in_any_order(store):
    events = [posting("I love it"), labelling("I love it", "positive")]
    posts = in_every_order(store, [*events, posting("I hate it", at=NOON + 1)], again=3)
    [scanned], drawn = store.scan(EVERYTHING), store.sample(EVERYTHING, random.Random())
    assert store.get_many(posts) == {x.post.id: x for x in scanned} == {x.post.id: x for x in drawn}
    assert {(each.post.text, each.correction) for each in scanned} == {("I hate it", None)}
    assert counts(store.losses()) == {"replaced": 6, "stale_label": 6}

    add(store, *(scored(post_id, "I love it", at=NOON + 2) for post_id in posts))
    assert sorted(ids(store, side="positive")) == posts


def test_losses_add_up_and_expire_with_the_posts(new_address):
    address, now = new_address(), time.time()
    old = StoreLoss("expired", "scored", 5, now - 3 * 86400)
    with store_at(address) as store:
        assert add(store, losses=[old]) == [old]
        add(store, losses=[old._replace(records=2, at=now)] * 2)
        assert store.losses() == [StoreLoss("expired", "scored", 9, now)]
    with store_at(address, retention_days=2) as store:
        store.maintain()
        assert counts(store.losses()) == {"expired": 4}


def test_a_rescored_post_is_not_passed_over_by_a_cursor(store):
    add(store, *(scored(n, at=NOON) for n in range(4)))
    first = store.search(PostQuery(), 2)
    add(store, *(scored(n, label="positive", at=NOON + 9) for n in reversed(range(4))))
    rest = store.search(PostQuery(), 9, first.cursor)
    assert sorted(each.post.id for each in first.posts + rest.posts) == list("0123")


def test_long_posts_come_a_few_megabytes_at_a_time(store):
    add(store, *(scored(n, "x" * 100_000) for n in range(70)))
    sizes = [len(page) for page in store.scan(PostQuery())]
    assert sum(sizes) == 70 and max(sizes) <= 50


def test_a_label_may_come_before_its_post_and_be_withdrawn(store):
    label(store, "1", "fine", "positive")
    add(store, scored(1))
    assert store.get("1").correction.label == "positive"
    assert store.search(PostQuery(), 1).posts == [store.get("1")]
    add(store, corrections={"1": LabelRecord(None, time.time())})
    assert store.get("1").correction is None


def test_retention_goes_by_the_time_received(new_address):
    address = new_address()
    with store_at(address) as store:
        add(store, scored("old", ago=3 * 86400, created_at=iso(time.time())))
        add(store, scored("history", mode="replay", created_at="2015-02-20T10:00:00Z"))
        for post_id in ("old", "history"):
            label(store, post_id, "fine", at=0)
    with store_at(address, retention_days=2) as store:
        store.maintain()
        late = [scored(post_id, ago=3 * 86400) for post_id in ("late", "late", "history")]
        assert counts(add(store, *late)) == counts(store.losses()) == {"too_old": 1}
        assert counts(add(store, scored("history", "another", ago=3 * 86400))) == {"too_old": 1}
        assert (ids(store), store.summary().posts) == (["history"], 1)
        add(store, scored("old"))
        assert store.get("history").correction and not store.get("old").correction


@pytest.mark.parametrize(
    ("mode", "created_at", "expected"),
    [
        ("replay", iso(NOON - 9999), NOON - 9999),
        ("replay", None, NOON),
        ("replay", "yesterday", NOON),
        ("replay", "0001-01-01T00:00:00Z", NOON),
        ("replay", iso(NOON + 9999), NOON),
        ("live", iso(NOON - 9999), NOON),
    ],
)
def test_place_on_the_time_axis(store, mode, created_at, expected):
    add(store, scored(1, at=NOON, mode=mode, created_at=created_at))
    assert store.get("1").time == expected


def test_a_reader_follows_the_writer_from_before_its_start_to_after_a_rebuild(new_address):
    address = new_address()
    with store_at(address, "read") as reader:
        with pytest.raises(StoreUnavailableError, match="polarity indexer"):
            reader.summary()
        with store_at(address) as writer:
            before = reader.summary().revision
            add(writer, facts={"note": "first"})
            assert reader.summary().revision == before
            add(writer, scored(1), offsets={("scored", 3): 7}, facts={"note": "second"})
            assert reader.summary().revision != before
        assert ids(reader) == ["1"]
        assert (reader.offsets(), reader.facts()) == ({("scored", 3): 7}, {"note": "second"})
        with store_at(address, "rebuild") as writer:
            add(writer, scored(2))
            assert (ids(reader), reader.offsets()) == (["2"], {})


def test_search(searchable):
    expected = {
        "delays": {"late", "both"},
        "lost bag": {"bag", "both"},
        '"lost my bag"': {"bag"},
        "“lost my": {"bag"},
        "bag -delayed": {"bag"},
        "-bag -fly -quoted": {"tokyo"},
        "don’t": {"late"},
        "CAFE": {"bag"},
        "😡": {"bag"},
        "空港": {"tokyo"},
        "by_tokyo": {"tokyo"},
        '"NOT OR"': {"operators"},
        "not or": {"operators"},
        "cafe OR 空港 OR nothing": {"bag", "tokyo"},
        "(fly OR lost) NOT bag": {"late"},
        "quoted OR -delayed -bag": {"operators", "tokyo"},
        "bag NEAR/1 lost": {"bag"},
        "fli*": {"late"},
        "delayed*": {"late", "both"},
        "author:BY_BAG OR author:by": {"bag"},
        "bag -author:by_bag": {"both"},
        "bag :)": {"bag", "both"},
        "fly OR :)": {"late"},
        ":)": set(),
        "$": set(),
        "tags:0b0": {"operators"},
        "bag & lost": {"bag", "both"},
    }
    assert {search: set(ids(searchable, search=search)) for search in expected} == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.sampled_from('"*^:-+(){} \0\\aNOT😡') | st.characters(codec="utf-8"), max_size=20)
)
def test_no_search_is_an_error_of_the_engine(searchable, search):
    with suppress(QueryError):
        assert set(ids(searchable, search=search)) <= set(ids(searchable))
        searchable.highlights(PostQuery(search=search), [search])


def test_the_deepest_search_is_answered(searchable):
    search = "bag"
    for _ in range(8):
        search = f"z OR my -y ({search})"
    assert set(ids(searchable, search=search)) == {"bag", "both"}


def test_search_agrees_with_the_meaning_of_random_queries(store):
    chance = random.Random(0)
    posts = [random_post(chance, number) for number in range(150)]
    add(
        store, *(scored(p.id, p.text, author=p.author, source=p.source, lang=p.lang) for p in posts)
    )
    for search, holds in (random_query(chance) for _ in range(400)):
        if len(search) <= 200:
            found = {each.post.id for each in store.search(PostQuery(search=search), 150).posts}
            assert found == {post.id for post in posts if holds(post)}, search


def test_fields_and_signs_follow_a_post_that_is_replaced(store):
    add(store, scored(1, "$200 at 10:30", author="@Ann Lee", lang="German", source="X", ago=9))
    search = 'author:"ann lee" lang:de source:x $ 10:30'
    assert ids(store, search=search) == ["1"]
    add(store, scored(1, "€200 at 10:30", author="Bob"))
    assert ids(store, search='author:"ann lee" OR lang:de OR source:x OR $') == []
    assert ids(store, search="author:bob €") == ["1"]


@pytest.mark.parametrize(
    ("search", "marked"),
    [
        ("delays cafe", "[DELAYED] at the [Café], not the cafeteria"),
        ('"lost my" -bag', "[lost my] bag, my lost bag"),
        ("pay* OR 😡 OR 空港", "😀\1\0 [payment][😡] pain 東京の[空港]"),
        ("bag NEAR/0 lost", "[lost] [bag] and a bag"),
        ("bag OR (a NEAR/0 lost)", "a [bag] is lost"),
        ("$ author:ann", "ann paid [$]5 or €5"),
        ("grosse cafe ½ wifi", "Die [Größe] im [Cafe\u0301] ist [½] ([ＷｉＦｉ])"),
        ("acme ガス 삼성 ไม่ %", "ｶｽと[ｶﾞｽ]と[Acme]は５[％]。[삼성]은 ไม้[ไม่]ดี"),
        ("اهلا мой काम", "[أَهْلاً] мои [мои\u0306] कम [काम]"),
        ("", "nothing"),
    ],
)
def test_highlights_are_what_matched(store, search, marked):
    text = marked.replace("[", "").replace("]", "")
    (ranges,) = store.highlights(PostQuery(search=search), [text])
    for start, end in reversed(ranges):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    assert text == marked.replace("][", "")


def test_a_store_agrees_with_plain_python_through_random_events(new_address, monkeypatch):
    monkeypatch.setattr("stream.store.sqlite.blocks.BLOCK_POSTS", 4)
    address, expected = new_address(), oracle.Oracle(random.Random(0))
    for _ in range(3):
        with store_at(address, "read") as reader:
            with store_at(address) as writer:
                for _ in range(20):
                    writer.apply(expected.random_update())
                    check_answers(reader, expected)
            with store_at(address, "revise") as reviser:
                expected.rejudge_some(reviser.backlog())
            check_posts(reader, expected)
            with store_at(address, retention_days=oracle.RETENTION_DAYS) as writer:
                writer.maintain()
            expected.expire()
            assert expected.totals and reader.summary().totals
            # The next round has a store that was loaded from this one, and the same oracle.
            with store_at(address := new_address()) as loaded:
                loaded.load(decode_record(encode_record(each)) for each in reader.dump())
                check_posts(loaded, expected)
                assert list(loaded.dump()) == list(reader.dump())


def check_posts(store, expected):
    assert (store.summary().posts, set(store.mutes())) == (len(expected.posts), expected.muted)
    found = store.get_many([*expected.posts])
    for post_id, held in expected.posts.items():
        stored = found[post_id]
        handling = stored.handling or Handling()
        assert stored[:3] == (held.post, held.time, expected.correction(held))
        assert (stored.themes, stored.muted) == (held.themes, held.post.author in expected.muted)
        assert handling.status == (expected.marks.get(post_id) or "open")
        assert handling.assignee == expected.assignees.get(post_id)
        assert [note.id for note in stored.notes] == sorted(expected.notes[post_id])


def check_answers(store, expected):
    pick = expected.chance.choice
    query, holds = expected.random_query()
    matches = expected.matches(query, holds)

    order, fold, counted = pick(["newest", "reach"]), pick([False, True]), pick([0, 1000])
    pages = [store.search(query, 7, None, counted, order, fold)]
    while pages[-1].cursor:
        pages.append(store.search(query, 7, pages[-1].cursor, counted, order, fold))
    rows = [(each.post.id, each.copies) for page in pages for each in page.posts]
    assert rows == expected.listing(query, holds, order, fold), query
    assert pages[0].total == (len(matches) if counted else None)
    assert sorted(each.time for each in store.sample(query, random.Random())) == sorted(
        held.time for held in matches
    )
    labelled = [held.post.id for held in reversed(matches) if expected.correction(held)]
    assert [each.post.id for each in store.labelled(query)] == labelled
    assert store.labelled_ids(query) == set(labelled)

    start = expected.first + pick([0, 4 * DAY + 50_000])
    period = Period(start, expected.now + pick([1, -6 * DAY]), pick([DAY // 2, DAY, 5 * DAY]))
    assert store.tallies(period, query) == close_to(expected.tallies(period, query, holds)), query
    by, values = pick(list(oracle.GROUPS.items()))
    grouped = replace(query, or_no_lang=False) if by == "lang" else query
    each = {v: expected.tallies(period, replace(grouped, **{by: v}), holds) for v in values}
    assert store.breakdown(period, query, by) == {
        value: close_to(tallies) for value, tallies in each.items() if any(map(any, tallies))
    }, (query, by)

    ranked = []
    for author in oracle.AUTHORS:
        if theirs := [held for held in matches if held.post.author == author]:
            [tally] = close_to([oracle.tally([expected.verdict(held, query) for held in theirs])])
            reach = sum(held.reach for held in theirs)
            rank = reach if order == "reach" else len(theirs), theirs[-1].time
            ranked.append((rank, (author, tally, reach)))
    top = store.top_authors(query, 2, "reach" if order == "reach" else "posts")
    assert top == [author for _, author in sorted(ranked, reverse=True)[:2]], query


def close_to(tallies):
    return [pytest.approx(tally, abs=1e-4) for tally in tallies]


def test_escapes_are_searched_marked_and_labelled_as_they_are_read(store):
    add(store, scored(1, "R&amp;D at the caf&eacute; &#36;5\\nlate"))
    shown = readable(store.get("1").post.text)
    assert shown == "R&D at the café $5 late"
    assert [ids(store, search=each) for each in ("R&D café $ late", "amp")] == [["1"], []]
    [ranges] = store.highlights(PostQuery(search="cafe late"), [store.get("1").post.text])
    assert [shown[start:end] for start, end in ranges] == ["café", "late"]
    label(store, "1", shown)
    assert store.get("1").correction and not store.losses()
    delete(store, "1")
    assert ids(store, search="cafe OR $") == []


@given(
    st.lists(
        st.sampled_from(["&", "amp;", "#92;", "\\", "n", "Ã", "copy;", "x26", " "]), max_size=8
    )
)
def test_a_text_that_is_exported_and_sent_back_keeps_its_digest(pieces):
    assert text_digest(readable("".join(pieces))) == text_digest("".join(pieces))


def test_copies_fold_whatever_their_link_case_spacing_or_repost_mark(store):
    copies = [
        "Late & lost https://t.co/a",
        "RT @a: RT @b_c: late &amp; LOST",
        "late  & lost www.b.example",
    ]
    others = ["late and lost", "https://t.co/a", "https://t.co/b"]
    add(store, *(scored(n, text, at=NOON + n) for n, text in enumerate(copies + others)))
    found = store.search(EVERYTHING, 9, count_up_to=9, fold=True)
    assert [(each.post.id, each.copies) for each in found.posts] == list(
        zip("5430", [1, 1, 1, 3], strict=True)
    )
    assert store.search(EVERYTHING, 50_000, fold=True).posts == found.posts
    assert len(store.search(EVERYTHING, 50_000).posts) == 6
    assert (found.total, ids(store, copies_of="1")) == (6, ["2", "1", "0"])


@pytest.mark.parametrize("order", ["newest", "reach"])
def test_a_folded_list_gives_each_text_once_while_louder_copies_arrive(store, order):
    add(store, *(scored(n, f"text {n}", at=NOON + n, followers=n % 4) for n in range(12)))
    seen, cursor = [], None
    while not seen or cursor:
        found = store.search(EVERYTHING, 5, cursor, order=order, fold=True)
        seen, cursor = seen + [each.post.text for each in found.posts], found.cursor
        late = {"at": NOON + 100 + len(seen), "followers": 100}
        add(store, *(scored(f"{len(seen)}/{n}", f"text {n}", **late) for n in range(12)))
    assert sorted(seen) == sorted(f"text {n}" for n in range(12))


def test_a_cursor_of_one_order_is_refused_by_the_other(store):
    add(store, scored(1), scored(2))
    for first, then in itertools.permutations(["newest", "reach"]):
        with pytest.raises(BadCursorError):
            store.search(EVERYTHING, 1, store.search(EVERYTHING, 1, order=first).cursor, order=then)


def test_authors_sources_and_languages_are_one_however_they_are_spelt(store):
    add(
        store,
        scored(1, at=NOON, author="@Ann", source="Reviews", lang="en-GB"),
        scored(2, at=NOON + 1, author="ann", source="reviews", lang="German,English"),
        scored(3, at=NOON + 2, lang="und"),
    )
    assert (store.sources(), store.languages()) == ({"Reviews": 2}, {"de": 1, "en": 2})
    assert ids(store, author="ANN", source="REVIEWS", lang="eng") == ["2", "1"]
    assert [(each.author, each.tally.posts) for each in store.top_authors(EVERYTHING, 5)] == [
        ("ann", 2)
    ]
    add(store, actions=Actions(mutes={"ANN": Mute("kim", oracle.AT)}))
    assert (ids(store), ids(store, author="@")) == (["3"], [])
    add(store, actions=Actions(mutes={"@ann": None}))
    assert (len(ids(store)), store.mutes()) == (3, {})


def test_a_file_that_expired_and_is_imported_again_counts_once(new_address):
    def file(text, ago):
        times = (iso(NOON - day * DAY) for day in range(2))
        return [
            scored(n, text, ago=ago, mode="replay", created_at=at) for n, at in enumerate(times)
        ]

    def posts(query=EVERYTHING):
        return [each.posts for each in store.tallies(Period(NOON - DAY, NOON + DAY, DAY), query)]

    address = new_address()
    with store_at(address) as store:
        add(store, *file("first", ago=3 * DAY))
    with store_at(address, retention_days=2) as store:
        store.maintain()
        assert (store.summary().extent, store.summary().totals) == (None, (NOON - DAY, NOON))
        assert (posts(), posts(PostQuery(search="first"))) == ([1, 1], [0, 0])
        add(store, *file("another file with the same ids", ago=9))
        assert posts() == [2, 2]
        add(store, *file("first", ago=0))
        assert (posts(), store.summary().totals) == ([1, 1], None)
        delete(store, "0")
        assert posts() == [1, 0]


def test_the_labels_revision_moves_only_with_what_is_labelled(store):
    def moves(change):
        before = store.summary().labels_revision
        change()
        return store.summary().labels_revision != before

    irrelevant = Mark("irrelevant", "kim", oracle.AT)
    assert moves(lambda: label(store, "1", "fine"))
    assert moves(lambda: add(store, scored(1, ago=9)))
    assert not moves(lambda: add(store, scored(2), actions=Actions(marks={"2": irrelevant})))
    assert not moves(lambda: delete(store, "2"))
    assert moves(lambda: add(store, actions=Actions(marks={"1": irrelevant})))
    assert moves(lambda: add(store, actions=Actions(mutes={"ann": Mute("kim", oracle.AT)})))
    assert moves(lambda: add(store, scored(1, "another text")))
    label(store, "1", "another text")
    assert moves(lambda: delete(store, "1"))


def test_threads_write_and_read_at_once(store):
    def work(name):
        for number in range(8):
            add(store, scored(f"{name}{number}", at=NOON, brands={name: "positive"}))
            assert (
                store.tallies(MINUTE, PostQuery(brand=name, search="fine"))[0].posts == number + 1
            )

    with ThreadPoolExecutor() as threads:
        list(threads.map(work, "abc"))
    assert store.summary().posts == 24


def test_long_and_odd_names_are_kept_and_told_apart(store):
    long = "é" * 20_000
    names = [f"{long}1", f"{long}2", "_id", "a/b?c=d #", "\0"]
    add(store, *(scored(x, x, at=NOON, author=x, source=x, brands={x: "neutral"}) for x in names))
    for name in names:
        assert store.get(name).post.id == name
        assert (
            ids(store, brand=name) == ids(store, author=name) == ids(store, source=name) == [name]
        )
    assert set(store.sources()) == set(store.breakdown(MINUTE, EVERYTHING, "brand")) == set(names)
    delete(store, names[0])
    assert (store.deleted_among(names), ids(store)) == ({names[0]}, names[:0:-1])


def test_each_post_waits_in_a_queue_until_it_is_finished(store):
    backlog = store.backlog()

    def waiting(step):
        found = [each.post.id for each in backlog.peek(step, 99)]
        assert backlog.remaining(step).posts == len(found)
        return "".join(found)

    add(store, *(scored(n, at=NOON + n) for n in range(6)))
    first, _, third = backlog.peek(Step.ARRIVED, 3)
    add(store, scored(6, at=NOON + 6))
    backlog.finish(Step.ARRIVED, [first, third], [Outcome(), Outcome(then=Step.ENCODE)])
    assert (waiting(Step.ARRIVED), waiting(Step.ENCODE)) == ("64210", "3")

    backlog.queue_all(Step.OUTDATED)
    add(store, scored(7, at=NOON + 7))
    six, five, four, three = backlog.peek(Step.OUTDATED, 4)
    add(store, scored(5, "edited", at=NOON + 9))
    label(store, "6", "fine")
    outcomes = [Outcome(themes=("bags",))] * 3 + [Outcome(vectors=b"v")]
    backlog.finish(Step.OUTDATED, [six, five, four, three], outcomes)
    assert (waiting(Step.OUTDATED), waiting(Step.ENCODE)) == ("210", "")
    assert backlog.remaining(Step.OUTDATED).newest == NOON + 2
    assert (ids(store, theme="bags"), ids(store, side="negative")) == (["6", "4"], ["6"])
    assert sorted(waiting(Step.ARRIVED)) == list("0124567")
