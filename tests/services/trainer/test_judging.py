"""Live accuracy, and what the gate still lacks."""

import pytest

import ensemble
from ensemble.adaptation import challenge
from ensemble.errors import NotEnoughLabelsError
from stream.pipeline import Pipeline
from stream.services.trainer.judging import LiveJudge
from stream.watch.brands import Brands
from tests.support.labels import MemoryTopics, Reader, label
from tests.support.published import sample_labels


class Desk:
    def __init__(self, vectors, **settings):
        self.topics = MemoryTopics()
        self.reader = Reader(self.topics, **settings)
        self.judge = LiveJudge(self.reader.settings, Pipeline(Brands()), vectors)

    def add(self, labels, **fields):
        self.topics.write(label(e["id"], e["label"], e["text"], **fields) for e in labels)

    def accuracy_of(self, model, learnt=None):
        self.judge.update(model, learnt, self.reader.intake, self.reader.catch_up())
        return self.judge.accuracy


def share_right(model, labels):
    return ensemble.evaluate(
        model, [each["text"] for each in labels], [each["label"] for each in labels]
    ).accuracy


def test_it_belongs_to_the_serving_model_and_to_labels_that_stand_and_were_not_learnt(
    vectors, small_models
):
    desk, labels = Desk(vectors), sample_labels(460, 400)
    old, new = small_models[0], ensemble.load()
    desk.add(labels[:30])
    assert desk.accuracy_of(old).ensemble == pytest.approx(share_right(old, labels[:30]))
    snapshot = desk.reader.snapshot()
    learnt = snapshot.learnt(snapshot.window)

    desk.add(labels[30:])
    assert len(desk.accuracy_of(old)) == 60
    desk.topics.write((each["id"], None) for each in labels[57:])
    assert len(desk.accuracy_of(old)) == 57

    successor = desk.accuracy_of(new, learnt)
    assert (successor.version, len(successor)) == (new.version, 27)
    assert successor.ensemble == pytest.approx(share_right(new, labels[30:57]))
    assert successor.ensemble != pytest.approx(share_right(old, labels[30:57]))
    # A rollback.
    assert desk.accuracy_of(old).ensemble == pytest.approx(share_right(old, labels[:57]))


def test_it_knows_how_many_random_picks_the_gate_lacks(vectors, small_models):
    desk, labels, model = Desk(vectors, live_window=5), sample_labels(600, 400), small_models[0]
    desk.add(labels[:40], source="model-written-x")
    desk.add(labels[40:], origin="targeted")
    desk.add([labels[0] | {"id": "a copy"}])
    desk.add([labels[50] | {"id": "a guess"}], guessed=True)
    assert desk.accuracy_of(model).random_needed == 5
    assert desk.reader.snapshot().window.invented == 40
    held = desk.reader.labels()
    texts, names = [each.text for each in held], [each.label for each in held]
    with pytest.raises(NotEnoughLabelsError, match="Only 40 different"):
        challenge(model, texts, names, [each.origin == "sample" for each in held])

    desk.add(labels[40:45])
    assert desk.accuracy_of(model).random_needed == 0


def test_it_names_the_classes_that_are_too_scarce_to_fit():
    topics = MemoryTopics()
    topics.write(label(str(n), "negative" if n else "neutral") for n in range(9))
    assert Reader(topics).catch_up().scarce_classes == ("neutral", "positive")
