"""Whether a deployment has data. What its parts write by themselves as they start is none."""

from collections.abc import Iterator
from contextlib import closing, suppress

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.kafka.clients import new_admin, new_consumer
from stream.kafka.cluster import identify_topics
from stream.kafka.connection import wait_for_broker
from stream.kafka.ranges import read_all, spans_of
from stream.models import records
from stream.settings import Settings
from stream.store import RESTORING, dump, is_shared, open_store
from stream.store.interface import PostStore, StoreUnavailableError, StoreUnpreparedError
from stream.tools.backup.reading import is_forbidden

_POSTS = {"raw": "posts", "scored": "posts", "deleted": "deletes"}
_TABLES = {
    "labeled": "labels",
    "models": "models",
    "watch": "rules",
    "people": "people or keys",
    "actions": "notes or assignments",
    "alerts": "incidents",
}
_MADE_BY_STARTING = {
    "models": (records.STATUS, records.RESTORING),
    "people": ("session/", "event/"),
    "alerts": ("status", "arrivals", "brands"),
}
_BOOKKEEPING = (dump.SavedFact, dump.SavedOffset, dump.SavedLoss, dump.SavedName)
_ELSEWHERE = "Restore into a new folder with --data, or with a new --prefix and --store."


class HasDataError(InputError):
    """Only an empty deployment can be restored into."""

    def __init__(self, where: str, what: str, remedy: str = _ELSEWHERE) -> None:
        super().__init__(
            f"This deployment is not empty: {where} has {what}. Nothing was changed. {remedy}"
        )


def facts_of_empty_store(settings: Settings, remedy: str = _ELSEWHERE) -> dict[str, str]:
    """Raises `HasDataError`. It only reads, so it may be asked of a desk that is running."""
    # A missing file is unavailable. So is a server that is down, but that may hold data.
    absent = StoreUnpreparedError if is_shared(settings) else StoreUnavailableError
    with open_store(settings, "read", to_restore=True) as store, suppress(absent):
        check_has_no_records(store, remedy)
        return store.facts()
    return {}


def check_has_no_records(store: PostStore, remedy: str = _ELSEWHERE) -> None:
    """What a restore that was cut off has left is none, since loading clears it away."""
    if RESTORING in store.facts():
        return
    with closing(store.dump()) as dumped:
        if not all(isinstance(each, _BOOKKEEPING) for each in dump.unframed(dumped)):
            raise HasDataError(f"the store {store.name}", "posts or labels", remedy)


def check_topics_are_empty(settings: Settings) -> None:
    kafka = settings.kafka
    wait_for_broker(kafka)
    with closing(new_consumer(kafka, fetch_max_wait_ms=50)) as consumer:
        for role, topic in _existing_topics(settings):
            if role in _POSTS and any(spans_of(consumer, topic).values()):
                raise HasDataError(f"the topic {topic}", _POSTS[role])
            if role in _TABLES:
                standing = {each.key: each.value is not None for each in read_all(consumer, topic)}
                own = tuple(key.encode() for key in _MADE_BY_STARTING.get(role, ()))
                if any(
                    is_set and not (key or b"").startswith(own) for key, is_set in standing.items()
                ):
                    raise HasDataError(f"the topic {topic}", _TABLES[role])


def _existing_topics(settings: Settings) -> Iterator[tuple[str, str]]:
    """One that this user may not use is refused later, if the backup has anything for it."""
    with closing(new_admin(settings.kafka)) as admin:
        for role, topic in settings.kafka.topic_names().items():
            if role in _POSTS | _TABLES and role not in settings.kafka.read_only:
                try:
                    if identify_topics(admin, [topic]):
                        yield role, topic
                except ServiceError as error:
                    if not is_forbidden(error):
                        raise
