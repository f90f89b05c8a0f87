"""The figures of themes, and the themes that posts suggest, over a real store."""

import random
from dataclasses import replace

import pytest

from stream.insight.evidence import Evidence
from stream.insight.overview import overview_of
from stream.insight.themes.changes import explain_change
from stream.insight.themes.emerging import main_subjects
from stream.insight.themes.suggestions import Suggester
from stream.insight.themes.table import ThemeDesk, theme_table
from stream.kafka.topics import ensure_topics
from stream.store.posts import DAY, Period, PostQuery
from stream.watch.brands import Brands
from stream.watch.themes import Theme, ThemeRule
from stream.watch.topic import WatchTopic
from tests.support.kafka import fresh_settings, wait_until
from tests.support.themes import posts_about
from tests.support.web import NOON, add, delete, label, scored, store_at

TODAY = Period(NOON, NOON + DAY, 3600)
NOW = PostQuery(NOON, NOON + DAY)


@pytest.fixture
def store(tmp_path):
    with store_at(tmp_path / "posts.sqlite") as store:
        yield store


def desk(store, *names, suggester=None, evidence=None):
    themes = {name: Theme(name, ThemeRule(query=name), {}) for name in names}
    return ThemeDesk(store, evidence or Evidence.of(), [], themes, suggester)


def spread(posts, start):
    """Over a day, in an order that has nothing to do with their subjects."""
    chance = random.Random(len(posts))
    times = [scored("", at=start + chance.randrange(DAY))["received_at"] for _ in posts]
    return [post | {"received_at": at} for post, at in zip(posts, times, strict=True)]


def subjects(found, suggestion):
    return {found.sample.ids[row].split("-")[1] for row in suggestion.rows}


def test_a_change_is_split_into_share_and_mood_as_by_hand(store):
    # A negative post counts -0.7 and a positive one 0.7.
    add(store, scored("a", at=NOON - 1), scored("b", "x", "positive", at=NOON - 1))
    posts = [scored(n, "x", "negative", at=NOON) for n in "cde"]
    add(store, *posts, scored("f", "x", "positive", at=NOON))
    add(store, themes={"a": ["bags"], "c": ["bags"], "d": ["bags"], "e": ["bags", "food"]})
    found = explain_change(desk(store, "bags", "food"), TODAY, NOW)
    assert (found.before, found.after, found.change) == (0.35, -0.35, -0.7)
    assert [(x.name, x.change, x.from_share, x.from_mood) for x in found.parts] == [
        ("bags", -0.4375, pytest.approx(-0.04375, abs=1e-4), pytest.approx(-0.39375, abs=1e-4)),
        ("Other posts", -0.175, -0.175, 0),
        ("food", -0.0875, -0.0875, 0),
    ]


@pytest.mark.parametrize("labels", [0, 150])
def test_the_parts_add_up_to_the_overviews_change(store, starter, labels):
    chance, everything = random.Random(labels), ("bags", "food", "app")
    posts = [
        post
        for tag, start in (("x", NOON - DAY), ("y", NOON))
        for side in ("negative", "positive")
        for post in spread(posts_about(*everything, label=side, tag=tag + side[0]), start)
        if chance.random() < 0.8
    ]
    themes = {
        post["id"]: chance.sample(["a", "b"], chance.choice([0, 0, 0, 1, 2])) for post in posts
    }
    add(store, *posts, themes=themes)
    for post in chance.sample(posts, labels):
        label(store, post["id"], post["text"], chance.choice(["negative", post["label"]]))
    evidence = Evidence.read(store, [starter], Brands())
    here, query = (
        desk(store, "a", "b", suggester=Suggester(store), evidence=evidence),
        replace(NOW, brand="Acme"),
    )
    found, shown = explain_change(here, TODAY, query), overview_of(store, evidence, TODAY, query)
    assert found.before == shown.headline.previous.net_sentiment
    assert found.after == shown.headline.current.net_sentiment
    assert sum(part.change for part in found.parts) == pytest.approx(found.change, abs=1e-9)
    kinds = {part.kind for part in found.parts}
    assert kinds >= {"theme", "suggested"} and ("labels" in kinds) == bool(labels)
    for row in theme_table(here, TODAY, query).rows[:2]:
        alone = overview_of(store, evidence, TODAY, replace(query, theme=row.name)).headline.current
        assert (row.current.posts, row.current.net_sentiment) == (alone.posts, alone.net_sentiment)


