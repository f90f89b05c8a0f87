"""The state of the page."""

from typing import Any

from stream.services.web.calls import Call, Route
from stream.services.web.filters import iso_time
from stream.services.web.service import WebService


def status(service: WebService, call: Call) -> dict[str, Any]:
    """Cheap enough to ask every second. `revision` changes whenever the store does."""
    summary, indexing = service.store.summary(), service.indexing()
    return {
        "person": call.person._asdict(),
        "revision": summary.revision,
        "posts": summary.posts,
        "brands": list(dict.fromkeys([*service.pipeline.brands.names, *summary.brands])),
        "lag": indexing.lag,
        "ready": service.not_ready() is None,
        "problem": indexing.problem,
        "losses": [
            {"reason": reason, "topic": role, "count": records, "at": iso_time(at)}
            for reason, role, records, at, _ in service.store.losses()
        ],
    }


ROUTES = [Route("GET", "/api/status", "viewer", status)]
