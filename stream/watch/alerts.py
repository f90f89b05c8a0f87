"""Alert rules, as the API takes them and `watch` holds them under `alert/NAME`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

import msgspec

from ensemble.errors import InputError
from stream.settings.web import PAGE_ADDRESS
from stream.watch.brand_checks import name_problem, plain_name
from stream.watch.query import parse_rule, parse_search
from stream.watch.topic import Entries

AlertKind = Literal["negative", "volume", "theme", "query", "reach", "quiet"]
ALERT_KINDS: tuple[AlertKind, ...] = get_args(AlertKind)
Sensitivity = Literal["low", "normal", "high"]

MOST_ALERTS, MOST_ADDRESSES = 100, 20
LONGEST_ADDRESS = 2000

_Name = Annotated[str, msgspec.Meta(max_length=500)]


class AlertRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What to watch for, and whom to tell."""

    on: tuple[AlertKind, ...]
    notify: tuple[str, ...] = ()
    """Apprise URLs, which hold secrets. With none, incidents are only shown on the page."""
    brand: _Name | None = None
    """None watches each brand, or all posts on a desk that has no brands."""
    query: str | None = None
    """For `query`."""
    reach: Annotated[int, msgspec.Meta(ge=1, le=2**32 - 1)] = 10_000
    """For `reach`: the least that counts."""
    source: _Name | None = None
    """For `quiet`. None watches every source."""
    quiet_minutes: Annotated[int, msgspec.Meta(ge=1, le=7 * 24 * 60)] | None = None
    """For `quiet`. None judges a silence by what is usual for the source at that hour."""
    sensitivity: Sensitivity = "normal"
    """For `negative`, `volume` and `theme`."""
    paused: bool = False
    page: Annotated[str, msgspec.Meta(max_length=500, pattern=PAGE_ADDRESS)] | None = None
    """Where whoever saved the rule had the page open. Links lead there, or to `web.public_url`."""


class AlertError(InputError):
    """What is wrong with one field of an alert."""

    def __init__(self, problem: str, field: str) -> None:
        super().__init__(f"In `{field}`: {problem}")
        self.problem, self.field = problem, field


def checked_alert(rule: dict[str, Any]) -> AlertRule:
    """The rule, tidied. Raises InputError, such as AlertError or QueryError.

    Whether the brand exists, and whether an address may be used, is the caller's to check.

    >>> checked_alert({"on": ["volume", "negative", "volume"], "brand": " "}).on
    ('negative', 'volume')
    """
    kinds = f"Choose one or more of {', '.join(ALERT_KINDS)}."
    if not isinstance(on := rule.get("on"), Sequence) or not on:
        raise AlertError(kinds, "on")
    if any(kind not in ALERT_KINDS for kind in on):
        raise AlertError(kinds, "on")
    try:
        alert = msgspec.convert(rule, AlertRule)
    except msgspec.ValidationError as error:
        raise InputError(f"This is not the rule of an alert: {error}.") from None
    alert = msgspec.structs.replace(
        alert,
        on=tuple(kind for kind in ALERT_KINDS if kind in on),
        notify=tuple(dict.fromkeys(address.strip() for address in alert.notify)),
        brand=(alert.brand or "").strip() or None,
        query=(alert.query or "").strip() or None,
        source=(alert.source or "").strip() or None,
    )
    if len(alert.notify) > MOST_ADDRESSES:
        raise AlertError(f"An alert may have {MOST_ADDRESSES} addresses. Remove some.", "notify")
    if not all(0 < len(address) <= LONGEST_ADDRESS for address in alert.notify):
        raise AlertError(f"An address has 1 to {LONGEST_ADDRESS} characters.", "notify")
    if "query" in alert.on:
        if not alert.query:
            raise AlertError("Give the words to look for, such as: lawsuit OR recall.", "query")
        parse_search(alert.query)  # The store runs it as a search, which is the shorter.
        parse_rule(alert.query)
    elif alert.query:
        raise AlertError('A query counts only with "query" in `on`. Add that, or drop it.', "query")
    return alert


def checked_name(name: str) -> str:
    name = plain_name(name)
    if problem := name_problem(name, "alert"):
        raise AlertError(problem, "name")
    return name


def usable_alerts(entries: Entries) -> tuple[dict[str, AlertRule], dict[str, str]]:
    """The rules of `watch.entries("alert")` by name, and why any was left out."""
    rules, skipped = {}, {}
    for name, entry in entries.items():
        try:
            rules[name] = checked_alert(entry.rule)
        except InputError as error:
            skipped[name] = str(error)
    return rules, skipped
