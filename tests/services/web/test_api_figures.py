import io
import time
from datetime import datetime
from types import SimpleNamespace

import msgspec
import openpyxl
import pytest

from ensemble.classes import polarity
from ensemble.errors import InputError
from stream.messages import Post
from stream.pipeline import Pipeline
from stream.services.web.calls import Call, Person
from stream.services.web.views import export
from stream.settings.brands import Brand
from stream.watch.brands import Brands
from tests.support.kafka import produce
from tests.support.web import add, exported, iso, publish, scored, store_at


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
    brands, before = {"Long": "neutral"}, site.get("status")["posts"]
    publish(site, *(scored(f"long{n}", "😡" + "x" * 99_999, brands=brands) for n in range(200)))

    first = site.get("posts", brand="Long", limit=150)
    rest = site.get("posts", brand="Long", limit=150, before=first["next"])
    assert (len(first["posts"]), len(rest["posts"]), rest["next"]) == (150, 50, None)
    assert len({post["id"] for post in first["posts"] + rest["posts"]}) == 200
    assert len(exported(site, "brand=Long")) == 200

    # They would crowd other tests' posts out of the samples that are bounded by length.
    produce(site.kafka, site.topics.deleted, [(f"long{n}", iso(time.time())) for n in range(200)])
    site.wait_for_posts(before)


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
    assert list(rows[0].items())[17:21] == list(zip(reach, ["1200", "0", "3", ""], strict=True))
    assert site.get("posts", brand="Exported")["posts"][0].items() >= reach.items()


def sheets_of(answer):
    assert answer.status == 200, answer.body
    book = openpyxl.load_workbook(io.BytesIO(answer.body))
    tables = {sheet.title: [*sheet.values] for sheet in book}
    about = dict(tables.pop("About"))
    rows = {
        name: [dict(zip(head, row, strict=True)) for row in rest]
        for name, (head, *rest) in tables.items()
    }
    return book, rows, about


def test_random_labels_check_the_overview_and_the_workbook_explains_the_gap(site):
    brands, asked = {"Rosy": "neutral"}, {"brand": "Rosy", "period": "1h"}
    posts = [scored(f"rosy{n}", f"rosy {n}", ago=10 * n, brands=brands) for n in range(200)]
    publish(site, *posts)
    before = site.get("overview", **asked)["current"]
    assert (before["net_sentiment"], before["net_interval"], before["labels_needed"]) == (
        0,
        None,
        30,
    )

    draw = {"start": 0, "end": int(time.time()), "brand": "Rosy"}
    labels = [
        {"id": post["id"], "text": post["text"], "label": "negative" if n % 4 else "neutral"}
        for n, post in enumerate(posts[::5])
    ]
    produce(site.kafka, site.topics.labeled, [each | {"draw": draw} for each in labels])
    site.command.wait_until(lambda: site.get("overview", **asked)["current"]["random_labels"] == 40)
    answer = site.get("overview", **asked)
    now = answer["current"]
    low, high = now["net_interval"]
    assert low < -0.75 < high < -0.5 and now["model_net_sentiment"] == 0
    assert now["negative"] == 30 and now["negative_share"] > 0.6
    assert all(bar["net_interval"] for bar in answer["bars"] if bar["posts"])
    (row,) = (brand for brand in answer["brands"] if brand["name"] == "Rosy")
    assert row["current"] == now and sum(row["volumes"]) == 200
    assert len(row["series"]) == len(answer["series"]["from"])
    assert site.get("overview", **asked, q="15")["current"]["posts"] == 1

    # "1h" moves on every 30 seconds, and the estimate with it.
    same = "{from}/{to}".format(**answer["period"])
    _, rows, _ = sheets_of(site.send("GET", f"/api/posts.xlsx?brand=Rosy&period={same}"))
    assert [[*row.values()] for row in rows["figures"]] == [
        ["Rosy", 200, -0.15, now["net_sentiment"], low, high, 40]
    ]


def test_the_workbook_has_exact_ids_local_dates_and_plain_text(site):
    at, long_id = int(time.time()) - 60, "1900000000000000001"
    both = {"Booked": "negative", "Other": "positive"}
    publish(
        site,
        scored(long_id, "@Booked R&amp;D =1+1", at=at, brands=both, followers=70, likes=1),
        scored("007", "=1+1", at=at - 1, brands={"Booked": "neutral"}, created_at="yesterday"),
    )
    assert site.label(id="007", label="positive").status == 200
    book, rows, about = sheets_of(site.send("GET", "/api/posts.xlsx?brand=Booked&tz=Asia/Tokyo"))
    first, second = rows["posts"]
    assert (first["id"], first["text"], first["reach"]) == (long_id, "@Booked R&D =1+1", 80)
    assert (second["id"], second["text"], book["posts"]["D3"].data_type) == ("007", "=1+1", "s")
    assert first["time"] == datetime.fromisoformat(iso(at + 9 * 3600)[:-1])
    assert "JST" in book["posts"]["B2"].number_format and about["Time zone"] == "Asia/Tokyo"
    assert (second["predicted_label"], second["counted_label"]) == ("neutral", "positive")
    assert second["labelled_by"] and (first["label"], first["status"]) == (None, "open")
    assert (about["Posts"], about["Brand"]) == ("2", "Booked")

    site.command.wait_until(lambda: site.get("overview", brand="Booked")["current"]["positive"])
    shown = site.get("overview", brand="Booked")["current"]["net_sentiment"]
    for table in (rows["posts"], rows["mentions"], exported(site, "brand=Booked")):
        assert sum(float(row["net"]) for row in table) / 2 == pytest.approx(shown)
    refusal = site.send("GET", "/api/posts.xlsx?tz=Mars/Olympus")
    assert refusal.status == 400 and "Europe/London" in refusal.json["error"]


def test_more_posts_than_a_sheet_holds_are_refused_with_the_remedy(new_file_address, monkeypatch):
    monkeypatch.setattr(export, "EXCEL_ROWS", 3)
    call = Call({}, {}, b"", Person("Ann", "viewer"))
    with store_at(new_file_address()) as store:
        add(store, scored(1), scored(2))
        assert export.download_workbook(SimpleNamespace(store=store), call).headers
        add(store, scored(3))
        with pytest.raises(InputError, match=r"holds 2 posts.*export CSV"):
            export.download_workbook(SimpleNamespace(store=store), call)
