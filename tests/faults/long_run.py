"""Every fault, with the default timeouts. `make faults` runs this; its name keeps it out of CI."""

import pytest

from tests.faults import broker_faults as broker
from tests.faults import model_faults as models
from tests.faults import page_faults as page
from tests.faults import scorer_faults as scorer
from tests.faults import store_faults as store
from tests.faults import trainer_faults as trainer

pytestmark = pytest.mark.timeout(3600)

RATE = 500


def test_scorers(new_rig):
    new_rig(rate=RATE).run(
        scorer.none,
        scorer.flood(junk=50_000, giants=12),
        scorer.joins,
        scorer.frozen,
        scorer.terminated,
        scorer.killed,
        scorer.churn,
        scorer.all_killed,
    )


def test_one_broker(new_rig):
    new_rig(rate=RATE).run(
        broker.absent_at_start,
        broker.restarted,
        broker.killed,
        broker.frozen,
        broker.refuses_writes,
    )


def test_three_brokers(new_rig):
    new_rig(rate=RATE, brokers=3).run(
        scorer.none,
        broker.coordinator_killed,
        broker.too_few_replicas,
        broker.returns,
        trainer.models_leader_killed,
        scorer.all_killed,
    )


def test_trainers_and_models(new_rig):
    new_rig(rate=RATE).run(
        scorer.none,
        models.spoiled,
        trainer.killed_after_a_chunk,
        trainer.broker_away,
        trainer.out_of_memory,
        trainer.killed_fitting,
        trainer.killed_after_the_manifest,
        trainer.split_brain,
        models.started_after_compaction,
    )


def test_the_page(new_rig):
    new_rig(rate=RATE).run(scorer.none, page.killed, page.disk_full, page.broker_away)


@pytest.mark.parametrize(
    "fault",
    [
        store.none,
        store.data_node_killed,
        store.manager_killed,
        store.flood_stage,
        store.requests_refused,
        store.items_refused,
        store.killed_after_its_cards,
        store.all_killed_before_offsets,
        store.frozen,
        store.frozen_then_killed,
    ],
)
def test_opensearch(store_rig, fault):
    store_rig.inflict(fault)


def test_opensearch_fails_the_audit_if_it_loses_a_post(store_rig):
    """It comes last, since the post stays lost."""
    store_rig.ledger.open("A write that is confirmed and not made")
    post_id = store.lose_a_post(store_rig)
    with store_rig.load.paused():
        store_rig.wait_for_commits()
        assert store_rig.watch.early_commits() == [post_id]
        wrong = store_rig.ledger.audit(store_rig.shown())
    assert list(wrong.pop("bars").values()) == list(wrong.pop("brands").values()) == [-1]
    assert wrong == {"lost": [post_id], "totals": {"status": -1, "list": -1, "overview": -1}}
