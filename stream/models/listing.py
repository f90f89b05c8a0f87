"""What `polarity models list` and `show` print: as JSON values, and as text."""

from typing import Any

from tabulate import tabulate

import ensemble
from stream.models.catalog import Catalog
from stream.models.records import STARTER

_SHOWN_DECISIONS = 5


def overview(catalog: Catalog) -> dict[str, Any]:
    """Every version, newest first, with the choice among them and the trainer's records."""
    return {
        "serving": catalog.serving,
        "current": catalog.current.version if catalog.current else STARTER,
        "held": catalog.hold.version if catalog.hold else None,
        "versions": [details(catalog, name) for name in [*reversed(catalog.manifests), STARTER]],
        "decisions": catalog.decisions[::-1],
        "trainer": catalog.status,
        "unreadable": {key: str(error) for key, error in catalog.unreadable.items()},
    }


def details(catalog: Catalog, name: str) -> dict[str, Any]:
    """A version's description, how it was published, and the decision that promoted it."""
    manifest = catalog.manifests.get(name)
    roles = {
        "serving": catalog.serving,
        "current": catalog.current.version if catalog.current else STARTER,
        "held": catalog.hold and catalog.hold.version,
    }
    promotions = [each for each in catalog.decisions if each.promoted and each.challenger == name]
    return {
        **(manifest.description if manifest else ensemble.load().describe()),
        "name": name,
        "roles": [role for role, holder in roles.items() if holder == name],
        "published_at": manifest and manifest.published_at,
        "published_by": manifest and manifest.published_by,
        "size": manifest and manifest.size,
        "decision": promotions[-1] if promotions else None,
    }


def format_overview(overview: dict[str, Any]) -> str:
    rows = [
        [
            each["name"],
            ", ".join(each["roles"]),
            _to_the_second(each["published_at"]),
            each["published_by"],
            f"{sum(each.get('counts', {}).values()):,}",
            " ".join(member["name"] for member in each.get("members", ())),
        ]
        for each in overview["versions"]
    ]
    parts = [_table(rows, "version", "state", "published", "by", "trained on", "members")]
    if decisions := overview["decisions"][:_SHOWN_DECISIONS]:
        rows = [
            [_to_the_second(each.at), "promoted" if each.promoted else "refused", each.reason]
            for each in decisions
        ]
        parts.append(_table(rows, "decided", "challenger", "why"))
    if status := overview["trainer"]:
        when = f" (last heard {_to_the_second(status.at)})" if status.is_stale() else ""
        parts.append(f"Trainer{when}: {status.detail}")
    parts += [f"Cannot read {key!r}: {why}." for key, why in overview["unreadable"].items()]
    return "\n\n".join(parts)


def format_details(details: dict[str, Any]) -> str:
    from ensemble.combine.trace import format_trace

    published = details["published_at"]
    facts = {
        "version": details["version"] + (" (starter)" if details["name"] == STARTER else ""),
        "state": ", ".join(details["roles"]),
        "published": published and f"{_to_the_second(published)} by the {details['published_by']}",
        "base": details["base"],
        "trained on": ", ".join(f"{count:,} {name}" for name, count in details["counts"].items()),
        "out of fold": ", ".join(
            f"{name.replace('_', ' ')} {score:.3f}" for name, score in details["scores"].items()
        ),
        "promoted": details["decision"] and details["decision"].reason,
    }
    members = [
        [each["name"], f"{each['weight']:.3f}", f"{each['f1']:.3f}"] for each in details["members"]
    ]
    return "\n\n".join(
        [
            _table([[name, value] for name, value in facts.items() if value]),
            _table(members, "member", "weight", "F1"),
            format_trace(details["selection"]),
        ]
    )


def _table(rows: list[list[Any]], *headers: str) -> str:
    # A version can look like a number, such as 12e4.
    return tabulate(rows, headers, "simple" if headers else "plain", disable_numparse=True)


def _to_the_second(time: str | None) -> str:
    return f"{time[:19]}Z" if time else ""
