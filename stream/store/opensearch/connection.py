"""Requests to OpenSearch, whose failures become the store's own errors."""

import base64
import itertools
import logging
import ssl
import time
from collections.abc import Mapping
from typing import Any

import msgspec
from urllib3 import Timeout
from urllib3.exceptions import ConnectTimeoutError, ReadTimeoutError

from ensemble.errors import InputError, MissingExtraError
from stream.kafka.tls import tls_context
from stream.settings.web import WebSettings
from stream.store.interface import OpenMode, StoreUnavailableError
from stream.store.opensearch.address import parse_address
from stream.store.opensearch.refusals import NOT_OPENSEARCH
from stream.store.opensearch.refusals import RefusedError as RefusedError
from stream.store.opensearch.unanswered import WrongSettingsError, unanswered

try:
    from opensearchpy import TransportError, Urllib3HttpConnection
except ImportError:
    raise MissingExtraError("A store on OpenSearch", "opensearch") from None

# It logs a traceback for each failed request, which we report ourselves.
logging.getLogger("opensearch").setLevel(logging.CRITICAL)

_CONNECT_SECONDS, _GREETING_SECONDS, _READER_SECONDS, _WRITER_SECONDS = 3, 10, 30, 120
# urllib3 sends the body within the time for connecting, so a large one needs more.
_SLOWEST_BYTES_PER_SECOND = 100_000
_AVOID_SECONDS = 30
_SOCKETS_PER_NODE = 48  # More than the page has threads.
# A point in time that is opened twice only lapses unused.
_REPEATABLE = ("_search", "_msearch", "_mget", "_count", "_refresh", "point_in_time")
_SEARCHES = ("_search", "_msearch", "_count", "scroll")
# An index that is being made or dropped has no shard to search, for a moment.
_PAUSES_FOR_SHARDS = (0.05, 0.2, 0.5, 1.0)


