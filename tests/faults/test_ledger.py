"""The accounting notices what it is there to notice."""

import json
from collections import Counter
from contextlib import closing

import pytest
from kafka import TopicPartition
from kafka.structs import OffsetAndMetadata

from stream.kafka.clients import new_admin
from tests.faults.ledger import Ledger
from tests.faults.traffic import Traffic
from tests.support.kafka import committed, flags, free_port, produce, read_json, scrape


def test_a_seed_fixes_the_traffic():
    first, again, other = (Traffic(seed, "a").mixed(200) for seed in (1, 1, 2))
    assert first == again != other


def test_it_names_exactly_the_records_that_a_scorer_jumped_over(kafka_settings, topics, spawn):
    items, jumped = Traffic(0, "a").mixed(1000), 200
    ledger = Ledger()
    account = ledger.open("A commit past unread records")
    for item in items:
        ledger.expect(item.fate)
    produce(kafka_settings, topics.raw, [(item.key, item.value) for item in items], partition=0)
    with closing(new_admin(kafka_settings)) as admin:
        ahead = {TopicPartition(topics.raw, 0): OffsetAndMetadata(jumped, "", -1)}
        admin.alter_group_offsets(f"{kafka_settings.prefix}.scorer", ahead)
    port = free_port()
    arguments = [*flags(kafka_settings), "--effort", "fast", "--metrics-port", port]
    only_english = {"POLARITY_SCORER__LANGUAGES": '["en"]'}
    scorer = spawn("scorer", *arguments, env=only_english)
    scorer.wait_until(lambda: committed(kafka_settings) == len(items))

    ledger.audit(kafka_settings)
    lost = [item.fate for item in items[:jumped] if item.fate[0] != "skipped"]
    assert {kind for kind, *_ in lost} == {"scored", "deleted", "dead"}
    assert (account.records, account.lost, account.duplicates) == (len(items), lost, 0)
    assert not ledger.strays
    with pytest.raises(AssertionError, match=f"{len(lost)} lost"):
        ledger.check()

    # Nothing is written for a skip, so only the scorer's own count can confirm those.
    skips = Counter(item.fate[2] for item in items[jumped:] if item.fate[0] == "skipped")
    counted = scrape(port).series("polarity_posts_skipped_total")
    assert {each.labels["reason"]: each.value for each in counted if each.value} == skips

    # A repeat is a duplicate. With another text or derived id, it is a stray.
    posts = read_json(kafka_settings, topics.scored)
    line = next(post for post in posts if post["id"].startswith(topics.raw))
    extras = [posts[0], posts[0] | {"text": "altered"}, line | {"id": f"{line['id']}0"}]
    produce(kafka_settings, topics.scored, map(json.dumps, extras), partition=0)
    ledger.audit(kafka_settings)
    assert (account.duplicates, len(ledger.strays)) == (1, 2)
