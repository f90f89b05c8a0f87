import pytest

from stream.insight.terms import Term, Terms, standing_out
from stream.store.posts import PostQuery
from stream.watch.brands import Brands
from tests.support.web import NOON, add, scored, store_at

SPIKE = PostQuery(NOON, NOON + 900)


@pytest.fixture
def store(tmp_path):
    with store_at(tmp_path / "posts.sqlite") as store:
        yield store


def write(store, count, text, label="neutral", at=NOON):
    """Posts that differ by a number, so that they are not copies."""
    add(store, *(scored(f"{text}{n}", f"{text}. {n}", label, at=at + n) for n in range(count)))


def terms(store, query):
    return [each.term for each in standing_out(store, query, Brands([])).terms]


def test_terms_are_those_of_the_spike_and_not_the_usual_ones(store):
    write(store, 60, "the flight was fine", at=NOON - 7200)
    write(store, 9, "Well, FYI the flight had an awful outage @help https://a.test/x")
    found = standing_out(store, SPIKE, Brands([]))
    assert found == Terms([Term("outage", 1.0, 0.0, "outage")], "earlier")


def test_a_text_counts_once_however_often_it_is_copied(store):
    write(store, 60, "the flight was fine", at=NOON - 7200)
    write(store, 9, "an outage")
    add(store, *(scored(n, f"RT @fan{n}: win a voucher", at=NOON + n) for n in range(200)))
    assert terms(store, SPIKE) == ["outage"]


def test_complaints_are_named_by_phrases_whose_searches_find_them(store):
    write(store, 40, "a smooth flight", "positive")
    write(store, 30, "flight: still on hold", "negative")
    write(store, 8, "flight: they lost my bag", "negative")
    write(store, 12, "flight: lost bags", "negative")
    found = standing_out(store, PostQuery(side="negative"), Brands([]))
    assert found.compared_with == "others"
    assert [(each.search, each.share) for each in found.terms] == [
        ('"on hold"', 0.6),
        ("lost bags", 0.4),
    ]
    for each in found.terms:
        assert store.search(PostQuery(search=each.search), 1, None, 100).total == each.share * 50


def test_what_was_searched_for_does_not_stand_out(store):
    write(store, 40, "a smooth flight")
    write(store, 20, "my bags, torn")
    assert terms(store, PostQuery(search="bag")) == ["torn"]
