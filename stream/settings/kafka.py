"""The `[kafka]` table: how every client reaches the cluster."""

from stream.settings.section import Section


class KafkaSettings(Section):
    bootstrap: str = "127.0.0.1:9092"
    prefix: str = "polarity"
