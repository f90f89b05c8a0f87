"""People's labels reach last month's chart, through a real trainer, indexer and page."""

import time

import msgspec
import psutil

from stream.messages import Post
from stream.pipeline import Pipeline
from stream.watch.brands import Brands
from tests.support.kafka import flags, free_port, produce, scrape, wait_until
from tests.support.processes import has_ended
from tests.support.published import sample_labels
from tests.support.web import PageClient, iso

LABELLED, POSTS = 200, 300


def test_labels_and_rules_change_last_months_figures(
    spawn, kafka_settings, topics, model_store, small_models, tmp_path
):
    def start_indexer():
        return spawn("indexer", "--metrics-port", port, *store, *where)

    def posts_by_side():
        figures = page.get("overview", period="all", labels="model")["current"]
        return [figures[side] for side in ("negative", "neutral", "positive")]

    def share_right():
        found = [page.get("post", id=each["id"])["post"]["label"] for each in unlabelled]
        return sum(map(str.__eq__, found, (each["label"] for each in unlabelled))) / len(found)

    where, store, port = flags(kafka_settings), ["--store", tmp_path / "posts.sqlite"], free_port()
    truth, weak, now = sample_labels(100 + POSTS, 100), small_models[0], time.time()
    unlabelled = truth[LABELLED:]
    posts = [
        Post(each["id"], each["text"], iso(now - 40 * 86400 + 3000 * number), mode="replay")
        for number, each in enumerate(truth)
    ]
    scored = Pipeline(Brands()).match(posts, [iso(now)] * POSTS).score(weak).messages()
    model_store.publish(weak)
    produce(kafka_settings, topics.scored, msgspec.to_builtins(scored))
    indexer = start_indexer()
    spawn("trainer", *where, "--every", 0.1, "--min-labels", LABELLED, "--metrics-port", 0)
    page = PageClient(spawn("web", "--no-index", "--port", 0, *store, *where))
    page.wait_for_posts(POSTS)
    before, right_before = posts_by_side(), share_right()

    for each in truth[:LABELLED]:
        assert page.label(id=each["id"], label=each["label"], origin="sample").status == 200
    indexer.wait_until(lambda: page.get("post", id=posts[0].id)["post"]["model"] != weak.version)
    assert posts_by_side() != before
    assert share_right() > right_before + 0.1
    indexer.wait_until(lambda: page.get("status")["history"]["state"] == "idle")
    assert page.get("overview", period="all")["comparable_since"] is None

    # The worker ends with its indexer, and a rule saved meanwhile is applied by the next one.
    children = psutil.Process(indexer.process.pid).children()
    indexer.kill()
    wait_until(lambda: all(map(has_ended, children)))
    word = posts[0].text.split()[1]
    rule = msgspec.json.encode({"match": [word]})
    answer = page.send("PUT", "/api/brands/Acme", rule, {"Content-Type": "application/json"})
    assert answer.status == 200
    indexer = start_indexer()
    wanted = {post.id for post in posts if word in post.text.split()}
    indexer.wait_until(lambda: set(page.ids(brand="Acme")) == wanted)
    assert scrape(page.port).total("polarity_history_up") == 1
    assert indexer.stop() == 0
    assert "Traceback" not in indexer.log
