"""Requests to OpenSearch, whose failures become the store's own errors."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import msgspec
from opensearchpy import OpenSearch, TransportError

from stream.settings.web import WebSettings
from stream.store.interface import StoreUnavailableError


class RefusedError(StoreUnavailableError):
    """OpenSearch answered a request, or one item of it, with an error.

    `kind` is its name for the root cause, such as `index_not_found_exception`.
    """

    def __init__(self, status: int, error: Mapping[str, Any]) -> None:
        cause = (error.get("root_cause") or [error])[0]
        self.status, self.kind = status, cause.get("type", "")
        self.reason: str = cause.get("reason") or ""
        self.error = error
        super().__init__(f"OpenSearch answered {status}: {self.reason}")


class Connection:
    """Any thread may use it. `prefix` begins the name of each of the store's indices."""

    def __init__(self, address: str, web: WebSettings) -> None:
        parts = urlsplit(address)
        self.prefix, self.name = parts.path.strip("/"), address
        self._client = OpenSearch([f"{parts.scheme}://{parts.netloc}"], timeout=60, max_retries=0)

    def request(self, method: str, path: str, body: Any = None, **parameters: Any) -> Any:
        """The decoded answer. A body of bytes is sent as it is, as lines of JSON."""
        kind = "x-ndjson" if isinstance(body, bytes) else "json"
        if body is not None and not isinstance(body, bytes):
            body = msgspec.json.encode(body)
        try:
            _, _, answer = self._client.transport.get_connection().perform_request(
                method, path, parameters, body, headers={"content-type": f"application/{kind}"}
            )
        except TransportError as error:
            if not isinstance(error.status_code, int):
                raise StoreUnavailableError(f"OpenSearch does not answer: {error}") from error
            said = error.info.get("error") if isinstance(error.info, dict) else None
            raise RefusedError(error.status_code, said if isinstance(said, dict) else {}) from error
        return msgspec.json.decode(answer)

    def close(self) -> None:
        self._client.close()
