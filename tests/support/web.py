"""Scored messages, a store to put them in, and a client of the page."""

import csv
import http.client
import io
import itertools
import json
import re
import time
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

from tests.support.kafka import produce, read_topic
from tests.support.openapi import check_exchange
from tests.support.stores import store_address

NOON = 1_780_315_200  # 2026-06-01T12:00:00Z


def iso(second):
    return datetime.fromtimestamp(second, UTC).isoformat().replace("+00:00", "Z")


def scored(post_id, text="fine", label="neutral", *, ago=0, at=None, brands=None, **fields):
    """A `scored` message whose label has probability 0.8. `brands` maps names to labels."""
    chances = {name: 0.8 if name == label else 0.1 for name in ("negative", "neutral", "positive")}
    return {
        "id": str(post_id),
        "text": text,
        "received_at": iso(at or time.time() - ago),
        "label": label,
        "confidence": 0.8,
        "probabilities": chances,
        "model": "0123abcd",
        "brands": [
            {"name": name, "label": each, "confidence": 0.8}
            for name, each in (brands or {}).items()
        ],
        **fields,
    }


@pytest.fixture
def new_file_address(tmp_path):
    """Makes addresses for SQLite stores."""
    numbers = itertools.count()
    return lambda: tmp_path / f"posts-{next(numbers)}.sqlite"


def store_at(address, mode="write", retention_days=36500):
    from stream.settings import load_settings
    from stream.store import open_store

    web = {"store": str(store_address(address)), "retention_days": retention_days}
    return open_store(load_settings(web=web), mode)


def add(store, *messages, **others):
    """Apply scored messages, and any other fields of a `StoreUpdate`."""
    import msgspec

    from stream.messages import Scored
    from stream.store.interface import StoreUpdate
    from stream.store.posts import epoch_seconds

    posts = [msgspec.convert(message, Scored) for message in messages]
    return store.apply(StoreUpdate([(p, epoch_seconds(p.received_at)) for p in posts], **others))


def delete(store, *post_ids):
    add(store, deletes=dict.fromkeys(post_ids, time.time()))


def label(store, post_id, text, name="negative", at=NOON):
    from stream.store.posts import Correction, LabelRecord, text_digest

    return add(store, corrections={post_id: LabelRecord(Correction(name), at, text_digest(text))})


def ids(store, **filters):
    from stream.store.posts import PostQuery

    return [each.post.id for page in store.scan(PostQuery(**filters)) for each in page]


def expire(settings, topic, offsets):
    """Remove the records below an offset in some partitions, as retention does."""
    from kafka import TopicPartition

    from stream.kafka.clients import new_admin

    with closing(new_admin(settings)) as admin:
        admin.delete_records({TopicPartition(topic, n): offset for n, offset in offsets.items()})


def bytes_on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class PageClient:
    """Talks to a running `polarity web --port 0`."""

    def __init__(self, command, ready=True):
        self.command = command
        command.wait_for_log("The page is at")
        self.port = int(re.search(r"The page is at \S+:(\d+)/", command.log)[1])
        self.url = f"http://127.0.0.1:{self.port}/"
        if ready:
            command.wait_until_ready(self.port)

    def send(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            answer = Answer(response.status, response.headers, response.read())
        finally:
            connection.close()
        check_exchange(method, path, body, answer)
        return answer

    def get(self, route, **query):
        answer = self.send("GET", f"/api/{route}?{urlencode(query)}")
        assert answer.status == 200, answer.body
        return answer.json

    def label(self, headers=None, **change):
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.send("POST", "/api/labels", json.dumps(change), headers)

    def ids(self, **query):
        return [post["id"] for post in self.get("posts", period="all", **query)["posts"]]

    def wait_for_posts(self, count):
        self.command.wait_until(lambda: self.get("status")["posts"] == count)


def publish(site, *messages):
    """Write scored messages for the shared page, and wait until it has them."""
    before = site.get("status")["posts"]
    produce(site.kafka, site.topics.scored, messages)
    site.wait_for_posts(before + len(messages))


def labels_of(site, post_id):
    """Every value written to `labeled` for a post, oldest first."""
    records = read_topic(site.kafka, site.topics.labeled)
    return [
        each.value and json.loads(each.value) for each in records if each.key == post_id.encode()
    ]


def exported(site, query):
    answer = site.send("GET", f"/api/posts.csv?{query}")
    return list(csv.DictReader(io.StringIO(answer.body.decode("utf-8-sig"), newline="")))
