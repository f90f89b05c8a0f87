"""The figures of themes, defined and suggested, and what they account for."""

from typing import Any

from msgspec.structs import asdict

from ensemble.errors import InputError
from stream.insight.grid import step_starts
from stream.insight.themes.applied import Applied
from stream.insight.themes.changes import explain_change
from stream.insight.themes.table import ThemeDesk, ThemeRow, theme_table
from stream.services.indexer.history.progress import Progress
from stream.services.web.calls import Call, Route
from stream.services.web.filters import iso_time, one_of, read_filter, whole_number
from stream.services.web.service import WebService
from stream.services.web.views.posts import present
from stream.services.web.views.theme_rules import present_rule
from stream.watch.query import LONGEST_RULE
from stream.watch.themes import (
    LONGEST_DESCRIPTION,
    LONGEST_NAME,
    MOST_MARKS,
    MOST_THEMES,
    read_themes,
)

_EXAMPLES, _MOST_EXAMPLES = 3, 10
_LIMITS = {
    "themes": MOST_THEMES,
    "name": LONGEST_NAME,
    "description": LONGEST_DESCRIPTION,
    "query": LONGEST_RULE,
    "marks": MOST_MARKS,
}


def desk_of(service: WebService, suggesting: bool = True) -> ThemeDesk:
    model = service.follower.model if service.follower else None
    return ThemeDesk(
        service.store,
        service.evidence.get(model, service.pipeline.brands),
        service.brands.now.rules,
        read_themes(service.watch).themes,
        service.suggester if suggesting else None,
    )


def listing(service: WebService, call: Call) -> dict[str, Any]:
    asked = read_filter(service.store, call.parameters, call.person.name)
    examples = whole_number(call.parameters, "examples", _MOST_EXAMPLES) or _EXAMPLES
    by_brand = one_of(call.parameters, "brands", ("0", "1")) == "1"
    loaded, applying = service.watch.loaded.is_set(), _applying(service)
    desk = desk_of(service, _wants_suggestions(call))
    table = theme_table(desk, asked.period, asked.query, examples, by_brand)
    skipped = read_themes(service.watch).skipped
    return {
        "period": asked.describe_period(),
        "series": {
            "step": table.series.step,
            "from": [*map(iso_time, step_starts(table.series))],
            "posts": table.volumes,
        },
        "posts": table.posts,
        "without_theme": table.without_theme,
        "brands": [{"name": name, "posts": posts} for name, posts in table.brands.items()],
        "applying": applying,
        "skipped": [{"name": name, "problem": problem} for name, problem in skipped.items()],
        "loaded": loaded,
        "refusal": service.watch.refusal,
        "limits": _LIMITS,
        "themes": [_present(service, desk, row) for row in table.rows],
    }


def changes(service: WebService, call: Call) -> dict[str, Any]:
    """`against=FROM/TO` is the period to compare with, if not the one before."""
    asked, against = read_filter(service.store, call.parameters, call.person.name), None
    if other := call.parameters.get("against"):
        if other.count("/") != 1:
            raise InputError("against must be two ISO 8601 times, as FROM/TO.")
        against = read_filter(service.store, {"period": other}).period
    desk = desk_of(service, _wants_suggestions(call))
    found = explain_change(desk, asked.period, asked.query, against)
    against = against or asked.period.previous()
    return found._asdict() | {
        "period": asked.describe_period(),
        "against": {"from": iso_time(against.start), "to": iso_time(against.end)},
    }


def _wants_suggestions(call: Call) -> bool:
    return one_of(call.parameters, "suggested", ("0", "1")) != "0"


def _applying(service: WebService) -> dict[str, Any] | None:
    """From the moment of a change, though the indexer may not have seen it yet."""
    facts = service.store.facts()
    applied, progress = Applied.of(facts), Progress.of(facts)
    is_known = service.watch.loaded.is_set() and not service.watch.refusal
    is_unseen = is_known and applied.digest != read_themes(service.watch).digest
    if applied.settled and not is_unseen:
        return None
    if is_unseen or (since := progress.up_to_date_since) is None:
        return {"done": 0, "total": service.store.summary().posts, "up_to_date_since": None}
    return {"done": progress.done, "total": progress.total, "up_to_date_since": iso_time(since)}


def _present(service: WebService, desk: ThemeDesk, row: ThemeRow) -> dict[str, Any]:
    if suggestion := row.suggestion:
        own = {"id": suggestion.id, "words": suggestion.words, "estimated": row.estimated}
    else:
        own = present_rule(desk.themes[row.name])
    return {
        "name": row.name,
        "suggested": suggestion is not None,
        **asdict(row.current),
        "previous": row.previous,
        "trend": row.trend,
        "volumes": row.volumes,
        "series": row.series,
        "examples": [present(service, each) for each in row.examples],
        "brands": [
            {"name": cell.name, **asdict(cell.size), "stands_out": cell.stands_out}
            for cell in row.brands
        ],
        **own,
    }


ROUTES = [
    Route("GET", "/api/themes", "viewer", listing),
    Route("GET", "/api/theme-changes", "viewer", changes),
]
