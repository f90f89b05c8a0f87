import resource
from contextlib import closing

import pytest

from stream.kafka.clients import new_admin
from tests.support.kafka import flags, http_get, produce, read_json, scrape
from tests.support.web import bytes_on_disk, expire, scored

pytestmark = pytest.mark.usefixtures("on_sqlite")


def batch(start, stop):
    return [scored(number, f"post number {number}") for number in range(start, stop)]


def test_nothing_is_lost_to_a_kill_or_a_full_disk(kafka_settings, topics, start_page):
    produce(kafka_settings, topics.scored, batch(0, 12_000))
    page = start_page(kafka_settings, ready=False)
    page.command.wait_until(lambda: page.get("status")["posts"])
    page.command.kill()

    produce(kafka_settings, topics.scored, batch(11_000, 12_500))
    page = start_page(kafka_settings)
    assert page.get("status")["posts"] == 12_500

    # Past this size every write fails, as on a full disk. The log file stays below it.
    pid, limit = page.command.process.pid, resource.RLIMIT_FSIZE
    before = resource.prlimit(pid, limit, (50_000, resource.RLIM_INFINITY))
    produce(kafka_settings, topics.scored, batch(12_500, 13_000))
    produce(kafka_settings, topics.deleted, [("7", "2026-01-01T00:00:00Z")])
    page.command.wait_until(lambda: "disk space" in http_get(page.port, "/readyz")[1])
    assert page.get("overview")["current"]["posts"] == 12_500
    assert scrape(page.port).total("polarity_web_feed_failures_total", reason="store")
    assert page.label(id="1", label="negative").status == 200
    assert page.get("post", id="1")["post"]["correction"]["label"] == "negative"

    resource.prlimit(pid, limit, before)
    page.wait_for_posts(12_999)
    page.command.wait_until_ready(page.port)
    lines = page.send("GET", "/api/posts.csv").body.splitlines()[1:]
    assert sorted(int(line.split(b",")[0]) for line in lines) == [*range(7), *range(8, 13_000)]


def test_a_store_outlasts_its_topics_and_says_what_it_missed(
    kafka_settings, topics, start_page, polarity, tmp_path
):
    def losses():
        found = page.get("status")["losses"]
        return {(each["reason"], each["topic"]): each["count"] for each in found}

    path = tmp_path / "posts.sqlite"
    first = [scored("kept"), scored("gone", "zqxjkvw"), scored("late", ago=40 * 86400), b"junk"]
    produce(kafka_settings, topics.scored, first, partition=0)
    page = start_page(kafka_settings)
    produce(kafka_settings, topics.deleted, [("gone", "2026-01-01T00:00:00Z")])
    page.command.wait_until(lambda: b"qxjkvw" not in bytes_on_disk(path))
    assert page.label(id="kept", label="positive").status == 200
    assert page.command.stop() == 0

    # Partition 1 has had no record so far.
    produce(kafka_settings, topics.scored, batch(0, 7), partition=1)
    expire(kafka_settings, topics.scored, {1: 5})
    page = start_page(kafka_settings)
    assert sorted(page.ids()) == ["5", "6", "kept"]
    expected = {("too_old", "scored"): 1, ("unreadable", "scored"): 1, ("expired", "scored"): 5}
    assert losses() == expected
    assert scrape(page.port).total("polarity_losses_total") == 5
    assert f"5 record(s) of {topics.scored} expired" in page.command.log

    with closing(new_admin(kafka_settings)) as admin:
        admin.delete_topics([topics.scored])
    page.command.wait_until(lambda: len(losses()) == 4)
    produce(kafka_settings, topics.scored, [scored("new"), scored("gone")], partition=0)
    page.wait_for_posts(4)
    assert sorted(page.ids()) == ["5", "6", "kept", "new"]
    assert page.get("post", id="kept")["post"]["correction"]["label"] == "positive"
    assert losses() == expected | {("topic_remade", "scored"): 1}
    assert page.command.stop() == 0
    noted = read_json(kafka_settings, topics.losses)
    assert {each["reason"] for each in noted} == {"topic_remade", *dict(expected.keys())}

    other = [*flags(kafka_settings)[:2], "--prefix", "other", "--store", path]
    assert f"filled from the topics {topics.deleted}" in polarity("web", *other, expect=2).stderr
