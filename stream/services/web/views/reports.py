"""The report as a page, the reports that are mailed, and the team's time zone."""

import time
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from aiohttp import web

from ensemble.errors import InputError
from stream.insight.report.content import Sources, gather, known_brand
from stream.insight.report.mail import scheduled_message
from stream.insight.report.rendering import POLICY, file_name, report_page
from stream.insight.report.sources import sources_of
from stream.kafka.table import Changes, Rows
from stream.notify.addresses import Entered, read_addresses, saved_addresses, shown
from stream.services.web.calls import Call, Pieces, Route
from stream.services.web.filters import iso_time, one_of, read_filter
from stream.services.web.service import WebService
from stream.services.web.views.addresses import send_to_each
from stream.services.web.views.themes import desk_of
from stream.watch.brand_checks import name_problem, plain_name
from stream.watch.reports import MOST_REPORTS, Days, Mailing, ReportRule, Schedule, usable_reports
from stream.watch.time_zone import named_zone, save_team_zone, team_zone
from stream.watch.topic import encode_entry, entries_in

_EXAMPLE = '{"every": "day" or "week", "weekday"?, "hour"?, "brand"?, "notify": [address, ...]}'
_UTC = ZoneInfo("UTC")
_LONGEST_ATTEMPT = 5 * 60
_UNSURE = (
    "The desk stopped while it was sending this one, so it may not have arrived. If it did not, "
    "use “Send it now”."
)


class NewReport(Schedule, frozen=True, kw_only=True):
    notify: list[Entered]
    page: str | None = None
    time_zone: str | None = None
    """Becomes the team's, if there is none yet."""


class NewTimeZone(msgspec.Struct):
    name: str


def page(service: WebService, call: Call) -> Pieces:
    """For `brand` and the period. Other filters are ignored. `tz` overrides the team's zone."""
    parameters = {name: call.parameters.get(name, "") for name in ("period", "from", "to")}
    period = read_filter(service.store, parameters).period
    asked = call.parameters.get("tz")
    zone = named_zone(asked, "tz") if asked else team_zone(service.watch) or _UTC
    is_saved = one_of(call.parameters, "download", ("0", "1")) == "1"
    sources = _sources(service)
    brand = known_brand(call.parameters.get("brand"), sources.desk)
    report = gather(sources, brand, period, zone, time.time())
    disposition = "attachment" if is_saved else "inline"
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Disposition": f'{disposition}; filename="{file_name(report)}"',
        "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    }
    return Pieces(iter([report_page(report).encode()]), headers)


def listing(service: WebService, call: Call) -> dict[str, Any]:
    rules, skipped = usable_reports(service.watch.entries("report"))
    skipped |= service.watch.unreadable("report")
    return {
        "reports": [_present(service, name, rules[name]) for name in sorted(rules)],
        "skipped": [{"name": name, "problem": problem} for name, problem in skipped.items()],
        "refusal": service.watch.refusal or service.incidents.refusal,
        "problem": service.incidents.status().problem if rules else None,
    }


def save(service: WebService, call: Call) -> dict[str, Any]:
    """`?from=OLD` renames a report. `?expect=new` refuses a name that is taken."""
    name = plain_name(call.names["name"])
    if problem := name_problem(name, "report"):
        raise InputError(problem)
    body = call.read(NewReport, _EXAMPLE)
    old_name = call.parameters.get("from") or name
    old = usable_reports(service.watch.entries("report"))[0].get(old_name)
    if not body.notify:
        raise InputError("Add an address to send the report to.")
    is_first = body.time_zone and not team_zone(service.watch)
    zone = named_zone(body.time_zone or "", "time_zone") if is_first else None
    # A report whose brand has gone can still be paused.
    is_unchanged = old and old.brand == body.brand
    rule = ReportRule(
        every=body.every,
        weekday=body.weekday,
        hour=body.hour,
        paused=body.paused,
        brand=body.brand if is_unchanged else known_brand(body.brand, desk_of(service)),
        notify=read_addresses(body.notify, saved_addresses(service.watch), service.settings),
        page=body.page or (old and old.page) or call.origin,
    ).following(old, time.time())

    def decide(rows: Rows) -> Changes:
        present = entries_in(rows, "report")
        if name in present and (old_name != name or call.parameters.get("expect") == "new"):
            raise web.HTTPConflict(text=f"There is a report named {name}. Choose another name.")
        if old_name not in present and len(present) >= MOST_REPORTS:
            raise InputError(f"The limit is {MOST_REPORTS} reports. Remove one first.")
        entry = encode_entry(msgspec.to_builtins(rule), call.person.name)
        return {f"report/{old_name}": None} | {f"report/{name}": entry}

    service.watch.edit(decide)
    if zone:
        save_team_zone(service.watch, zone, call.person.name)
    return _present(service, name, rule)


