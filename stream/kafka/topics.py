"""The topics: their names, and how a missing one is created."""

import logging
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Self

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType

from stream.errors import ServiceError
from stream.kafka.clients import kafka_errors, new_admin
from stream.kafka.cluster import describe_cluster
from stream.kafka.connection import wait_for_broker
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

_DAY_MS = 86_400_000
_FRAMING_BYTES = 256

DEFAULT_RECORD_LIMIT = 2**20 - _FRAMING_BYTES
"""The bytes of key, value and headers that fit a topic with Kafka's default limit."""

# Kafka deletes and compacts only whole segments, and by default starts a new one weekly.
_DAILY = {"segment.ms": str(_DAY_MS)}
_COMPACTED = _DAILY | {"cleanup.policy": "compact"}
# A withdrawn label, note or secret must leave the disk, however few records follow it.
_ERASING = _COMPACTED | {"max.compaction.lag.ms": str(_DAY_MS // 2)}
# A delete has to outlive every copy of its post in the other topics.
_EXPIRING = _DAILY | {"cleanup.policy": "compact,delete", "retention.ms": str(90 * _DAY_MS)}
_CONFIGS: dict[str, dict[str, str]] = {
    "raw": _DAILY,
    "scored": _DAILY,
    "labeled": _ERASING,
    "deleted": _EXPIRING,
    # Every worker reads this topic whole as it starts, so pruned models should go soon.
    "models": _COMPACTED | {"segment.bytes": str(64 * 2**20), "segment.ms": str(_DAY_MS // 24)},
    # Room for the largest record that `raw` takes by default, with headers added.
    "dead": _DAILY | {"max.message.bytes": str(4 * 2**20), "retention.ms": str(30 * _DAY_MS)},
    "ingested": _EXPIRING,
    "resent": _EXPIRING,
    "losses": {"retention.ms": str(90 * _DAY_MS)},
    "watch": _ERASING,
    "people": _ERASING,
    "actions": _ERASING,
    # Sources report several times a minute, and every page reads this topic whole as it starts.
    "health": _COMPACTED | {"segment.ms": str(_DAY_MS // 24)},
    "alerts": _COMPACTED | {"segment.ms": str(_DAY_MS // 24)},
    "pages": _ERASING | dict.fromkeys(("segment.ms", "delete.retention.ms"), str(_DAY_MS // 24)),
}
# Managed services such as MSK Express keep some settings to themselves. These are the changes
# to try in turn, where None leaves a setting out. Durability is the last to be given up.
_CONCESSIONS: tuple[dict[str, str | None], ...] = (
    {"segment.ms": None, "segment.bytes": None, "max.compaction.lag.ms": str(7 * _DAY_MS)},
    {"min.insync.replicas": None},
)
_REFUSED_SETTING = (
    errors.InvalidConfigurationError,
    errors.InvalidRequestError,
    errors.PolicyViolationError,
)
ROLES = ("raw", "scored", "labeled", "deleted", "models", "dead")
"""The topics that every command creates. Any other is created only when it is needed."""


class TopicRefusedError(ServiceError):
    """This user may not use the topic, or it does not exist and cannot be created."""


@dataclass(frozen=True)
class Topics:
    """The name of each topic."""

    raw: str
    scored: str
    labeled: str
    deleted: str
    models: str
    dead: str
    ingested: str
    resent: str
    losses: str
    watch: str
    people: str
    actions: str
    health: str
    alerts: str
    pages: str

    @classmethod
    def named_by(cls, settings: KafkaSettings) -> Self:
        return cls(**settings.topic_names())


def ensure_topics(
    settings: KafkaSettings,
    needed: Collection[str] = ROLES,
    *,
    wait: bool = False,
    others: bool = True,
) -> Topics:
    """Connect, and create the missing topics. Those that exist are left exactly as they are.

    Only a topic whose role is in `needed` is an error when it cannot be had, so a command works
    for a user who has rights to no others. With `others` off, the rest are not created either.
    `wait` waits for an absent broker without limit.
    """
    wait_for_broker(settings, forever=wait)
    roles = {*needed, *ROLES} if others else needed
    names = {role: name for role, name in settings.topic_names().items() if role in roles}
    with closing(new_admin(settings)) as admin, kafka_errors("look up the topics"):
        found = {
            topic["name"]: errors.for_code(topic["error_code"])
            for topic in admin.describe_topics(list(names.values()))
        }
        problems = {
            name: "this user may not use it. Ask the cluster's administrator for that right"
            for name, error in found.items()
            if error is errors.TopicAuthorizationFailedError
        }
        missing = {
            role: name
            for role, name in names.items()
            if found[name] is errors.UnknownTopicOrPartitionError
        }
        if missing:
            problems |= _create(admin, settings, missing)
        for role in needed:
            if problem := problems.get(names[role]):
                raise TopicRefusedError(f"Cannot use the topic {names[role]}: {problem}.")
        created = [name for name in missing.values() if name not in problems]
        admin.wait_for_topics(created, timeout_ms=60_000)
    return Topics.named_by(settings)


def record_limit(settings: KafkaSettings, topic: str) -> int:
    """The bytes of key, value and headers that one record of the topic may have."""
    with closing(new_admin(settings)) as admin:
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, ["max.message.bytes"])
        try:
            configs = admin.describe_configs([resource], config_filter="all")
            return int(configs["topic"][topic]["max.message.bytes"]["value"]) - _FRAMING_BYTES
        except (errors.KafkaError, KeyError):
            log.debug("Cannot read the size limit of %s, so assuming Kafka's default", topic)
            return DEFAULT_RECORD_LIMIT


def creation_problems(
    admin: KafkaAdminClient, settings: KafkaSettings, missing: dict[str, str]
) -> dict[str, str]:
    """What would go wrong in creating these topics, given by role. This creates none."""
    return _create(admin, settings, missing, validate_only=True)


def _create(
    admin: KafkaAdminClient,
    settings: KafkaSettings,
    missing: dict[str, str],
    validate_only: bool = False,
) -> dict[str, str]:
    """Returns what went wrong, by topic name."""
    problems = {
        name: f"it does not exist, and being read-only it is not created. Check kafka.topics.{role}"
        for role, name in missing.items()
        if role in settings.read_only
    }
    missing = {role: name for role, name in missing.items() if name not in problems}
    if not (settings.create_topics and missing):
        return problems | {
            name: f"it does not exist, and kafka.create_topics is off. {_create_it(role)}"
            for role, name in missing.items()
        }
    brokers = len(describe_cluster(settings).brokers)
    copies = settings.replication_factor or min(3, brokers)
    # With three copies, a write is confirmed only once it would survive the loss of a broker.
    durability = {"min.insync.replicas": "2"} if copies >= 3 else {}

    def attempt(role: str, configs: dict[str, str]) -> tuple[type, str]:
        shape = {
            "num_partitions": settings.partitions if role in ("raw", "scored") else 1,
            "replication_factor": copies,
            "configs": configs,
        }
        answer = admin.create_topics(
            {missing[role]: shape}, validate_only=validate_only, raise_errors=False
        )
        (result,) = answer["topics"]
        error = errors.for_code(result["error_code"])
        return error, (result["error_message"] or error.__name__).rstrip(".")

    for role, name in missing.items():
        wanted = _CONFIGS[role] | durability
        for configs in _fallbacks(wanted):
            error, cause = attempt(role, configs)
            if error not in _REFUSED_SETTING:
                break
        if error is errors.InvalidReplicationFactorError:
            problems[name] = (
                f"{copies} copies need as many brokers, and the cluster has {brokers}. "
                "Lower kafka.replication_factor"
            )
        elif error not in (errors.NoError, errors.TopicAlreadyExistsError):
            problems[name] = (
                f"it does not exist, and Kafka refused to create it ({cause}). {_create_it(role)}"
            )
        elif error is errors.NoError and configs != wanted and not validate_only:
            log.warning(
                "Kafka refused the usual settings of %s, so it was created without our %s. "
                "Deleted posts may stay in it for longer; see docs/operations.md.",
                name,
                ", ".join(key for key in wanted if configs.get(key) != wanted[key]),
            )
    return problems


def _fallbacks(configs: dict[str, str]) -> Iterator[dict[str, str]]:
    """The settings, and then what is left of them after each concession that changes them."""
    yield configs
    for changes in _CONCESSIONS:
        if changes.keys() & configs.keys():
            configs = {key: new for key, old in configs.items() if (new := changes.get(key, old))}
            yield configs


def _create_it(role: str) -> str:
    policy = _CONFIGS[role].get("cleanup.policy")
    shape = f" with one partition and cleanup.policy={policy}" if policy else ""
    return f"Have it created{shape}, or name another in kafka.topics.{role}"
