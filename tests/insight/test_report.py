"""The report's page, from a store."""

import json
import re
from datetime import date
from html import unescape
from zoneinfo import ZoneInfo

import pytest

from ensemble.errors import InputError
from stream.insight.comparable import BREAKS_FACT
from stream.insight.evidence import Evidence
from stream.insight.figures import period_between
from stream.insight.overview import overview_of
from stream.insight.report.content import Sources, gather, known_brand
from stream.insight.report.rendering import report_message, report_page
from stream.insight.report.spelling import between, points
from stream.insight.themes.table import ThemeDesk
from stream.settings.brands import Brand
from stream.store.posts import DAY, PostQuery
from stream.watch.incidents import Finding, Incident
from stream.watch.reports import Days
from stream.watch.themes import Theme, ThemeRule
from tests.support.web import add, label, scored, store_at

PARIS = ZoneInfo("Europe/Paris")
WEEK = period_between(*Days(date(2026, 6, 1), date(2026, 6, 8)).seconds(PARIS))
BRANDS = [Brand(name="Acme"), Brand(name="Rivalco")]


def post(name, side, at, brand="Acme", text=None, **fields):
    return scored(name, text or f"post {name}", side, at=at, brands={brand: side}, **fields)


@pytest.fixture
def store(tmp_path):
    """Acme has a good week, and then a bad one about bags. Rivalco's are alike."""
    posts, themes = [], {}
    for n in range(336):
        at = WEEK.start - 7 * DAY + n * 3600
        is_bad = n % 4 > 0 if at >= WEEK.start else n % 4 == 0
        posts.append(post(f"a{n}", "negative" if is_bad else "positive", at))
        posts.append(post(f"r{n}", "positive" if n % 3 else "negative", at, "Rivalco"))
        themes[f"a{n}"] = ["Bags"] if is_bad else []
    with store_at(tmp_path / "posts.sqlite") as store:
        add(store, *posts)
        add(store, themes=themes)
        yield store


def report_on(store, brand="Acme", period=WEEK, incidents=(), evidence=None):
    themes = {"Bags": Theme("Bags", ThemeRule(query="bag"), {})}
    desk = ThemeDesk(store, evidence or Evidence.of(), BRANDS, themes, None)
    sources = Sources(desk, frozenset(), incidents, frozenset([None]))
    return gather(sources, known_brand(brand, desk), period, PARIS, period.end)


def words(report):
    body = report_page(report).partition("<body>")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", body)).split())


def test_it_says_what_changed_why_and_against_whom(store):
    said = words(report_on(store, "acme"))
    assert "1 to 7 June 2026 Europe/Paris time (UTC+02:00)" in said
    assert "Net sentiment towards Acme fell to −35, from +35 the week before." in said
    assert "Acme came last of 2 brands. Rivalco (+23) scored highest." in said
    assert "More talk of “Bags” accounts for 35 points of the fall." in said
    assert "Net sentiment, unchecked" in said
    assert "was +23, with no clear change on the week before" in words(report_on(store, "Rivalco"))
    with pytest.raises(InputError, match="Choose one of: Acme, Rivalco"):
        report_on(store, "Acne")


def test_a_checked_figure_is_the_overviews_own_and_has_a_band(store):
    for n in range(168, 336, 3):
        label(store, f"a{n}", f"post a{n}", "negative" if n % 8 else "neutral")
    evidence = Evidence.of(*zip(*((e, e.post) for e in store.labelled(PostQuery())), strict=True))
    query = PostQuery(WEEK.start, WEEK.end, "Acme")
    shown = overview_of(store, evidence, WEEK, query).headline.current
    report = report_on(store, evidence=evidence)
    assert f"{points(shown.net_sentiment)} range {between(shown.net_interval)}" in words(report)
    assert '<polygon class="band' in report_page(report)


def test_a_change_of_model_is_marked_and_is_no_change_of_mood(store):
    change = {"time": WEEK.start + 2 * DAY, "reason": "model", "lasting": False}
    add(store, facts={BREAKS_FACT: json.dumps([change])})
    report = report_on(store)
    said = words(report)
    assert "Net sentiment towards Acme was −35." in said
    assert "Posts before Wed 3 Jun, 00:00 were judged by an earlier model" in said
    assert "New model" in said and "not comparable" in said and "accounts for" not in said
    assert report_page(report).count("<polyline") == 2


def test_overlapping_incidents_are_one_and_other_brands_are_left_out(store):
    def incident(name, hours, brand="Acme", kind="negative"):
        start, end = (WEEK.start + 3600 * each for each in hours)
        found = Finding(kind=kind, start=start, end=end, observed=0.8, usual=0.2, posts=30)
        when = {"start": start, "fired": start, "end": end}
        return Incident(id=name, rule=name, brand=brand, findings=[found], **when)

    incidents = [incident("a", (9, 11)), incident("b", (10, 12)), incident("c", (-5, -4))]
    incidents += [incident("d", (1, 2), "Rivalco"), incident("Legal", (3, 4), kind="query")]
    said = words(report_on(store, incidents=incidents))
    assert "There was one incident, on Mon 1 Jun, 09:00: a rise in negative posts" in said
    assert "Mon 1 Jun, 09:00 to 12:00 80% of posts were negative, against the usual 20%" in said
    assert "The alert “Legal” picked out 30 posts." in said


def test_posts_go_by_reach_with_copies_folded_and_stay_text(store):
    text, at = '<img src=x onerror="alert(1)"> {{ 7*7 }}', WEEK.start + 5
    fields = {"author": "<b>", "url": "javascript:alert(1)"}
    add(
        store,
        *(post(f"c{n}", "negative", at, text=text, followers=900, **fields) for n in range(3)),
        post("big", "negative", at, followers=5_400_000, url='https://a.example/"><i>'),
        post("kind", "positive", at, followers=70),
        post("news", "neutral", at, followers=20_000),
    )
    report = report_on(store)
    assert [each.post.id for each in report.posts.negative[:1]] == ["big"]
    assert (report.posts.positive[0].post.id, report.posts.others[0].post.id) == ("kind", "news")
    assert f"{text} <b> · Mon 1 Jun, 00:00 · reach 900 · 3 copies" in words(report)
    assert not re.search(r"<img|<i>|<script|javascript:|url\(|<[^<>]* src=", report_page(report))


def test_no_posts_one_post_and_many_brands(store):
    later = period_between(WEEK.end + 30 * DAY, WEEK.end + 31 * DAY)
    said = words(report_on(store, period=later))
    assert "no posts about Acme in this period. The stored posts are from 25 May 2026" in said
    add(store, post("only", "neutral", later.start))
    said = words(report_on(store, period=later))
    assert "only 1 post about Acme: too few to judge by" in said and "post only" in said

    names = [f"<i>{n:03}" for n in range(200)]
    add(store, *(post(f"{b}{n}", "neutral", WEEK.start, b) for b in names for n in range(10)))
    report = report_on(store, None)
    assert all(name in words(report) for name in names)
    assert "The other 190 brands" in words(report)
    assert "<i>" not in report_page(report) + report_message(report, None, "").html
