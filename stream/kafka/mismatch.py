"""Why a port hung up on us. A broker does that alike when it stops and when security differs.

Each question here is asked without a password, and only a positive answer counts. So a broker
that is on its way up or down is never taken for a mistake in the settings.
"""

import asyncio
import socket
import ssl
from contextlib import suppress

from aiokafka import errors
from aiokafka.conn import create_conn
from aiokafka.protocol.admin import SaslHandShakeRequest

_ANSWER_SECONDS = 2


async def find_mismatch(host: str, port: int, tls: ssl.SSLContext | None) -> str | None:
    """The rest of a sentence that starts "Kafka at HOST:PORT", if TLS is set up differently."""
    if not tls:
        if await asyncio.to_thread(_offers_tls, host, port):
            return "expects TLS. Set kafka.tls.enabled, or kafka.tls.ca_file."
    elif alert := await asyncio.to_thread(_certificate_alert, host, port, tls):
        return (
            f"wants a client certificate that it trusts ({alert}). Set kafka.tls.cert_file and "
            "key_file to one that the cluster's authority signed, and that has not expired."
        )
    elif await sasl_mechanisms(host, port, None) is not None:
        return "does not use TLS on that port. Choose its TLS port, or remove [kafka.tls]."
    return None


async def sasl_mechanisms(host: str, port: int, tls: ssl.SSLContext | None) -> list[str] | None:
    """Those that the port offers, which may be none. None if it does not answer."""
    protocol = "SSL" if tls else "PLAINTEXT"
    with suppress(OSError, errors.KafkaError):
        async with asyncio.timeout(_ANSWER_SECONDS):
            connection = await create_conn(host, port, security_protocol=protocol, ssl_context=tls)
            try:
                return (await connection.send(SaslHandShakeRequest("PLAIN"))).enabled_mechanisms
            finally:
                connection.close()
    return None


def _offers_tls(host: str, port: int) -> bool:
    # Trusting nobody, this ends as soon as the port shows a certificate.
    try:
        _shake_hands(host, port, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)).close()
    except OSError as error:
        return isinstance(error, ssl.SSLCertVerificationError)
    return True


def _certificate_alert(host: str, port: int, tls: ssl.SSLContext) -> str | None:
    try:
        with _shake_hands(host, port, tls) as connection:
            # In TLS 1.3 the verdict on a client comes after the handshake, and aiokafka drops it.
            connection.recv(1)
    except OSError as error:
        alert = (getattr(error, "reason", None) or "").partition("ALERT_")[2]
        if "CERTIFICATE" in alert or alert == "UNKNOWN_CA":
            return alert.lower().replace("_", " ")
    return None


def _shake_hands(host: str, port: int, tls: ssl.SSLContext) -> ssl.SSLSocket:
    with socket.create_connection((host, port), _ANSWER_SECONDS) as plain:
        return tls.wrap_socket(plain, server_hostname=host)
