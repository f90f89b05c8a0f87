"""The state of the page."""

from typing import Any

import msgspec

from ensemble.language.codes import MEASURED
from stream.inputs.language_skips import DAYS_COUNTED, skipped_lately
from stream.services.indexer.history.progress import Progress
from stream.services.web.calls import Call, Route
from stream.services.web.filters import iso_time
from stream.services.web.service import WebService
from stream.watch.themes import read_themes


def status(service: WebService, call: Call) -> dict[str, Any]:
    """Cheap enough to ask every second. `revision` changes whenever the store does."""
    facts = service.lookout.facts()  # First, since it gives up soonest on a store that is away.
    summary, indexing = service.store.summary(), service.indexing()
    problem = indexing.problem or indexing.silence()
    return {
        "person": call.person._asdict(),
        "revision": summary.revision,
        "posts": summary.posts,
        "brands": list(dict.fromkeys([*service.pipeline.brands.names, *summary.brands])),
        "own_brands": sorted(service.brands.now.own),
        "themes": list(read_themes(service.watch).themes),
        "lag": indexing.lag,
        "ready": service.not_ready() is None,
        "problem": problem,
        "warning": None if problem else service.lookout.trouble,
        "history": _history(Progress.of(facts)),
        "languages": {"measured": MEASURED, "skipped": _skipped(service)},
        "losses": [
            {"reason": reason, "topic": role, "count": records, "at": iso_time(at)}
            for reason, role, records, at, _ in service.store.losses()
        ],
    }


def _skipped(service: WebService) -> dict[str, Any]:
    posts, sources, last_at = skipped_lately(service.health.rows)
    last = last_at and iso_time(last_at)
    return {"posts": posts, "days": DAYS_COUNTED, "sources": sources, "last_at": last}


def _history(progress: Progress) -> dict[str, Any]:
    since = progress.up_to_date_since
    return {
        "state": progress.state,
        "changes": msgspec.to_builtins(progress.changes),
        "done": progress.done,
        "total": progress.total,
        "up_to_date_since": None if since is None else iso_time(since),
        "problem": progress.problem,
    }


ROUTES = [Route("GET", "/api/status", "viewer", status)]
