"""Editing brands through the API."""

import json
import time
from urllib.parse import quote

import pytest

from tests.support.kafka import produce, read_topic
from tests.support.web import labels_of, publish, scored


@pytest.fixture
def call(site):
    """Call a route that ends in a name. What the test saved is removed afterwards."""

    def send(method, name, body=None, route="brands", query=""):
        path = f"/api/{route}/{quote(name, safe='')}".removesuffix("/") + query
        body = None if body is None else json.dumps(body)
        return site.send(method, path, body, {"Content-Type": "application/json"})

    yield send
    for name, brand in brands(site).items():
        if brand["origin"] == "page":
            assert send("DELETE", name).status == 204


def brands(site):
    return {brand["name"]: brand for brand in site.get("brands")["brands"]}


def records(site):
    return len(read_topic(site.kafka, site.topics.watch))


def test_any_name_is_saved_listed_and_removed(site, call):
    names = ["Marks & Spencer", "AC/DC", "Nestlé", "☕ 100%25 {x}?#"]
    for name in names:
        saved = call("PUT", name, {"match": [" kwyjibo "], "exclude": ["kwyjibo of"]}).json
        assert saved == brands(site)[name]
        assert (saved["match"], saved["origin"]) == (["kwyjibo"], "page")
        assert saved["by"] == site.get("status")["person"]["name"] and saved["at"]
    assert set(names) <= set(site.get("status")["brands"])

    assert call("PUT", " Nestle\u0301", {"query": "kwyjibo -x"}).json["name"] == "Nestlé"
    assert [brands(site)["Nestlé"][key] for key in ("match", "exclude")] == [[], []]
    assert call("DELETE", "AC/DC").status == 204
    assert call("DELETE", "AC/DC").status == 404
    assert "AC/DC" not in brands(site)


def test_a_bad_rule_says_where_and_changes_nothing(site, call):
    before = records(site)
    for name, rule, told in [
        ("Bad", {}, "`match`: Give a word"),
        ("Bad", {"match": "bad"}, "$.match"),
        ("Bad", {"match": ["bad"], "exlude": ["x"]}, "unknown field `exlude`"),
        ("Bad", {"match": ["bad", "ba*"]}, "`match`: 'ba*' has a wildcard"),
        ("Bad", {"match": ["bad"], "exclude": ["BAD"]}, "`exclude`: Brand 'Bad' both"),
        ("Bad", {"match": ["bad.example/deal"]}, "links and e-mail"),
        ("Bad", {"match": ["b" * 101]}, "100 characters"),
        ("Bad", {"match": [f"bad{n}" for n in range(201)]}, "200 terms"),
        ("Bad", {"query": "b" * 4001}, "4000 characters"),
        ("Bad", {"query": ""}, "empty"),
        ("Bad", {"query": "NOT bad"}, "nearly every post"),
        ("B" * 101, {"match": ["bad"]}, "`name`"),
        ("Bad\0", {"match": ["bad"]}, "control character"),
        ("?!", {"match": ["bad"]}, "`name`: '?!' has no letter"),
    ]:
        answer = call("PUT", name, rule)
        assert (answer.status, told in answer.json["error"]) == (400, True), answer.body
    answer = call("PUT", "Bad", {"query": "😀 AND (late OR lost"}).json
    assert answer["fault"]["position"] == 6 and "never closed" in answer["error"]
    assert records(site) == before


