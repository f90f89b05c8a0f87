"""What can happen to the trainer. Each time, a round of labels must bring one promotion."""

import signal

import psutil

from stream.kafka.local.broker import LocalBroker
from stream.models import records
from stream.models.store import ModelStore
from stream.services.trainer import fit_process
from tests.faults.broker_faults import kill_a_leader, outage
from tests.faults.model_faults import wait_until_served
from tests.support.kafka import produce, read_topic
from tests.support.processes import has_ended, with_argument
from tests.support.published import sample_labels

_ROUND = 400
# The weak model was fitted on the sample's first posts.
_FIRST_UNSEEN = 100


def broker_away(rig):
    """`kill -9` of the broker during a fit, away until the fit has ended."""
    trainer = _the_trainer(rig)
    with _Round(rig) as labels:
        fit = _fit_of(rig, trainer)
        with outage(rig, LocalBroker.kill):
            rig.wait(lambda: has_ended(fit))
        with rig.recovery():
            labels.wait_for_promotion()
    rig.wait(lambda: trainer.metric("retrainings_total", outcome="promoted"))


def models_leader_killed(rig):
    """`kill -9` of one of three brokers during a fit: the leader of `models`."""
    trainer = _the_trainer(rig)
    with _Round(rig) as labels:
        _fit_of(rig, trainer)
        with rig.recovery():
            kill_a_leader(rig, rig.topics.models)
            labels.wait_for_promotion()


def out_of_memory(rig):
    """A fit killed as the kernel does when memory runs out."""
    trainer = _the_trainer(rig)
    with _Round(rig) as labels, rig.recovery():
        _fit_of(rig, trainer).kill()
        labels.wait_for_promotion()
    assert trainer.metric("retrainings_total", outcome="out_of_memory") == 1


def killed_fitting(rig):
    """`kill -9` of the trainer during a fit, and a new one started."""
    trainer = _the_trainer(rig)
    with _Round(rig) as labels:
        fit = _fit_of(rig, trainer)
        with rig.recovery():
            rig.release(trainer).process.kill()
            _start(rig)
            labels.wait_for_promotion()
    assert has_ended(fit)


def killed_after_a_chunk(rig):
    """`kill -9` of the trainer after a model's first chunk; a standby takes over."""
    _killed_publishing(rig, records.CHUNK)


def killed_after_the_manifest(rig):
    """`kill -9` of the trainer after a model's manifest; a standby takes over."""
    _killed_publishing(rig, records.MANIFEST)


def split_brain(rig):
    """Two trainers; the active one frozen during a fit, and thawed once the other has published."""
    first = _the_trainer(rig)
    second = _start(rig)
    rig.wait(lambda: second.is_ready() and first.metric("trainer_active"))
    with _Round(rig) as labels:
        _fit_of(rig, first)
        assert not second.metric("labels_received_total")
        with rig.recovery():
            first.process.send_signal(signal.SIGSTOP)
            labels.wait_for_promotion()
        # It wakes with a winner in hand, believing that it is still in charge.
        first.process.send_signal(signal.SIGCONT)
        rig.wait(lambda: first.metric("retrainings_total", outcome="superseded"))
        rig.wait(lambda: first.metric("trainer_active") + second.metric("trainer_active") == 1)
    assert rig.release(second).stop() == 0


def _killed_publishing(rig, last_key):
    for trainer in rig.parts("trainer"):
        assert rig.release(trainer).stop() == 0
    doomed = _start(rig, module="tests.faults.dying_trainer", env={"DIE_AFTER": last_key})
    rig.wait(lambda: "This trainer is active" in doomed.log)
    _start(rig)
    rig.release(doomed)
    with _Round(rig) as labels:
        assert doomed.wait(240) == -signal.SIGKILL, doomed.log
        assert _catalog(rig).serving == rig.models[0].version
        with rig.recovery():
            labels.wait_for_promotion()


class _Round:
    """Puts a weak model in use, and sends enough labels to beat it."""

    def __init__(self, rig):
        self._rig = rig

    def __enter__(self):
        rig = self._rig
        with ModelStore(rig.kafka) as store:
            store.publish(rig.models[0])
            self._earlier = len(store.catalog.decisions)
        wait_until_served(rig, rig.models[0].version)
        self._failures = self._load_failures()
        sent = len(read_topic(rig.kafka, rig.topics.labeled))
        self._end = sent + _ROUND
        labels = sample_labels(_FIRST_UNSEEN + self._end, _FIRST_UNSEEN + sent)
        produce(rig.kafka, rig.topics.labeled, labels)
        return self

    def wait_for_promotion(self):
        with ModelStore(self._rig.kafka) as store:
            decisions = self._rig.wait(lambda: store.catch_up().decisions[self._earlier :])
        assert decisions[0].promoted, decisions[0].reason
        wait_until_served(self._rig, decisions[0].challenger)

    def __exit__(self, kind, *failure):
        if kind is None:
            catalog = _catalog(self._rig)
            [decision] = catalog.decisions[self._earlier :]
            assert catalog.serving == decision.challenger
            assert catalog.attempt.offsets == {0: self._end}, "a label was left out"
            assert self._load_failures() == self._failures, "scorers saw half a model"

    def _load_failures(self):
        return [scorer.metric("model_load_failures_total") for scorer in self._rig.parts("scorer")]


def _start(rig, env=None, **options):
    limits = {"POLARITY_TRAINER__WINDOW": str(_ROUND), "POLARITY_TRAINER__KEEP_VERSIONS": "1"}
    timing = ["--every", 0.5, "--min-labels", _ROUND]
    return rig.start("trainer", *timing, env=limits | (env or {}), **options)


def _the_trainer(rig):
    [trainer] = rig.parts("trainer") or [_start(rig)]
    return trainer


def _catalog(rig):
    with ModelStore(rig.kafka) as store:
        return store.catalog


def _fit_of(rig, trainer):
    children = psutil.Process(trainer.process.pid).children
    return rig.wait(lambda: with_argument(fit_process.__name__, children()))[0]