class Connection:
    """Any thread may use it. `prefix` begins the name of each of the store's indices."""

    def __init__(self, address: str, web: WebSettings, mode: OpenMode = "write") -> None:
        scheme, nodes, self.prefix = parse_address(address)
        self.name = address
        self._seconds = _READER_SECONDS if mode == "read" else _WRITER_SECONDS
        self._tls, login = _tls(scheme, web), _login(web)
        self._nodes = [
            Urllib3HttpConnection(
                host,
                port,
                use_ssl=bool(self._tls),
                ssl_context=self._tls,
                headers=login,
                pool_maxsize=_SOCKETS_PER_NODE,
            )
            for host, port in nodes
        ]
        if self._tls and not self._tls.check_hostname:
            for node in self._nodes:
                node.pool.assert_hostname = False  # Or urllib3 would compare the names itself.
        self._turns = itertools.count()
        self._avoided_until = dict.fromkeys(self._nodes, 0.0)
        self._silent: set[Urllib3HttpConnection] = set()

    def greet(self) -> None:
        """Raises `InputError` for what waiting cannot mend. A cluster that is down passes."""
        try:
            self.version()
        except WrongSettingsError as error:
            raise InputError(str(error)) from None
        except RefusedError as error:
            # A user may lack the right to ask for the version, and need nothing else.
            if error.status == 401 or str(error) == NOT_OPENSEARCH:
                raise InputError(str(error)) from None
        except StoreUnavailableError:
            pass

    def version(self) -> str:
        """That of whichever node answers."""
        match self.request("GET", "/", request_timeout=_GREETING_SECONDS):
            case {"version": {"number": str(number)}, "tagline": str(line)} if "OpenSearch" in line:
                return number
        raise WrongSettingsError(NOT_OPENSEARCH)

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        request_timeout: float | None = None,
        **parameters: Any,
    ) -> Any:
        """The decoded answer. A body of bytes is sent as it is, as lines of JSON.

        A search that some shard did not answer is an error, because its figures would be too low.
        """
        kind = "x-ndjson" if isinstance(body, bytes) else "json"
        if body is not None and not isinstance(body, bytes):
            body = msgspec.json.encode(body)
        connecting = _CONNECT_SECONDS + len(body or b"") / _SLOWEST_BYTES_PER_SECOND
        request = {
            "method": method,
            "url": path,
            "params": {name: _spelt(value) for name, value in parameters.items()},
            "body": body,
            "headers": {"content-type": f"application/{kind}"},
            "timeout": Timeout(connect=connecting, read=request_timeout or self._seconds),
        }
        action = path.partition("?")[0].rpartition("/")[2]
        # Each request moves a scroll on, so a repeat would skip a page.
        may_repeat = (method == "GET" or action in _REPEATABLE) and action != "scroll"
        pauses = list(_PAUSES_FOR_SHARDS if may_repeat else ())
        while True:
            try:
                answer = self._ask_any_node(request, may_repeat)
                failure = _shard_failure(answer) if action in _SEARCHES else None
            except RefusedError as error:
                # With no other shard to answer, OpenSearch refuses the whole search.
                if not error.lacks_shards:
                    raise
                failure = error
            if not failure:
                return answer
            if not pauses:
                raise failure
            time.sleep(pauses.pop(0))

    def absent_nodes(self) -> list[str]:
        """Those that took no connection, and have not answered since, as HOST:PORT."""
        return [f"{node.hostname}:{node.port}" for node in self._nodes if node in self._silent]

    def close(self) -> None:
        for node in self._nodes:
            node.close()

    def _ask_any_node(self, request: Mapping[str, Any], may_repeat: bool) -> Any:
        """The nodes take turns. A write goes to another only if the first cannot have got it."""
        first, now = next(self._turns) % len(self._nodes), time.monotonic()
        in_turn = self._nodes[first:] + self._nodes[:first]
        failures: list[StoreUnavailableError] = []
        for node in sorted(in_turn, key=lambda node: self._avoided_until[node] > now):
            try:
                answer = node.perform_request(**request)[2]
            except TransportError as error:
                status, cause = error.status_code, error.info
            else:
                self._silent.discard(node)
                return _decoded(answer)
            if isinstance(cause, ConnectTimeoutError):
                self._silent.add(node)
            if not isinstance(status, int):
                failures.append(unanswered(cause, (node.hostname, node.port), self._tls))
            elif status in (502, 503, 504):
                # What a node says tells more than another's silence.
                failures.insert(0, _refusal(status, cause))
            else:
                raise _refusal(status, cause)
            self._avoided_until[node] = time.monotonic() + _AVOID_SECONDS
            # What was too slow for one node would only keep the others busy too.
            is_slow = isinstance(cause, ReadTimeoutError)
            if is_slow or not (may_repeat or isinstance(cause, ConnectTimeoutError)):
                break
        raise failures[0]


def _tls(scheme: str, web: WebSettings) -> ssl.SSLContext | None:
    if scheme == "https":
        return tls_context(web.store_tls.model_copy(update={"enabled": True}), "web.store_tls")
    if tls_context(web.store_tls, "web.store_tls"):
        raise InputError("[web.store_tls] is set. Begin the store's address with https://.")
    return None


def _login(web: WebSettings) -> dict[str, str]:
    if bool(web.store_username) != bool(web.store_password):
        raise InputError("OpenSearch's login needs both web.store_username and web.store_password.")
    if not web.store_password:
        return {}
    # The library would encode it as Latin-1, and OpenSearch reads UTF-8.
    login = f"{web.store_username}:{web.store_password.get_secret_value()}"
    return {"authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}


def _spelt(parameter: object) -> object:
    return str(parameter).lower() if isinstance(parameter, bool) else parameter


def _decoded(answer: str) -> Any:
    try:
        return msgspec.json.decode(answer)
    except msgspec.DecodeError:
        raise WrongSettingsError(NOT_OPENSEARCH) from None


def _shard_failure(answer: Mapping[str, Any]) -> RefusedError | None:
    for each in answer.get("responses") or [answer]:
        shards = each.get("_shards", {})
        if shards.get("successful", 0) < shards.get("total", 0):
            missing = {"reason": {"type": "no_shard_available_action_exception"}}
            return RefusedError(503, (shards.get("failures") or [missing])[0]["reason"])
    return None


def _refusal(status: int, answer: object) -> RefusedError:
    match answer:
        case {"error": dict(said)}:
            return RefusedError(status, said)
        case {"error": str(reason)}:
            return RefusedError(status, {"reason": reason})
        case {"_index": _, "_id": _}:
            return RefusedError(status, {"type": "not_found", "reason": "no document"})
    return RefusedError(status, {})
