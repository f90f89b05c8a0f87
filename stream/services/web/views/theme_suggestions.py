"""Reading a suggested theme's posts, and keeping it. Both take the filter that suggested it."""

from typing import Any

import msgspec
import numpy as np
from aiohttp import web

from stream.insight.themes.suggestions import Suggested, Suggestion
from stream.services.web.calls import Call, Route
from stream.services.web.filters import read_filter, whole_number
from stream.services.web.service import WebService
from stream.services.web.views.posts import present
from stream.services.web.views.theme_rules import editing, present_rule
from stream.watch.brand_edits import NEW
from stream.watch.themes import ThemeRule

_PAGE, _LARGEST_PAGE = 50, 500


class KeptTheme(msgspec.Struct, forbid_unknown_fields=True):
    name: str | None = None


def posts(service: WebService, call: Call) -> dict[str, Any]:
    """Most typical first, and one row for the copies of a text. Pass `next` as `before`."""
    limit = whole_number(call.parameters, "limit", _LARGEST_PAGE) or _PAGE
    start = whole_number(call.parameters, "before", 10**6) or 0
    found, suggestion = _suggestion(service, call)
    sample, end = found.sample, start + limit
    copies = np.bincount(sample.copy_of)
    rows = {sample.ids[row]: row for row in suggestion.rows[start:end]}
    page = [(each, rows[post_id]) for post_id, each in service.store.get_many(list(rows)).items()]
    return {
        "name": suggestion.name,
        "total": round(sample.weight * int((found.labels == suggestion.cluster).sum())),
        "total_is_exact": sample.weight == 1,
        "posts": [present(service, x._replace(copies=int(copies[row]))) for x, row in page],
        "next": str(end) if end < len(suggestion.rows) else None,
    }


def keep(service: WebService, call: Call) -> dict[str, Any]:
    name = call.read(KeptTheme, '{} or {"name": "..."}').name if call.body else None
    found, suggestion = _suggestion(service, call)
    rule = ThemeRule(kept=found.to_keep(suggestion))
    with editing(service, call) as editor:
        return present_rule(editor.save(name or suggestion.name, rule, expect=NEW))


def _suggestion(service: WebService, call: Call) -> tuple[Suggested, Suggestion]:
    query = read_filter(service.store, call.parameters, call.person.name).query
    if found := service.suggester.find(service.brands.now.rules, query, call.names["id"]):
        return found
    raise web.HTTPNotFound(
        text="This theme is no longer suggested for these posts. Look at the themes again."
    )


ROUTES = [
    Route("GET", "/api/suggested-themes/{id}/posts", "viewer", posts),
    Route("POST", "/api/suggested-themes/{id}/keep", "editor", keep),
]
