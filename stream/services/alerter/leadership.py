"""Choosing the one alerter that works: whichever Kafka gives the `alerts` topic's partition."""

import logging

from kafka import TopicPartition

from stream.kafka.group import GroupMember
from stream.settings.kafka import KafkaSettings
from stream.watch.incidents import IncidentTopic

log = logging.getLogger(__name__)


class Leadership:
    """Any thread may ask `is_held`."""

    def __init__(self, settings: KafkaSettings, topic: IncidentTopic) -> None:
        self._member, self._topic = GroupMember(settings, "alerter"), topic
        self._partition = TopicPartition(settings.topic_names()["alerts"], 0)
        self._has_warned = False

    @property
    def refusal(self) -> str | None:
        return self._member.refusal

    def seek(self) -> None:
        """Call it often, from one thread. It joins the group once the topic can be had."""
        if self._topic.loaded.is_set() and not self._topic.refusal:
            self._member.join([self._partition.topic])
        if self.refusal and not self._has_warned:
            log.warning("Going on without alerts. %s", self.refusal)
        self._has_warned = bool(self.refusal)

    def is_held(self) -> bool:
        return self._partition in (self._member.held() or ())

    def close(self) -> None:
        self._member.close()
