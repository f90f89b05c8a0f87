"""The rules on `watch`, and the brands in force that come of them."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from ensemble.errors import InputError
from stream.settings.brands import Brand
from stream.watch.brands import Brands
from stream.watch.in_force import BrandFollower, WatchedBrand, merge_brands
from stream.watch.topic import Entry, WatchTopic
from tests.support.kafka import produce, wait_until


def entries(**rules):
    return {name: Entry(rule, "Ada", datetime.now(UTC)) for name, rule in rules.items()}


def test_kinds_are_apart_and_an_unreadable_record_stops_nothing(kafka_settings):
    heard = []
    with closing(WatchTopic(kafka_settings)) as watch:
        follower = BrandFollower([Brand(name="Filed")], watch)
        follower.listen(lambda brands: heard.append(brands.compiled.names))
        assert heard == []
        watch.start()
        assert watch.loaded.wait(60)
        later = {"rule": {}, "by": "Ada", "at": "2026-01-05T09:30:00Z", "format": 2}
        junk = [("brand/Junk", b"\xff"), ("brand/Later", later), (b"\xff", b"{}")]
        produce(kafka_settings, kafka_settings.topic_names()["watch"], junk)
        wait_until(lambda: follower.now.skipped.keys() == {"Junk", "Later"})

        watch.save("source", "A/B", {"kind": "bluesky"}, "Bo")
        watch.save("brand", "A/B", {"match": ["ab"]}, "Ada")
        assert [(name, each.by) for name, each in watch.entries("brand").items()] == [
            ("A/B", "Ada")
        ]
        assert heard == [["Filed"], ["Filed", "A/B"]]

        def refuse(present):
            raise InputError(f"Taken: {', '.join(present)}")

        with pytest.raises(InputError, match="Taken: A/B"):
            watch.save("brand", "A/B", None, "Ada", refuse)
        watch.save("source", "A/B", None, "Bo")
        assert (watch.entries("source"), list(follower.now.watched)) == ({}, ["Filed", "A/B"])


def test_a_saved_rule_takes_the_place_of_the_files_whatever_its_case():
    filed = [Brand(name="Acme"), Brand(name="Zest")]
    watched, skipped = merge_brands(filed, entries(Beta={"query": "b1"}, ACME={"match": ["a1"]}))
    assert [(name, each.origin, each.replaces) for name, each in watched.items()] == [
        ("ACME", "page", filed[0]),
        ("Zest", "settings", None),
        ("Beta", "page", None),
    ]
    assert skipped == {}


def test_whatever_was_written_the_brands_in_force_compile_together():
    saved = entries(
        acme={"match": ["first"]},
        ACME={"match": ["second"]},
        Zest={"match": ["zest"], "exclude": ["Zest"]},
        Link={"query": "https://acme.example/deal"},
        Typed={"match": "acme"},
        Newer={"match": ["acme"], "colour": "red"},
        Empty={},
    )
    watched, skipped = merge_brands([Brand(name="Zest")], saved)
    brands = Brands([each.rule for each in watched.values()])
    assert brands.names == ["Zest", "ACME"]
    assert brands.named_in(["first", "second", "zest"]).tolist() == [False, True, True]
    assert skipped.keys() == saved.keys() - {"ACME"}


def test_the_digest_follows_the_rule_alone():
    rules = [{}, {"match": ["a", "b"]}, {"match": ["a"], "exclude": ["b"]}, {"query": "Acme"}]
    digests = [WatchedBrand(Brand(name="Acme", **rule)).digest for rule in rules]
    assert len(set(digests)) == len(rules)
    assert WatchedBrand(Brand(name="Acme", match=["Acme"]), "page", "Ada").digest == digests[0]
