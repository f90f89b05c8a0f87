"""The one place that turns `[kafka]` settings into clients' options, and the blocking clients.

Call `ensure_topics` before making a client: it explains a failed login.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Any, Self, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, UnknownTopicOrPartitionError

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.kafka.tls import tls_context
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

Headers = Sequence[tuple[str, bytes]]

MAX_REQUEST_BYTES = 16 * 2**20
"""Above any topic's usual limit, so that the broker decides what is too large."""

_DATA_CLIENT: dict[str, Any] = {"allow_auto_create_topics": False, "metrics_enabled": False}

_LONGEST_WAIT_FOR_A_TURN = 10
_UNSENT = (
    "Polarity cannot reach its data service, so this attempt changed nothing. "
    "Try again in a moment, and tell whoever runs Polarity if it lasts."
)
_UNCONFIRMED = (
    "Polarity's data service did not answer in time, so this change may or may not have gone "
    "through. Check in a moment, and tell whoever runs Polarity if it lasts."
)

T = TypeVar("T")


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    """Keyword arguments that every aiokafka client accepts, and but for OAuth, kafka-python's."""
    options = {"bootstrap_servers": settings.bootstrap.split(","), "client_id": "polarity"}
    return options | security_options(settings)


def security_options(settings: KafkaSettings, *, login: bool = True) -> dict[str, Any]:
    """The part of `connection_options` that a single connection takes too."""
    context = tls_context(settings.tls, "kafka.tls")
    transport = "SSL" if context else "PLAINTEXT"
    sasl = settings.sasl
    if not (login and sasl.mechanism):
        return {"security_protocol": transport, "ssl_context": context}
    options = {
        "security_protocol": f"SASL_{transport}",
        "ssl_context": context,
        "sasl_mechanism": sasl.mechanism,
    }
    if not sasl.password:
        # Imported only now, because it changes how aiokafka connects.
        from stream.kafka.faust.login import AsyncLogin

        return options | {"sasl_oauth_token_provider": AsyncLogin(settings)}
    return options | {
        "sasl_plain_username": sasl.username,
        "sasl_plain_password": sasl.password.get_secret_value(),
    }


@contextmanager
def kafka_errors(doing: str) -> Iterator[None]:
    """Turn kafka-python's errors into a `ServiceError` that reads "Cannot <doing>"."""
    try:
        yield
    except KafkaError as error:
        raise refusal(doing, error) from error


def lacks_right(error: BaseException | None) -> bool:
    # For a user who may write to no topic, kafka-python raises a plain error that quotes the name.
    return "AuthorizationFailed" in f"{type(error).__name__} {error}"


def refusal(doing: str, error: BaseException) -> ServiceError:
    """What to tell the user about an error of either client library."""
    name = type(error).__name__
    if lacks_right(error):
        remedy = "Ask the cluster's administrator for that right."
    elif "TooLarge" in name:
        remedy = "Raise the topic's max.message.bytes."
    else:
        remedy = "Check the broker and its log, then try again."
    detail = str(error) if name in str(error) else f"{name} {error}"
    return ServiceError(f"Cannot {doing}: {detail.strip()}. {remedy}")


def check_writable(settings: KafkaSettings, topic: str) -> None:
    """Refuse a topic that `kafka.read_only` protects. Every writer asks before it sends."""
    if any(settings.topic_names()[role] == topic for role in settings.read_only):
        raise InputError(
            f"Cannot write to {topic}: kafka.read_only protects it. To score its posts again, or "
            "a file's, without writing to it, use `polarity replay --rescore`. Anything else needs "
            "settings with a raw topic of your own; see docs/operations.md."
        )


def new_admin(settings: KafkaSettings) -> KafkaAdminClient:
    """An administration client. The caller closes it."""
    return _connect(KafkaAdminClient, settings, {})


class _Consumer(KafkaConsumer):
    def end_offsets(self, *arguments: Any, **options: Any) -> Any:
        # kafka-python raises KeyError for a topic that has been deleted.
        try:
            return super().end_offsets(*arguments, **options)
        except KeyError as gone:
            raise UnknownTopicOrPartitionError(str(gone)) from None


def new_consumer(settings: KafkaSettings, **overrides: Any) -> KafkaConsumer:
    """A consumer in no group, that starts at the beginning and skips aborted transactions."""
    options = {
        "auto_offset_reset": "earliest",
        "enable_auto_commit": False,
        "isolation_level": "read_committed",
    }
    return _connect(_Consumer, settings, _DATA_CLIENT | options | overrides)