def remove(service: WebService, call: Call) -> None:
    absent = web.HTTPNotFound(text="There is no report of that name.")
    service.watch.remove("report", call.names["name"], absent)


def send_now(service: WebService, call: Call) -> dict[str, Any]:
    """On the last whole day or seven. `?to=REFERENCE` picks one address. The schedule goes on."""
    rule = usable_reports(service.watch.entries("report"))[0].get(call.names["name"])
    if not rule:
        raise web.HTTPNotFound(text="There is no report of that name.")
    only = call.parameters.get("to")
    if not (addresses := [a for a in rule.notify if only in (None, shown(a).reference)]):
        raise InputError("This report does not go to that address. Choose another.")
    now, zone, settings = time.time(), team_zone(service.watch) or _UTC, service.settings
    today = datetime.fromtimestamp(now, zone).date()
    days = Days(today - rule.span, today)
    message = scheduled_message(_sources(service), rule, days, zone, settings, now, is_extra=True)
    return send_to_each(message, addresses, settings)


def time_zone(service: WebService, call: Call) -> dict[str, Any]:
    zone = team_zone(service.watch)
    return {"name": zone and zone.key}


def save_time_zone(service: WebService, call: Call) -> None:
    zone = named_zone(call.read(NewTimeZone, '{"name": "Europe/London"}').name, "name")
    save_team_zone(service.watch, zone, call.person.name)


def _sources(service: WebService) -> Sources:
    return sources_of(desk_of(service), service.brands, service.incidents)


def _present(service: WebService, name: str, rule: ReportRule) -> dict[str, Any]:
    now, zone = time.time(), team_zone(service.watch) or _UTC
    following = rule.sending_time(rule.latest_day(now, zone) + rule.span, zone)

    def standing(address: str) -> dict[str, Any]:
        key = rule.mailing_key(address)
        last = Mailing.of(service.incidents.rows.get(f"report/{key}"))
        is_owed = rule.owed(rule.since[key], last.sent, now, zone)
        state: str = last.state
        if state == "sending" and now > last.at + _LONGEST_ATTEMPT:
            state = "unsure"
        elif state == "retrying" and not is_owed:
            state = "failed"
        elif state != "retrying" and is_owed:
            state = "waiting"
        return shown(address)._asdict() | {
            "state": state,
            "at": iso_time(last.at) if last.at else None,
            "problem": _UNSURE if state == "unsure" else last.problem,
            "retry_at": iso_time(last.retry_at) if state == "retrying" else None,
        }

    return {field: getattr(rule, field) for field in Schedule.__struct_fields__} | {
        "name": name,
        "addresses": [*map(standing, rule.notify)],
        "next": None if rule.paused else iso_time(following),
    }


# A name may hold a slash, whether or not a proxy has decoded it on the way.
ROUTES = [
    Route("GET", "/api/report.html", "viewer", page),
    Route("GET", "/api/reports", "admin", listing),
    Route("PUT", "/api/reports/{name:.+}", "admin", save),
    Route("DELETE", "/api/reports/{name:.+}", "admin", remove),
    Route("POST", "/api/sent-reports/{name:.+}", "admin", send_now),
    Route("GET", "/api/time-zone", "viewer", time_zone),
    Route("PUT", "/api/time-zone", "admin", save_time_zone),
]
