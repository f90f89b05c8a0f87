import pytest

from tests.support.kafka import produce, scrape
from tests.support.web import publish, scored


@pytest.mark.parametrize("search", ["", "fine"])
def test_pages_of_posts_cover_each_once(site, search):
    brand = f"Paged{search}"
    publish(
        site, *(scored(f"{brand}{n}", ago=n // 3, brands={brand: "neutral"}) for n in range(25))
    )
    seen, before = [], ""
    while before is not None:
        answer = site.get("posts", brand=brand, q=search, limit=10, before=before)
        seen += [post["id"] for post in answer["posts"]]
        before = answer["next"]
    assert (answer["total"], sorted(seen)) == (25, sorted(f"{brand}{n}" for n in range(25)))


def test_posts_and_authors_are_filtered_ranked_and_folded(site):
    def post(post_id, text, ago, **fields):
        return scored(post_id, text, ago=ago, brands={"Ranked": "neutral"}, **fields)

    publish(
        site,
        post("first", "Fish &amp; chips", 30, author="Ann", source="forum", lang="en"),
        post("repost", "RT @Ann: Fish & chips", 20, author="bo", source="wire", followers=50),
        post("other", "Guten Tag", 10, author="Ann", source="wire", lang="de", followers=9),
    )

    def ids(**filters):
        return site.ids(brand="Ranked", **filters)

    assert ids(author="@ann") == ["other", "first"]
    assert ids(source="wire", lang="de") == ["other"]
    assert ids(order="reach") == ["repost", "other", "first"]
    assert ids(copies_of="first") == ["repost", "first"]
    assert ids(assignee="me") == ids(theme="none") == ids(status="muted") == []
    folded = site.get("posts", brand="Ranked", period="1h", fold=1)["posts"]
    assert [(each["text"], each["copies"]) for each in folded] == [
        ("Guten Tag", 1),
        ("Fish & chips", 2),
    ]
    for order, expected in (("posts", ["Ann", "bo"]), ("reach", ["bo", "Ann"])):
        authors = site.get("authors", brand="Ranked", period="1h", order=order)["authors"]
        assert [each["author"] for each in authors] == expected
    facets = site.get("facets")
    assert {"forum", "wire"} <= set(facets["sources"]) and "de" in facets["languages"]

    assert site.label(id="other", label="negative", origin="targeted").status == 200
    site.command.wait_until(lambda: ids(label="negative") == ["other"])
    assert ids(label="negative", labels="model") == []
    (shown,) = site.get("posts", brand="Ranked", period="1h", label="negative")["posts"]
    for subject in (shown, *shown["brands"]):
        labels = (subject["label"], subject["counted_label"], subject["corrected"])
        assert labels == ("neutral", "negative", True)


@pytest.mark.parametrize(
    ("path", "status", "says"),
    [
        ("overview?period=year", 400, "period must be one of"),
        ("overview?from=2030-01-02&to=2030-01-01", 400, "the earlier"),
        ("posts?from=2030-01-02", 400, "ISO 8601"),
        ("posts?status=done", 400, "status must be one of open"),
        ("posts?labels=mine", 400, "labels must be one of"),
        ("posts?order=loudest", 400, "order must be one of"),
        pytest.param(f"authors?author={'x' * 501}", 400, "500 characters", id="long author"),
        ("posts?limit=0", 400, "from 1 to 500"),
        (f"posts?before={'9' * 19}", 400, "before must be"),
        ("posts.csv?label=angry", 400, "label must be one of"),
        (f"terms?q={'x' * 201}", 400, "200 characters"),
        ("posts?q=a+b+c+d+e+f+g+h+i+j+k+l+m", 400, "12 words"),
        ("posts?q=(aa*+OR+bb*)+NEAR/1+(cc*+OR+dd*)", 400, "12 pairs"),
        ("posts.csv?q=bag+OR", 400, "At character 5"),
        ("post?id=missing", 404, "No post has this id"),
    ],
)
def test_bad_parameters_are_explained(site, path, status, says):
    answer = site.send("GET", f"/api/{path}")
    assert answer.status == status
    assert says in answer.json["error"]


def test_only_monitoring_answers_to_other_host_names(site):
    statuses = {
        path: site.send("GET", path, headers={"Host": "other.example"}).status
        for path in ("/", "/api/posts", "/healthz", "/readyz", "/metrics")
    }
    assert list(statuses.values()) == [403, 403, 200, 200, 200]
    assert "default-src 'none'" in site.send("GET", "/").headers["Content-Security-Policy"]


def test_junk_on_the_topics_is_counted_and_passed_over(site):
    junk = [b"\xff", b"[" * 5000, b"{}", ("key", None), scored("x", received_at="soon")]
    produce(site.kafka, site.topics.scored, junk)
    produce(site.kafka, site.topics.labeled, [("key", b"\xff"), (b"\xff", None)])
    produce(site.kafka, site.topics.deleted, [(b"\xff", b"the key is no id")])
    publish(site, scored("after-junk"))
    name = "polarity_web_unreadable_records_total"
    site.command.wait_until(lambda: scrape(site.port).total(name) == 8)
    metrics = scrape(site.port)
    assert metrics.total(name, topic="scored") == 5
    assert metrics.total("polarity_web_posts") == site.get("status")["posts"]
