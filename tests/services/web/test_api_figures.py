import time

import msgspec
import pytest

from ensemble.classes import polarity
from stream.messages import Post
from stream.pipeline import Pipeline
from stream.settings.brands import Brand
from stream.watch.brands import Brands
from tests.support.web import exported, iso, publish, scored


def test_a_brand_without_traffic_has_no_figures(site):
    answer = site.get("overview", brand="Quiet", period="1h")
    assert (answer["current"]["net_sentiment"], answer["current"]["negative_share"]) == (None, None)
    assert {bar["net_sentiment"] for bar in answer["bars"]} == {None}
    assert "Quiet" in [brand["name"] for brand in answer["brands"]]


def test_a_brands_net_sentiment_is_the_one_that_the_scorer_counts(site, starter):
    texts = ["Netty is awful, but Acme is great", "Netty? Not bad at all", "Netty opens at noon"]
    brands = Brands([Brand(name="Netty"), Brand(name="Acme")])
    posts = [Post(f"net{n}", text) for n, text in enumerate(texts)]
    batch = Pipeline(brands).match(posts, [iso(time.time())] * 3).score(starter)
    publish(site, *msgspec.to_builtins(batch.messages()))
    counted = batch.mention_probabilities[batch.mention_brands == 0] @ polarity(starter.classes_)
    shown = site.get("overview", brand="Netty")["current"]["net_sentiment"]
    assert shown == pytest.approx(counted.mean(), abs=2e-4)


def test_long_posts_are_listed_and_exported_whole(site):
    brands = {"Long": "neutral"}
    publish(site, *(scored(f"long{n}", "😡" + "x" * 99_999, brands=brands) for n in range(200)))

    first = site.get("posts", brand="Long", limit=150)
    rest = site.get("posts", brand="Long", limit=150, before=first["next"])
    assert (len(first["posts"]), len(rest["posts"]), rest["next"]) == (150, 50, None)
    assert len({post["id"] for post in first["posts"] + rest["posts"]}) == 200
    assert len(exported(site, "brand=Long")) == 200


def test_the_export_is_complete_and_safe_in_a_spreadsheet(site):
    brands = {"Exported": "negative"}
    plain = [scored(f"e{n}", ago=60, brands=brands) for n in range(2100)]
    awkward = scored("e", '=1+1,"é"\nmore', author="@SUM(A1)", url="javascript:x", brands=brands)
    reach = {"followers": 1200, "likes": 0, "reposts": 3, "replies": None}
    publish(site, awkward | reach, *plain)
    rows = exported(site, "brand=Exported&label=negative")
    assert len({row["id"] for row in rows}) == len(rows) == 2101
    assert (rows[0]["text"], rows[0]["author"]) == ('\'=1+1,"é"\nmore', "'@SUM(A1)")
    assert (rows[0]["url"], rows[0]["brands"]) == ("", "Exported: negative")
    assert list(rows[0].items())[-4:] == list(zip(reach, ["1200", "0", "3", ""], strict=True))
    assert site.get("posts", brand="Exported")["posts"][0].items() >= reach.items()
