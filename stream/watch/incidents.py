"""Incidents, and the `alerts` topic that holds them. Times are seconds since the epoch.

A record holds no post's text and no address, so a deleted post or a removed secret leaves no trace.
"""

import hashlib
import logging
import time
from functools import lru_cache
from typing import Literal

import msgspec

from stream.kafka.table import TopicTable
from stream.settings.kafka import KafkaSettings
from stream.watch.alerts import AlertKind

log = logging.getLogger(__name__)

Stage = Literal["alert", "clear"]

HEARTBEAT_SECONDS = 60


class Finding(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One thing that was out of the ordinary from `start` up to `end`. Copies count once.

    | kind | `observed` and `usual` | `posts` |
    |---|---|---|
    | `negative` | the negative share, from 0 to 1 | negative posts |
    | `volume` | posts | posts |
    | `theme` | posts on the theme | the same |
    | `query` | matches | the same |
    | `reach` | the greatest reach, and the rule's least | posts with that much |
    | `quiet` | 0, and the posts that such a time brings | 0 |
    """

    kind: AlertKind
    start: int
    end: int
    observed: float
    usual: float | None
    """None where there is too little history to say."""
    posts: int = 0
    theme: str | None = None
    is_new: bool = False
    """The theme had next to no posts before."""
    is_word: bool = False
    """`theme` is a word that the posts share, and no theme that somebody defined."""
    source: str | None = None
    problem: str | None = None
    """What a quiet source last reported."""


class ThemeCount(msgspec.Struct):
    name: str
    posts: int


class Delivery(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One message to one address."""

    address: str
    """Its `address_key`."""
    stage: Stage
    state: Literal["waiting", "sent", "retrying", "failed", "dropped"] = "waiting"
    """`failed` has been given up. `dropped` lost its address, or its reason, before it was sent."""
    attempts: int = 0
    at: float | None = None
    """Of the latest attempt."""
    next_at: float | None = None
    problem: str | None = None


class Incident(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A spike, a batch of matches or a silence."""

    id: str
    rule: str
    brand: str | None
    start: int
    """When it truly began, which after a backlog is long before `fired`."""
    fired: int
    end: int | None = None
    """None while it lasts. A batch of matches has one from the start, and gets no all-clear."""
    findings: list[Finding]
    """As they stood when each was first seen. The first is the headline."""
    themes: list[ThemeCount] = []
    """Largest first."""
    post_ids: list[str] = []
    """The most typical first. There are spares, for those that are deleted or muted later."""
    filter: dict[str, str] = {}
    """The parameters of the page and the API that show its posts. `to` moves on when it ends."""
    posts: int = 0
    negative: int = 0
    """These two count the whole incident, once it has ended."""
    is_late: bool = False
    """Its posts arrived or were looked at long after they were written."""
    is_withdrawn: bool = False
    """It ended only because its rule, brand or source went, so it gets no all-clear."""
    deliveries: list[Delivery] = []
    format: Literal[1] = 1

    @property
    def is_batch(self) -> bool:
        return self.findings[0].kind in ("query", "reach")


class AlerterStatus(msgspec.Struct, kw_only=True):
    """What the active alerter last reported."""

    at: float = 0
    problem: str | None = None
    notes: dict[str, str] = {}
    """By rule, why it cannot fire in full for now, as while it learns what is usual."""


def address_key(address: str) -> str:
    """Names an address without giving its secret away."""
    return hashlib.sha256(address.encode()).hexdigest()[:16]


class IncidentTopic(TopicTable):
    """But for `retry`, only the active alerter writes. Keys other than `incident/ID` are notes."""

    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings, "alerts")

    def incidents(
        self, start: float = 0, end: float = float("inf"), brand: str | None = None
    ) -> list[Incident]:
        """Those that overlap the time, newest first. They are shared, so do not change them."""
        found = (
            decode_incident(value)
            for key, value in self.rows.items()
            if key.startswith("incident/")
        )
        wanted = (
            each
            for each in found
            if each and each.start < end and (each.end is None or each.end >= start)
            if brand is None or each.brand in (None, brand)
        )
        return sorted(wanted, key=lambda each: (each.start, each.id), reverse=True)

    def retry(self, incident_id: str) -> None:
        """Ask the active alerter to try the incident's failed messages again now."""
        self.edit(lambda rows: {f"retry/{incident_id}": b"{}"})

    def status(self) -> AlerterStatus:
        """With a problem if alerts are not being sent."""
        if self.refusal:
            return AlerterStatus(problem=f"Alerts are off. {self.refusal}")
        try:
            status = msgspec.json.decode(self.rows.get("status", b"{}"), type=AlerterStatus)
        except (ValueError, RecursionError):
            status = AlerterStatus()
        if time.time() - status.at > 3 * HEARTBEAT_SECONDS:
            status.problem = (
                "Nothing is watching for alerts. Ask whoever runs this desk to start "
                "`polarity alerter`, or to see its log."
            )
        return status


@lru_cache(maxsize=16_384)  # It also keeps the warning from repeating.
def decode_incident(value: bytes) -> Incident | None:
    try:
        incident = msgspec.json.decode(value, type=Incident)
    except (ValueError, RecursionError) as error:
        log.warning("Ignoring an incident that this release cannot read: %s", error)
        return None
    return incident if incident.findings else None
