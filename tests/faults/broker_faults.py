"""What can happen to Kafka."""

import os
import signal
from contextlib import contextmanager

from stream.kafka.local.broker import LocalBroker
from stream.kafka.topics import ROLES, ensure_topics
from tests.support.kafka import http_get

_USUAL_RECORD_BYTES = 1_048_588


def absent_at_start(rig):
    """The broker absent at the start."""
    scorer = rig.start("scorer")
    rig.wait(lambda: "Waiting for Kafka" in scorer.log)
    rig.cluster.start()
    with rig.recovery():
        ensure_topics(rig.kafka)
        rig.start_load()


def restarted(rig):
    """The broker stopped and started."""
    with outage(rig, LocalBroker.stop):
        pass


def killed(rig):
    """`kill -9` of the broker, away until scorers report it."""
    with outage(rig, LocalBroker.kill):
        _wait_until_noticed(rig)


def frozen(rig):
    """The broker frozen until scorers report it."""
    [node] = rig.cluster.nodes
    rig.burst()
    os.kill(node.pid, signal.SIGSTOP)
    try:
        _wait_until_noticed(rig)
    finally:
        os.kill(node.pid, signal.SIGCONT)
    with rig.recovery():
        pass


def refuses_writes(rig):
    """Writes to `scored` refused for good; scorers exit, and one is started after the fix."""
    scorers = [rig.release(scorer) for scorer in rig.have_scorers(1)]
    rig.configure(rig.topics.scored, max_message_bytes=80)
    for scorer in scorers:
        assert scorer.wait() == 1
        assert f"error: Cannot write to {rig.topics.scored}" in scorer.log
    rig.configure(rig.topics.scored, max_message_bytes=_USUAL_RECORD_BYTES)
    with rig.recovery():
        rig.start("scorer")


def coordinator_killed(rig):
    """`kill -9` of one of three brokers: the scorers' group coordinator."""
    kill_a_leader(rig, "__consumer_offsets")


def too_few_replicas(rig):
    """Writes to `scored` refused for a while, for want of replicas."""
    scorers = rig.have_scorers(1)
    rig.configure(rig.topics.scored, min_insync_replicas=3)
    stalled = 5 * rig.rate
    rig.wait(lambda: sum(scorer.metric("consumer_lag_records") for scorer in scorers) > stalled)
    with rig.recovery():
        rig.configure(rig.topics.scored, min_insync_replicas=2)


def returns(rig):
    """That broker comes back."""
    with rig.recovery():
        rig.cluster.start()
        rig.wait(lambda: _is_in_sync(rig))


def kill_a_leader(rig, topic):
    rig.wait(lambda: _is_in_sync(rig))
    leader = rig.chance.choice(_partitions(rig, topic))["leader_id"]
    rig.burst()
    with rig.recovery():
        rig.cluster.kill(leader)


@contextmanager
def outage(rig, end):
    """The one broker is away during the block. Recovery is timed from when it is back."""
    [node] = rig.cluster.nodes
    rig.burst()
    end(node)
    yield
    node.start()
    with rig.recovery():
        pass


def _wait_until_noticed(rig):
    scorers = rig.parts("scorer")
    rig.wait(lambda: not any(scorer.is_ready() for scorer in scorers))
    # Restarting them would not bring the broker back.
    assert {http_get(scorer.port, "/healthz")[0] for scorer in scorers} == {200}


def _is_in_sync(rig):
    topics = [getattr(rig.topics, role) for role in ROLES]
    partitions = _partitions(rig, *topics, "__consumer_offsets")
    return all(len(partition["isr_nodes"]) == 3 for partition in partitions)


def _partitions(rig, *topics):
    described = rig.ask(lambda admin: admin.describe_topics(list(topics)))
    return [partition for topic in described for partition in topic["partitions"]]
