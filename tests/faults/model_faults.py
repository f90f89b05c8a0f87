"""What can be wrong on the `models` topic."""

from stream.models import records
from stream.models.store import ModelStore
from tests.support.kafka import produce, read_topic
from tests.support.published import DAMAGE, spoil


def spoiled(rig):
    """Corrupt, partial, oversize and newer-format models made current."""
    good, bad = rig.models[1:3]
    scorers = rig.have_scorers(1)
    with ModelStore(rig.kafka) as store:
        store.publish(good)
        wait_until_served(rig, good.version)
        for damage, reason in DAMAGE.items():
            before = _failures(scorers, reason)
            store.write({records.CURRENT: store.next_current(good.version)})
            spoil(store, rig.kafka, bad, damage)
            once_more = [count + 1 for count in before]
            rig.wait(lambda reason=reason, wanted=once_more: _failures(scorers, reason) == wanted)
            assert all(scorer.metric("model_info", version=good.version) for scorer in scorers)
        rig.catch_up()
        with rig.recovery():
            store.publish(bad)
            wait_until_served(rig, bad.version)


def started_after_compaction(rig):
    """Old versions pruned and compacted away, then every scorer replaced."""
    topic = rig.topics.models
    rig.configure(topic, segment_ms=100, min_cleanable_dirty_ratio=0)
    with ModelStore(rig.kafka) as store:
        catalog = store.catalog
    # The trainer has pruned after each promotion.
    assert set(catalog.manifests) == {catalog.serving, catalog.current.earlier[0]}
    pruned = {
        record.key
        for record in read_topic(rig.kafka, topic)
        if record.key.startswith(records.CHUNK.encode()) and record.value is None
    }
    assert pruned

    def is_compacted():
        produce(rig.kafka, topic, [("starts a new segment", b"")])
        return not any(each.value for each in read_topic(rig.kafka, topic) if each.key in pruned)

    rig.wait(is_compacted)
    with rig.recovery():
        for scorer in rig.parts("scorer"):
            assert rig.release(scorer).stop() == 0
        newcomer = rig.start("scorer")
    assert newcomer.log.count("Scoring with model") == 1
    assert f"Scoring with model {catalog.serving}" in newcomer.log
    assert not newcomer.metric("model_load_failures_total")


def wait_until_served(rig, version):
    scorers = rig.parts("scorer")
    rig.wait(lambda: all(scorer.metric("model_info", version=version) for scorer in scorers))


def _failures(scorers, reason):
    return [scorer.metric("model_load_failures_total", reason=reason) for scorer in scorers]