class BlockingWriter:
    """Acknowledged writes: `flush`, and the end of a `with` block, raise unless all arrived."""

    # kafka-python buffers without limit, so a fast caller has to be held back here.
    _MAX_UNCONFIRMED_RECORDS = 10_000
    _MAX_UNCONFIRMED_BYTES = 32 * 2**20

    def __init__(self, settings: KafkaSettings, **overrides: Any) -> None:
        options = {
            "enable_idempotence": True,
            "linger_ms": 5,
            "batch_size": 256 * 2**10,
            "max_request_size": MAX_REQUEST_BYTES,
        }
        self._producer = _connect(KafkaProducer, settings, _DATA_CLIENT | options | overrides)
        self._settings = settings
        self._unconfirmed: list[tuple[str, Any]] = []
        self._unconfirmed_bytes = 0

    def send(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        *,
        headers: Headers = (),
        partition: int | None = None,
        timestamp_ms: int | None = None,
    ) -> None:
        """Queue a record. It is safe only once `flush` has returned."""
        check_writable(self._settings, topic)
        try:
            delivery = self._producer.send(
                topic,
                key=key,
                value=value,
                headers=list(headers),
                partition=partition,
                timestamp_ms=timestamp_ms,
            )
        except KafkaError as error:
            raise refusal(f"write to {topic}", error) from error
        self._unconfirmed.append((topic, delivery))
        self._unconfirmed_bytes += len(value or b"")
        if (
            len(self._unconfirmed) >= self._MAX_UNCONFIRMED_RECORDS
            or self._unconfirmed_bytes >= self._MAX_UNCONFIRMED_BYTES
        ):
            self.flush()

    def flush(self) -> None:
        """Wait until the broker has confirmed every record so far."""
        unconfirmed, self._unconfirmed, self._unconfirmed_bytes = self._unconfirmed, [], 0
        with kafka_errors("write to Kafka"):
            self._producer.flush()
        for topic, delivery in unconfirmed:
            if not delivery.succeeded():
                with kafka_errors(f"write to {topic}"):
                    delivery.get()

    def close(self) -> None:
        """Disconnect, without waiting for records that were not flushed."""
        self._producer.close(timeout=1)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self.flush()
        finally:
            self.close()


@contextmanager
def in_turn(lock: threading.Lock) -> Iterator[None]:
    """Hold a lock around an `ImpatientWriter`, without queueing for ever behind a stuck write."""
    if not lock.acquire(timeout=_LONGEST_WAIT_FOR_A_TURN):
        raise ServiceError(_UNSENT)
    try:
        yield
    finally:
        lock.release()


class ImpatientWriter:
    """For changes that somebody is waiting on: an absent broker is reported within seconds.

    Any thread may write. It connects when first needed, and again after a failure. Its errors are
    for the page's users, and say whether the change may have arrived. The client's own words go to
    the log.
    """

    _OPTIONS = {
        "linger_ms": 0,
        "bootstrap_timeout_ms": 5000,
        "max_block_ms": 5000,
        "request_timeout_ms": 5000,
        "delivery_timeout_ms": 10_000,
    }

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._writer: BlockingWriter | None = None
        self._one_at_a_time = threading.Lock()

    def write(self, topic: str, records: Mapping[str, bytes | None], headers: Headers = ()) -> None:
        """Returns once Kafka has confirmed each value under its key."""
        with in_turn(self._one_at_a_time):
            outcome = _UNSENT
            try:
                self._writer = self._writer or BlockingWriter(self._settings, **self._OPTIONS)
                for key, value in records.items():
                    self._writer.send(topic, key.encode(), value, headers=headers)
                    outcome = _UNCONFIRMED
                self._writer.flush()
            except ServiceError as error:
                self.close()
                log.warning("%s", error)
                cause = error.__cause__
                raise ServiceError(_refused(topic, cause) or outcome) from cause

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()


def _refused(topic: str, cause: BaseException | None) -> str | None:
    """What to tell the page's user, if the broker answered and said no."""
    if lacks_right(cause):
        remedy = f"to allow it to write to {topic}"
    elif "TooLarge" in type(cause).__name__:
        remedy = f"to raise max.message.bytes of {topic}"
    else:
        return None
    return f"The data service refused this change. Ask whoever runs Polarity {remedy}."


def _connect(client: Callable[..., T], settings: KafkaSettings, options: dict[str, Any]) -> T:
    # The default back-off grows to 30 s, which would outlast a broker's restart.
    options = connection_options(settings) | {"reconnect_backoff_max_ms": 2000} | options
    if settings.oauth.is_set:
        from stream.kafka.oauth.login import BlockingLogin

        options["sasl_oauth_token_provider"] = login = BlockingLogin(settings)
    try:
        return client(**options)
    except KafkaError as error:
        if settings.oauth.is_set:
            login.tokens.token().result()  # A client that timed out for want of one hides why.
        raise refusal(f"reach Kafka at {settings.bootstrap}", error) from error
