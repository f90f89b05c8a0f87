import random

import psutil

from stream.models import STARTER
from stream.services.trainer import fit_process
from tests.support.kafka import flags, free_port, produce, read_topic, scrape, wait_until
from tests.support.processes import has_ended, with_argument
from tests.support.published import sample_labels


def start_trainer(spawn, kafka_settings):
    port = free_port()
    timing = ["--every", 0.5, "--min-labels", 600]
    trainer = spawn("trainer", *flags(kafka_settings), *timing, "--metrics-port", port)
    trainer.wait_until_ready(port)
    return trainer, port


def test_a_challenger_on_shuffled_labels_is_refused_once_by_one_of_two_trainers(
    spawn, kafka_settings, topics, model_store
):
    labels = sample_labels(600)
    shuffled = random.Random(0).sample([label["label"] for label in labels], len(labels))
    labels = [label | {"label": name} for label, name in zip(labels, shuffled, strict=True)]
    first, first_port = start_trainer(spawn, kafka_settings)
    second, second_port = start_trainer(spawn, kafka_settings)
    produce(kafka_settings, topics.labeled, [{"id": "bad", "text": "hm", "label": "meh"}, *labels])

    first.wait_until(
        lambda: scrape(first_port).total("polarity_retrainings_total", outcome="refused")
    )
    [decision] = model_store.catch_up().decisions
    assert not decision.promoted
    assert (model_store.catalog.serving, model_store.catalog.manifests) == (STARTER, {})
    assert scrape(first_port).total("polarity_trainer_active") == 1
    standby = scrape(second_port)
    assert standby.total("polarity_trainer_active") == 0
    assert standby.total("polarity_labels_received_total") == 0

    # The other takes over, and repeats neither the fit nor the dead letter.
    assert first.stop() == 0
    second.wait_until(lambda: scrape(second_port).total("polarity_trainer_labels") == 600)
    assert scrape(second_port).total("polarity_trainer_new_labels") == 0
    assert [record.key for record in read_topic(kafka_settings, topics.dead)] == [b"bad"]

    # Killed in the middle of a fit, it leaves no child behind.
    produce(kafka_settings, topics.labeled, sample_labels(3000, 600))
    children = psutil.Process(second.process.pid).children
    [fit] = second.wait_until(lambda: with_argument(fit_process.__name__, children()))
    second.wait_until(lambda: len(children()) == 2)  # The fit and its watchdog.
    fit.suspend()  # Now it cannot end by itself.
    second.process.kill()
    wait_until(lambda: has_ended(fit))
    assert model_store.catch_up().decisions == [decision]
    assert "Traceback" not in first.log + second.log
