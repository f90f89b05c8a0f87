"""Alert rules: listing, changing, and trying one before it is saved."""

import time
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web

from ensemble.errors import InputError
from stream.inputs.wording import READ_ONLY
from stream.insight.spikes import would_have_fired
from stream.notify.addresses import read_addresses, saved_addresses, shown
from stream.services.web.calls import Call, Route
from stream.services.web.filters import iso_time, read_search
from stream.services.web.service import WebService
from stream.services.web.views.addresses import Addresses
from stream.services.web.views.incidents import present
from stream.watch.alerts import (
    MOST_ALERTS,
    AlertRule,
    checked_alert,
    checked_name,
    usable_alerts,
)
from stream.watch.time_zone import named_zone, save_team_zone, team_zone
from stream.watch.topic import Entries, Entry

_EXAMPLE = '{"brand"?, "on": ["negative", "volume", ...], "notify": [Apprise URL, ...]}'


def listing(service: WebService, call: Call) -> dict[str, Any]:
    entries = service.watch.entries("alert")
    rules, skipped = usable_alerts(entries)
    skipped |= service.watch.unreadable("alert")
    return {
        "alerts": [_present(service, call, name, rules[name], entries[name]) for name in rules],
        "skipped": [{"name": name, "problem": problem} for name, problem in skipped.items()],
        "refusal": READ_ONLY if service.settings.kafka.read_only else service.watch.refusal,
        "public_url": service.settings.web.public_url,
    }


def save(service: WebService, call: Call) -> dict[str, Any]:
    """Without `notify`, a rule keeps its addresses. `?expect=new` refuses a name that is taken."""
    name = checked_name(call.names["name"])
    if service.settings.kafka.read_only:
        raise InputError(READ_ONLY)
    seen = service.watch.entries("alert").get(name)
    if seen and call.parameters.get("expect") == "new":
        raise web.HTTPConflict(text=f"There is an alert named {name} already. Choose another name.")
    old = usable_alerts({name: seen} if seen else {})[0].get(name)
    rule = _read_rule(service, call, old)
    entered = call.read(Addresses, _EXAMPLE).notify
    if entered is not None:
        notify = read_addresses(entered, saved_addresses(service.watch), service.settings)
    else:
        notify = old.notify if old else ()
    page = rule.page or (old and old.page) or call.origin
    rule = checked_alert(msgspec.to_builtins(rule) | {"notify": notify, "page": page})

    def check(present: Entries) -> None:
        if present.get(name) != seen:
            raise web.HTTPConflict(text="Somebody else has just changed this alert. Try again.")
        if not seen and len(present) >= MOST_ALERTS:
            raise InputError(f"The limit is {MOST_ALERTS} alerts. Remove one first.")

    service.watch.save("alert", name, msgspec.to_builtins(rule), call.person.name, check)
    if (zone := call.parameters.get("zone")) and not team_zone(service.watch):
        with suppress(InputError):  # A browser may know a zone that this server does not.
            save_team_zone(service.watch, named_zone(zone, "zone"), call.person.name)
    return _present(service, call, name, rule, service.watch.entries("alert").get(name))


def remove(service: WebService, call: Call) -> None:
    absent = web.HTTPNotFound(text="There is no alert of that name.")
    service.watch.remove("alert", call.names["name"], absent)


def preview(service: WebService, call: Call) -> dict[str, Any]:
    """When the rule would have fired on the stored posts. Nothing is sent."""
    rule = _read_rule(service, call)
    found = would_have_fired(service.store, rule, list(service.brands.now.watched), time.time())
    name = call.parameters.get("name") or rule.query or ""
    named = (msgspec.structs.replace(each, rule=name) for each in found.incidents)
    return {
        "from": iso_time(found.start),
        "to": iso_time(found.end),
        "total": found.total,
        "note": found.note,
        "incidents": [present(each, rule) for each in named],
    }


def _read_rule(service: WebService, call: Call, old: AlertRule | None = None) -> AlertRule:
    """Without its addresses. A rule whose brand has gone can still be paused."""
    rule = checked_alert(call.read(dict[str, Any], _EXAMPLE) | {"notify": []})
    if rule.query:
        read_search({"q": rule.query})
    watched = service.brands.now.watched
    if rule.brand is None or rule.brand in watched or (old and old.brand == rule.brand):
        return rule
    for brand in watched:
        if brand.casefold() == rule.brand.casefold():
            return msgspec.structs.replace(rule, brand=brand)
    raise InputError(
        f"No brand is named {rule.brand}. Add it under Brands first, or leave the brand out to "
        "watch every brand."
    )


def _present(
    service: WebService, call: Call, name: str, rule: AlertRule, entry: Entry | None
) -> dict[str, Any]:
    """`notify` has references, which a PUT takes in place of the addresses themselves."""
    listed = [shown(each)._asdict() for each in rule.notify]
    if not call.person.may_act_as("admin"):
        listed = [{"kind": each["kind"], "label": each["label"]} for each in listed]
    return msgspec.structs.asdict(rule) | {
        "name": name,
        "notify": [each["reference"] for each in listed if "reference" in each],
        "addresses": listed,
        "note": service.incidents.status().notes.get(name),
        "by": entry and entry.by,
        "at": entry and iso_time(entry.at.timestamp()),
    }


# A name may hold a slash, whether or not a proxy has decoded it on the way.
ROUTES = [
    Route("GET", "/api/alerts", "viewer", listing),
    Route("PUT", "/api/alerts/{name:.+}", "admin", save),
    Route("DELETE", "/api/alerts/{name:.+}", "admin", remove),
    Route("POST", "/api/alert-preview", "admin", preview),
]
