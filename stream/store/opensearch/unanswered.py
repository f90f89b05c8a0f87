"""Why a node gave no answer: it is down or slow, or its TLS and ours do not fit."""

import socket
import ssl
from contextlib import suppress

from urllib3.exceptions import ConnectTimeoutError, NameResolutionError, ReadTimeoutError

from stream.store.interface import StoreUnavailableError

_PROBE_SECONDS = 1


class WrongSettingsError(StoreUnavailableError):
    """The address or the TLS settings do not fit the server, so waiting is unlikely to help."""


def unanswered(
    cause: object, node: tuple[str, int], tls: ssl.SSLContext | None
) -> StoreUnavailableError:
    """`cause` is urllib3's error."""
    problem = "does not answer. Check that it is running."
    if isinstance(cause, NameResolutionError):
        problem = "has a name that cannot be found. Check the store's address, and that it is up."
    elif isinstance(cause, ReadTimeoutError):
        problem = "is taking too long to answer. If that lasts, check its load and its log."
    elif not isinstance(cause, ConnectTimeoutError) and (mismatch := _mismatch(node, tls)):
        return WrongSettingsError(f"OpenSearch at {node[0]}:{node[1]} {mismatch}")
    return StoreUnavailableError(f"OpenSearch at {node[0]}:{node[1]} {problem}")


def _mismatch(node: tuple[str, int], tls: ssl.SSLContext | None) -> str | None:
    """A refused request often shows only as a closed socket, so this shakes hands anew."""
    if not tls:
        with suppress(OSError):
            ssl.get_server_certificate(node, timeout=_PROBE_SECONDS)
            return "expects TLS. Begin the store's address with https://."
        return None
    try:
        with (
            socket.create_connection(node, _PROBE_SECONDS) as plain,
            tls.wrap_socket(plain, server_hostname=node[0]) as connection,
        ):
            connection.recv(1)  # TLS 1.3 refuses a client's certificate after the handshake.
    except ssl.SSLCertVerificationError as error:
        return (
            f"has a certificate that is not trusted ({error.verify_message.rstrip('.')}). "
            "Set web.store_tls.ca_file to its authority's, and use a host name that it has."
        )
    except OSError as error:
        reason = getattr(error, "reason", None) or ""
        alert = reason.partition("ALERT_")[2]
        if "CERTIFICATE" in alert or alert in ("UNKNOWN_CA", "HANDSHAKE_FAILURE"):
            return (
                "wants a client certificate that it trusts. "
                "Set web.store_tls.cert_file and key_file to one that its authority signed."
            )
        if reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            return "does not use TLS on that port. Turn its TLS on, or use http:// in the address."
    return None
