"""A running trainer, and what can happen to its labels."""

import signal
from contextlib import closing

import ensemble
from stream.kafka.clients import new_admin
from stream.kafka.topics import ensure_topics
from stream.models import listing
from stream.tools.doctor.models import check_model
from stream.tools.doctor.survey import Survey
from tests.support.kafka import delete_topic, flags, free_port, http_get, produce, scrape
from tests.support.published import sample_labels
from tests.support.retraining import flipped


def distinct(name, count):
    return [{"id": f"{name}{n}", "text": f"{name} {n}", "label": "neutral"} for n in range(count)]


def nulls(labels):
    return [(each["id"], None) for each in labels]


class Trainer:
    def __init__(self, spawn, kafka_settings, *options):
        self.port = free_port()
        self.command = spawn(
            "trainer", *flags(kafka_settings), "--metrics-port", self.port, *options
        )

    def metric(self, name, **labels):
        return scrape(self.port).total(f"polarity_{name}", **labels)

    def until(self, name, value, **labels):
        self.command.wait_until(lambda: self.metric(name, **labels) == value)


def test_the_window_survives_a_flood_of_copies_and_follows_a_remade_topic(
    spawn, kafka_settings, topics, model_store, monkeypatch
):
    def remake(labels):
        ensure_topics(kafka_settings)
        produce(kafka_settings, topics.labeled, labels)

    def delete():
        delete_topic(kafka_settings, topics.labeled)

    def until_reported(labels):
        trainer.until("trainer_labels", labels)
        trainer.command.wait_until(lambda: model_store.catch_up().status.labels == labels)

    monkeypatch.setenv("POLARITY_TRAINER__WINDOW", "2000")
    options = ["--every", 86400]
    trainer = Trainer(spawn, kafka_settings, *options)
    produce(kafka_settings, topics.labeled, distinct("first", 1000))
    until_reported(1000)

    # The new topic grows past the old one's end before the trainer can look.
    trainer.command.process.send_signal(signal.SIGSTOP)
    delete()
    remake(distinct("second", 1100))
    trainer.command.process.send_signal(signal.SIGCONT)
    trainer.until("losses_total", 1000, reason="topic_remade")
    trainer.until("trainer_labels", 1100)
    # The old labels with the last hundred of the new would be 1,100 too. Tell them apart.
    produce(kafka_settings, topics.labeled, nulls(distinct("second", 600)))
    trainer.until("trainer_labels", 500)

    delete()
    trainer.command.wait_until(lambda: "does not exist" in http_get(trainer.port, "/readyz")[1])
    remake(distinct("third", 1000))
    trainer.until("trainer_labels", 1000)
    trainer.command.wait_until_ready(trainer.port)

    copies = [each | {"text": "buy now"} for each in distinct("copy", 3000)]
    produce(kafka_settings, topics.labeled, copies)
    trainer.until("trainer_labels_left_out", 2950, reason="copy")
    trainer.until("trainer_labels", 1050)
    produce(kafka_settings, topics.labeled, nulls(copies))
    trainer.until("labels_withdrawn_total", 600 + 3000)
    until_reported(1000)
    assert trainer.command.stop() == 0

    delete()
    remake(distinct("fourth", 10))
    trainer = Trainer(spawn, kafka_settings, *options)
    trainer.until("trainer_labels", 10)
    assert trainer.metric("losses_total", reason="topic_remade") == 1000


def test_flipped_labels_are_held_back_and_undone_when_withdrawn(
    spawn, polarity, kafka_settings, topics, model_store, small_models
):
    def accuracy():
        unseen = sample_labels(1200, 1000)
        model = model_store.load(model_store.catch_up().serving)
        texts, labels = ([each[field] for each in unseen] for field in ("text", "label"))
        return ensemble.evaluate(model, texts, labels).accuracy

    where, base = flags(kafka_settings), small_models[0]
    good, bad = sample_labels(300, 100), flipped(sample_labels(900, 300))
    model_store.publish(base)
    produce(kafka_settings, topics.labeled, good + bad)
    trainer = Trainer(spawn, kafka_settings, "--every", 0.1, "--min-labels", 150)

    trainer.until("trainer_held_back", 1)
    assert model_store.catch_up().serving == base.version
    told = [trainer.command.log, polarity("models", "list", *where).stdout]
    with closing(new_admin(kafka_settings)) as admin:
        told.append(str(list(check_model(Survey(kafka_settings, admin)))))
    assert all("look swapped" in text and "polarity models accept" in text for text in told)
    newest = listing.overview(model_store.catch_up())["versions"][0]
    assert newest["roles"] == ["held back"]

    bad_version = polarity("models", "accept", *where).stdout.strip()
    trainer.until("trainer_held_back", 0)
    assert accuracy() < 0.5

    model_store.rollback()
    produce(kafka_settings, topics.labeled, nulls(bad))
    trainer.until("trainer_model_outdated", 1)
    # However soon the hold ends, the model that learnt them does not come back.
    model_store.catch_up()
    model_store.release()
    assert bad_version not in model_store.catalog.lineage
    trainer.command.wait_until(lambda: trainer.metric("retrainings_total", outcome="promoted"))
    assert accuracy() > 0.85
    assert "Traceback" not in trainer.command.log
