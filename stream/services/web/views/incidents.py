"""Incidents, and how the messages about them fared."""

import time
from typing import Any

from aiohttp import web

from stream.notify import wording
from stream.notify.addresses import shown
from stream.notify.incidents import typical_posts
from stream.services.web.calls import Call, Route
from stream.services.web.filters import iso_time, one_of, read_filter, whole_number
from stream.services.web.service import WebService
from stream.store.posts import DAY, END_OF_TIME, readable
from stream.watch.alerts import AlertRule, usable_alerts
from stream.watch.incidents import Incident, address_key

_USUAL_LIMIT, _MOST = 100, 1000
_FAILURE_IS_NEWS_SECONDS = 3 * DAY


def listing(service: WebService, call: Call) -> dict[str, Any]:
    """Open ones first, then the newest. With no period, those of all time."""
    parameters, start, end = call.parameters, 0, END_OF_TIME
    if any(parameters.get(name) for name in ("period", "from", "to")):
        period = read_filter(service.store, parameters).period
        start, end = period.start, period.end
    limit = whole_number(parameters, "limit", _MOST) or _USUAL_LIMIT
    found = service.incidents.incidents(start, end, parameters.get("brand") or None)
    rules = _rules(service)
    match one_of(parameters, "only", ("spikes", "attention")):
        case "spikes":
            found = [each for each in found if not each.is_batch]
        case "attention":
            found = [each for each in found if each.end is None or _is_failing(each, rules)]
    found.sort(key=lambda each: (each.end is not None, not _is_failing(each, rules)))
    is_needed = any(not rule.paused for rule in rules.values())
    return {
        "incidents": [present(each, rules.get(each.rule)) for each in found[:limit]],
        "total": len(found),
        "problem": service.incidents.status().problem if is_needed else None,
    }


def one(service: WebService, call: Call) -> dict[str, Any]:
    """With its typical posts."""
    incident = _named(service, call)
    posts = [
        {"id": post.id, "text": readable(post.text), "author": post.author, "time": iso_time(at)}
        for post, at, *_ in typical_posts(incident, service.store)
    ]
    return present(incident, _rules(service).get(incident.rule)) | {"typical": posts}


def retry(service: WebService, call: Call) -> None:
    service.incidents.retry(_named(service, call).id)


def present(incident: Incident, rule: AlertRule | None) -> dict[str, Any]:
    labels = {address_key(each): shown(each).label for each in (rule.notify if rule else ())}
    return {
        "id": incident.id,
        "alert": incident.rule,
        "brand": incident.brand,
        "kind": incident.findings[0].kind,
        "headline": wording.headline(incident),
        "accounts": wording.accounts(incident, rule.query if rule else None),
        "outcome": wording.outcome(incident),
        "start": iso_time(incident.start),
        "fired": iso_time(incident.fired),
        "end": incident.end and iso_time(incident.end),
        "late": incident.is_late,
        "withdrawn": incident.is_withdrawn,
        "themes": incident.themes,
        "filter": incident.filter,
        "failing": _is_failing(incident, {incident.rule: rule} if rule else {}),
        "deliveries": [
            {
                "to": labels.get(each.address, "An address since removed"),
                "stage": each.stage,
                "state": each.state,
                "attempts": each.attempts,
                "at": each.at and iso_time(each.at),
                "next_at": each.next_at and iso_time(each.next_at),
                "problem": each.problem,
                "may_retry": each.address in labels and each.state in ("retrying", "failed"),
            }
            for each in incident.deliveries
        ],
    }


def _is_failing(incident: Incident, rules: dict[str, AlertRule]) -> bool:
    """Whether a recent message failed to reach an address that the rule still has."""
    since = time.time() - _FAILURE_IS_NEWS_SECONDS
    failed = {
        each.address
        for each in incident.deliveries
        if each.state in ("retrying", "failed") and (each.at or 0) > since
    }
    rule = rules.get(incident.rule)
    return bool(failed and rule and failed & set(map(address_key, rule.notify)))


def _rules(service: WebService) -> dict[str, AlertRule]:
    return usable_alerts(service.watch.entries("alert"))[0]


def _named(service: WebService, call: Call) -> Incident:
    wanted = call.parameters.get("id")
    for incident in service.incidents.incidents():
        if incident.id == wanted:
            return incident
    raise web.HTTPNotFound(text="There is no such incident. It may have been too old to keep.")


ROUTES = [
    Route("GET", "/api/incidents", "viewer", listing),
    Route("GET", "/api/incident", "viewer", one),
    Route("POST", "/api/incident/retry", "editor", retry),
]
