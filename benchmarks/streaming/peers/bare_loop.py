"""The floor: librdkafka copying each record to the output topic, without looking inside it."""

import sys

from confluent_kafka import Consumer, Producer

bootstrap, group, raw, scored = sys.argv[1:]
consumer = Consumer(
    {
        "bootstrap.servers": bootstrap,
        "group.id": group,
        "auto.offset.reset": "earliest",
        # By default a full prefetch queue stops fetching for a second, and the loop runs dry.
        "fetch.queue.backoff.ms": 10,
    }
)
producer = Producer({"bootstrap.servers": bootstrap, "enable.idempotence": True})
consumer.subscribe([raw])
while True:
    for message in consumer.consume(1000, timeout=0.1):
        producer.produce(scored, message.value(), message.key())
    producer.poll(0)
    while len(producer) > 50_000:
        producer.poll(0.001)
