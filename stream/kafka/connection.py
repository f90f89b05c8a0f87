"""The one place that turns `[kafka]` settings into a connection, and says why one fails."""

import asyncio
import logging
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from aiokafka import errors
from aiokafka.conn import create_conn
from aiokafka.protocol.metadata import MetadataRequest

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.settings.kafka import KafkaSettings, TlsSettings

log = logging.getLogger(__name__)

_PROBE_SECONDS = 5
_RETRY_SECONDS = 0.5
_REMINDER_SECONDS = 30


class BrokerAbsentError(ServiceError):
    """No broker answers. Unlike a refused password, that may pass."""


def connection_options(settings: KafkaSettings) -> dict[str, Any]:
    """Keyword arguments that every kafka-python and aiokafka client accepts."""
    return {
        "bootstrap_servers": settings.bootstrap.split(","),
        "client_id": "polarity",
        **_security_options(settings),
    }


def wait_for_broker(settings: KafkaSettings, *, forever: bool = False) -> None:
    """Return once a broker has let us in, trying for `kafka.timeout` seconds or for ever.

    The clients retry a refused password or certificate until they time out, and then hide the
    cause. This makes a connection of its own, so as to fail at once and name it.
    """
    started = time.monotonic()
    next_reminder = started
    # On a thread, because the caller's may be running an event loop.
    with ThreadPoolExecutor(1) as thread:
        while True:
            try:
                return thread.submit(lambda: asyncio.run(_probe(settings))).result()
            except BrokerAbsentError as error:
                now = time.monotonic()
                if not forever and now - started >= settings.timeout:
                    raise
                if forever and now >= next_reminder:
                    log.warning("Waiting for Kafka. %s", error)
                    next_reminder = now + _REMINDER_SECONDS
            time.sleep(_RETRY_SECONDS)


async def _probe(settings: KafkaSettings) -> None:
    options = _security_options(settings)
    failure: Exception | None = None
    for address in settings.bootstrap.split(","):
        host, _, port = address.rpartition(":")
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                connection = await create_conn(host.strip("[]"), int(port), **options)
                try:
                    await connection.send(MetadataRequest([]))
                finally:
                    connection.close()
            return
        except (errors.SaslAuthenticationFailed, errors.AuthenticationFailedError):
            raise ServiceError(
                f"Kafka at {address} refused the password of user {settings.sasl.username!r}. "
                "Check kafka.sasl.username and kafka.sasl.password."
            ) from None
        except (errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError):
            raise ServiceError(
                f"Kafka at {address} does not offer SASL {settings.sasl.mechanism}. "
                "Check kafka.sasl.mechanism, and that this is the port for SASL."
            ) from None
        except ssl.SSLCertVerificationError as error:
            raise ServiceError(
                f"The certificate of Kafka at {address} is not trusted: {error.verify_message}. "
                "Check kafka.tls.ca_file and the host's name."
            ) from None
        except (OSError, errors.KafkaError) as error:
            failure = error
    if isinstance(failure, ConnectionResetError | ssl.SSLError | errors.KafkaError):
        raise BrokerAbsentError(
            f"{settings.bootstrap} took the connection and closed it. If the broker is up, check "
            "that [kafka.tls] and [kafka.sasl] match that port, and any client certificate."
        )
    raise BrokerAbsentError(
        f"No Kafka broker answers at {settings.bootstrap}. "
        "Check --bootstrap, or start one with: polarity kafka"
    )


def _security_options(settings: KafkaSettings) -> dict[str, Any]:
    context = _tls_context(settings.tls)
    transport = "SSL" if context else "PLAINTEXT"
    sasl = settings.sasl
    if not sasl.password:
        return {"security_protocol": transport, "ssl_context": context}
    return {
        "security_protocol": f"SASL_{transport}",
        "ssl_context": context,
        "sasl_mechanism": sasl.mechanism,
        "sasl_plain_username": sasl.username,
        "sasl_plain_password": sasl.password.get_secret_value(),
    }


def _tls_context(tls: TlsSettings) -> ssl.SSLContext | None:
    if not (tls.enabled or tls.ca_file or tls.cert_file):
        return None
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
    except OSError as error:
        raise InputError(
            f"Cannot use {tls.ca_file}: {error.strerror}. kafka.tls.ca_file must name a PEM file."
        ) from None
    context.check_hostname = tls.check_hostname
    if tls.cert_file:
        # Given no password at all, OpenSSL would stop to ask for one on the terminal.
        password = tls.key_password.get_secret_value() if tls.key_password else ""
        try:
            context.load_cert_chain(tls.cert_file, tls.key_file, password)
        except OSError as error:
            raise InputError(
                f"Cannot use the client certificate {tls.cert_file}: {error.strerror}. "
                "Check kafka.tls.cert_file, key_file (both PEM) and key_password."
            ) from None
    return context