def test_renaming_keeps_the_mark_and_labels_and_nobody_overwrites_unawares(site, call):
    rule = {"match": ["zorblat"]}
    seen = call("PUT", "Zorb", rule, query="?expect=new").json["digest"]
    assert call("PUT", "Zorb", route="own-brands").status == 204
    assert call("PUT", "Zorb", rule, query="?expect=new").status == 409
    assert "already a brand named 'Zorb'" in call("PUT", "ZORB", rule).json["error"]
    assert call("PUT", "Acme", rule, query="?from=Zorb").status == 409
    assert call("PUT", "Other", rule, query="?from=Nobody").status == 404

    assert call("PUT", "ZORB", rule, query=f"?from=Zorb&expect={seen}").json["own"]
    stale = call("PUT", "ZORB", {"match": ["other"]}, query=f"?expect={seen}")
    assert stale.status == 409 and "while you were editing" in stale.json["error"]
    publish(site, scored("zorb", "zorblat or Acme", brands={"ZORB": "neutral", "Acme": "neutral"}))
    draw = {"start": 0, "end": 2**40, "brand": "ZORB"}
    site.label(id="zorb", label="positive", origin="sample", draw=draw)
    site.label(id="zorb", label="negative", brand="ZORB")
    assert call("PUT", "Zorblat", rule, query="?from=ZORB").json["own"]
    kept = labels_of(site, "zorb")[-1]
    assert (kept["label"], kept["draw"]["brand"]) == ("positive", "Zorblat")
    assert kept["brands"] == [{"name": "Zorblat", "label": "negative"}]
    site.command.wait_until(lambda: site.ids(brand="Zorblat", label="negative") == ["zorb"])
    site.send("DELETE", "/api/labels?id=zorb")
    assert [name for name in brands(site) if name.lower().startswith("zorb")] == ["Zorblat"]
    call("DELETE", "Zorblat")
    assert not call("PUT", "Zorblat", rule).json["own"]


def test_a_brand_of_the_settings_file_is_overridden_and_restored(site, call):
    filed = brands(site)["Quiet"]
    assert (filed["origin"], filed["match"]) == ("settings", ["Quiet"])
    refused = call("DELETE", "Quiet"), call("PUT", "Loud", {"query": "a"}, query="?from=Quiet")
    assert [(each.status, b"settings file" in each.body) for each in refused] == [(409, True)] * 2

    saved = call("PUT", "Quiet", {"query": "quiet OR hushhush"}).json
    assert (saved["origin"], saved["replaces"]["match"]) == ("page", ["Quiet"])
    publish(site, scored("hush", "Quiet", ago=86400, brands={"Quiet": "neutral"}))
    site.label(id="hush", label="negative", brand="Quiet")
    call("PUT", "QUIET", {"query": "quiet"}, query="?from=Quiet")
    call("DELETE", "QUIET")
    assert brands(site)["Quiet"] == filed
    named = [each["brands"][0]["name"] for each in labels_of(site, "hush")]
    assert named == ["Quiet", "QUIET", "Quiet"]
    site.send("DELETE", "/api/labels?id=hush")


def test_a_bad_record_is_shown_until_it_is_discarded(site, call):
    produce(site.kafka, site.topics.watch, [("brand/Junk", b"{")])
    (skipped,) = site.command.wait_until(lambda: site.get("brands")["skipped"])
    assert skipped["name"] == "Junk" and "cannot read" in skipped["problem"]
    assert call("DELETE", "Junk").status == 204
    assert site.get("brands")["skipped"] == []


def test_the_preview_marks_mentions_and_compares_with_the_saved_rule(site, call):
    texts = ["😀 Q&amp;A: Flurb is late", "the flurb river", "so " * 300 + "@FlurbHelp hi"]
    now = time.time()
    publish(site, *(scored(f"flurb{n}", text, at=now - n) for n, text in enumerate(texts)))
    call("PUT", "Flurb", {"match": ["flurb"]})
    before = records(site)

    def preview(**rule):
        return call("POST", "", {"name": "Flurb", "rule": rule}, route="brand-preview").json

    def marked(found):
        return [each["text"][slice(*each["highlights"][0])] for each in found["examples"]]

    assert preview(match=["flurb"])["suggestions"] == ["@flurbhelp"]
    edited = preview(query="flurb* NOT river")
    assert (edited["exact"], edited["matches"]["count"]) == (True, 2)
    assert marked(edited["matches"]) == ["Flurb", "@FlurbHelp"]
    assert edited["matches"]["examples"][0]["text"] == "😀 Q&A: Flurb is late"
    assert (marked(edited["gained"]), marked(edited["lost"])) == (["@FlurbHelp"], ["flurb"])
    assert preview(match=["flurb OR blurb"])["query_like"] == ["flurb OR blurb"]
    fault = preview(match=["flurb"], exclude=["ok", "no*"])["fault"]
    assert (fault["field"], fault["term"]) == ("exclude", "no*")
    assert preview(query="flurb AND")["fault"]["position"] == 6
    assert records(site) == before
