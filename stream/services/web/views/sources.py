"""The live sources: those added on the page, and those that the settings or a command run."""

import time
from typing import Any

import msgspec
from aiohttp import web
from prometheus_client import CollectorRegistry

from ensemble.errors import InputError
from stream.inputs.live.health import Health
from stream.inputs.live.metrics import SourceMetrics
from stream.inputs.live.page_sources import (
    PageSource,
    build_source,
    form_of,
    read_source,
    with_kept_secrets,
)
from stream.inputs.wording import READ_ONLY, plain_words
from stream.services.web.calls import Call, Route
from stream.services.web.filters import iso_time
from stream.services.web.service import WebService
from stream.settings.ingest import SOURCE_KINDS, source_class
from stream.watch.brand_edits import BrandEditor
from stream.watch.brand_sources import brands_by_source, count_source_for
from stream.watch.topic import Entries, Entry

_MOST_SOURCES = 50
_STARTING_SECONDS = 30


class SourceChange(msgspec.Struct, forbid_unknown_fields=True):
    """What is left out stays as it was. With `new`, a name that is taken is refused.

    `about` names the brand that all of its posts count for, and is empty for none.
    """

    kind: str | None = None
    options: dict[str, Any] | None = None
    paused: bool | None = None
    new: bool = False
    about: str | None = None


def listing(service: WebService, call: Call) -> dict[str, Any]:
    reports, entries = service.health.reports(), service.watch.entries("source")
    listed = {each.name: each.kind for each in service.settings.ingest.sources}
    commands = {
        name: report.kind
        for name, report in reports.items()
        if report.is_current and not report.saved_at and name not in listed | entries
    }
    sources = [
        {"name": name, "kind": kind, "origin": origin} | _state(service, reports.get(name))
        for origin, kinds in (("settings", listed), ("command", commands))
        for name, kind in kinds.items()
    ]
    sources += [_saved(service, name, entries[name], reports.get(name)) for name in sorted(entries)]
    return {
        "sources": sources,
        "kinds": list(map(_kind, SOURCE_KINDS)),
        "brands": list(service.brands.now.watched),
        "about": brands_by_source(service.brands.now.rules),
        "refusal": _refusal(service),
    }


def save(service: WebService, call: Call) -> dict[str, Any]:
    name, settings = call.names["name"], service.settings
    change = call.read(SourceChange, '{"kind", "options", "paused"?, "about"?}')
    if settings.kafka.read_only:
        raise InputError(READ_ONLY)
    seen = service.watch.entries("source").get(name)
    report = service.health.reports().get(name)
    is_running = report and report.is_current and not report.saved_at
    if (seen and change.new) or (is_running and not seen):
        raise InputError(f"There is a source named {name} already. Choose another name.")
    source = _changed(service, read_source(seen.rule) if seen else None, change)
    # A source that the settings have since made invalid can still be paused.
    if change.about or not (seen and source.paused and change.options is None):
        built = build_source(name, source, settings, SourceMetrics(CollectorRegistry(), name))
        if change.about and not built.can_be_about_one_brand():
            raise InputError(
                "This source looks for all of your brands everywhere, so its posts cannot all "
                "count for one. Choose “Whichever brand a post names”."
            )

    def check(present: Entries) -> None:
        if present.get(name) != seen:
            raise web.HTTPConflict(text="Somebody else has just changed this source. Try again.")
        if not seen and len(present) >= _MOST_SOURCES:
            raise InputError(f"The limit is {_MOST_SOURCES} sources. Remove one first.")

    if change.about is not None:
        # The brand goes first, so that the source's first posts already count for it.
        check(service.watch.entries("source"))
        editor = BrandEditor(service.brands, call.person.name)
        count_source_for(change.about, name, service.brands.now, editor)
    service.watch.save("source", name, msgspec.to_builtins(source), call.person.name, check)
    return listing(service, call)


def remove(service: WebService, call: Call) -> None:
    absent = web.HTTPNotFound(text="No source of that name was added on the page.")
    service.watch.remove("source", call.names["name"], absent)


def _changed(service: WebService, old: PageSource | None, change: SourceChange) -> PageSource:
    if old is None:
        return PageSource(change.kind or "", change.options or {}, bool(change.paused))
    if change.kind not in (None, old.kind):
        raise InputError("A source keeps its kind. Add another source instead.")
    paused = old.paused if change.paused is None else change.paused
    if change.options is None:
        return PageSource(old.kind, old.options, paused)
    return with_kept_secrets(PageSource(old.kind, change.options, paused), old, service.settings)


def _saved(service: WebService, name: str, entry: Entry, report: Health | None) -> dict[str, Any]:
    saved = {"name": name, "origin": "page", "by": entry.by, "at": iso_time(entry.at.timestamp())}
    shown = saved | _state(service, report)
    try:
        source = read_source(entry.rule)
    except InputError as error:
        return shown | {"kind": "", "state": "failed", "problem": str(error)}
    if source.paused:
        shown |= _only("paused")
    elif any(listed.name == name for listed in service.settings.ingest.sources):
        shown |= _only("failed") | {"problem": "The settings file now has a source of this name."}
    elif not (service.health.refusal or (report and report.saved_at == entry.at)):
        is_new = time.time() - entry.at.timestamp() < _STARTING_SECONDS
        shown |= _only("connecting" if is_new else "stopped")
    options = {"options": source.public_options(), "saved_secrets": source.saved_secrets()}
    return shown | {"kind": source.kind} | options


def _state(service: WebService, report: Health | None) -> dict[str, Any]:
    """`problem` is for the team, and `details` for whoever runs the desk."""
    last_post_at = iso_time(report.last_post_at) if report and report.last_post_at else None
    shown = {"last_post_at": last_post_at} | _only("stopped")
    if service.health.refusal:
        return shown | {"state": "unknown", "details": service.health.refusal}
    if not report or not (report.is_current or report.state == "failed"):
        return shown
    is_for_team = report.saved_at or report.state == "connected"
    if report.state == "retrying" or not (report.problem and is_for_team):
        return shown | {"state": report.state, "details": report.problem}
    problem = plain_words(report.problem)
    details = report.problem if " answered HTTP " in report.problem else None
    return shown | {"state": report.state, "problem": problem, "details": details}


def _only(state: str) -> dict[str, Any]:
    return {"state": state, "problem": None, "details": None}


def _kind(kind: str) -> dict[str, Any]:
    source = source_class(kind)
    return {
        "kind": kind,
        "title": source.title or kind.replace("-", " ").capitalize(),
        "summary": source.summary or source.__doc__.partition("\n")[0],
        "names_posts": source.names_posts,
        "about_hint": source.about_hint,
        "fields": [field._asdict() for field in form_of(kind)],
    }


def _refusal(service: WebService) -> str | None:
    return READ_ONLY if service.settings.kafka.read_only else service.watch.refusal


ROUTES = [
    Route("GET", "/api/sources", "editor", listing),
    Route("PUT", "/api/sources/{name}", "admin", save),
    Route("DELETE", "/api/sources/{name}", "admin", remove),
]
