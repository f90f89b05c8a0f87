"""The consumer groups: how far the scorers have got, and whether any service is running."""

from collections.abc import Mapping

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.structs import OffsetAndMetadata

from stream.kafka.cluster import TopicIdentity
from stream.kafka.group import ask_coordinator, count_members
from stream.settings.kafka import KafkaSettings

_SERVICES = ("scorer", "trainer", "alerter", "indexer")


class Groups:
    """Any method may raise `ServiceError`."""

    def __init__(self, admin: KafkaAdminClient, settings: KafkaSettings) -> None:
        self._admin, self._prefix = admin, settings.prefix
        self._scorers = f"{settings.prefix}.scorer"

    def scored_up_to(self, topic: TopicIdentity) -> dict[int, int]:
        """By partition. A commit that was made to an earlier topic of that name is left out."""
        group = self._scorers
        commits = ask_coordinator(
            f"look up the group {group}", lambda: self._admin.list_group_offsets(group)
        )
        return {
            at.partition: commit.offset
            for at, commit in commits[group].items()
            if at in topic.partitions and commit.offset >= 0
            if commit.metadata in (None, "", topic.id)
        }

    def start_scorers_at(self, offsets: Mapping[TopicPartition, int]) -> None:
        def commit() -> None:
            commits = {at: OffsetAndMetadata(offset, "", -1) for at, offset in offsets.items()}
            for error in self._admin.alter_group_offsets(self._scorers, commits).values():
                if error is not errors.NoError:
                    raise error(self._scorers)

        ask_coordinator(f"set the offsets of the group {self._scorers}", commit)

    def running(self) -> list[str]:
        """The services that have a member in their group."""
        return [name for name in _SERVICES if count_members(self._admin, f"{self._prefix}.{name}")]