def test_trends_and_brands_are_flagged_only_beyond_chance(store):
    add(store, *spread(posts_about("food", "app", tag="x"), NOON - DAY))
    add(store, *spread(posts_about("food", "app", "bags", "fire"), NOON))
    add(store, *spread(posts_about("food", "app", brand="Rivalco"), NOON))
    add(store, themes={post["id"]: ["bags"] for post in posts_about("bags")})
    bags, unused, *suggested = theme_table(
        desk(store, "bags", "unused", suggester=Suggester(store)), TODAY, NOW, by_brand=True
    ).rows
    assert (bags.current.posts, sum(bags.volumes), bags.trend) == (32, 32, "new")
    assert [(x.name, x.stands_out) for x in bags.brands] == [("Acme", "more"), ("Rivalco", "less")]
    assert (unused.current.posts, unused.trend, unused.examples) == (0, "steady", [])
    trends = {(row.examples[0].post.id.split("-")[1], row.trend) for row in suggested}
    assert trends == {("fire", "new"), ("food", "steady"), ("app", "steady")}


def test_suggestions_outlast_a_restart_and_new_posts_and_make_room_for_a_new_subject(store, broker):
    kafka = fresh_settings(broker)
    ensure_topics(kafka, ["watch"], others=False)

    def after_a_restart(saved):
        watch = WatchTopic(kafka)
        watch.start()
        try:
            watch.loaded.wait()
            found = Suggester(store, watch).suggest([], NOW)
            wait_until(lambda: len(watch.entries("suggested")) >= saved)
            return found, {(each.id, each.name) for each in found.offered}
        finally:
            watch.close()

    add(store, *posts_about("bags", "food", "app", at=NOON))
    found, first = after_a_restart(1)
    assert all(len(subjects(found, each)) == 1 for each in found.offered)
    assert not any("acme" in " ".join([x.name.lower(), *x.words]) for x in found.offered)
    add(store, *posts_about("bags", "food", "app", tag="x", at=NOON + 1)[::3])
    assert after_a_restart(1)[1] == first
    add(store, *posts_about("fire", at=NOON + 2))
    found, later = after_a_restart(2)
    (new,) = (each for each in found.offered if subjects(found, each) == {"fire"})
    assert "battery" in new.name.lower() and len(first & later) >= 3


def test_a_deleted_post_is_no_longer_typical(store):
    add(store, *posts_about("bags", "food", at=NOON))
    here = desk(store, suggester=Suggester(store))
    gone = theme_table(here, TODAY, NOW).rows[0].examples[0].post.id
    delete(store, gone)
    assert gone not in [
        x.post.id for row in theme_table(here, TODAY, NOW).rows for x in row.examples
    ]


def test_the_main_subjects_are_the_defined_themes_and_then_clusters_with_copies_once(store):
    add(store, *posts_about("bags", "fire", at=NOON))
    add(store, *(scored(n, "the battery caught fire", at=NOON) for n in range(50)))
    add(store, themes={post["id"]: ["Luggage"] for post in posts_about("bags")})
    luggage, *clusters = main_subjects(store, [], NOW, limit=10)
    assert (luggage.name, luggage.posts, luggage.suggested) == ("Luggage", 32, False)
    assert sum(each.posts for each in clusters) == 25
    assert not any("bag" in each.name.lower() for each in clusters)


def test_posts_that_all_say_one_thing_are_named_for_it_and_not_for_their_asides(store):
    asides, chance = (
        ["lounge", "ticket", "price", "coffee", "seat", "gate", "window", "pilot"],
        random.Random(0),
    )
    said = (
        "lost my luggage and nobody answers " + " ".join(chance.sample(asides, 3))
        for _ in range(50)
    )
    add(store, *(scored(n, text, at=NOON) for n, text in enumerate(said)))
    (found,) = main_subjects(store, [], NOW)
    assert (found.name, found.share) == ("Lost luggage", 1)
