"""What one check of the rules goes by, and what it comes to."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from stream.insight.spikes.counts import Frame
from stream.kafka.table import Rows
from stream.services.alerter.notes import Arrivals, BrandEdits
from stream.services.alerter.sources import Connectors
from stream.store.interface import PostStore
from stream.store.posts import DAY
from stream.watch.alerts import AlertRule
from stream.watch.in_force import BrandsInForce
from stream.watch.incidents import Incident

CONFIRM_SECONDS = 3
"""What is found is told if it is still there this much later, with all that came meanwhile."""


@dataclass(frozen=True)
class Desk:
    """All that a check goes by, besides the store."""

    rules: Mapping[str, AlertRule]
    """Those that are not paused."""
    saved_at: Mapping[str, float]
    brands: BrandsInForce
    incidents: list[Incident]
    rows: Rows
    connectors: Connectors = field(default_factory=Connectors)
    only_brands: bool = False
    themes_unsettled: bool = False
    indexer_is_behind: bool = False


@dataclass
class Outcome:
    new: list[Incident] = field(default_factory=list)
    revised: list[Incident] = field(default_factory=list)
    notes: dict[str, bytes | None] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)
    """By rule, for the page."""


@dataclass
class Check:
    """`sighted` and `troubled_since` say when earlier checks first saw each thing."""

    store: PostStore
    desk: Desk
    now: int
    arrivals: Arrivals
    arrivals_before: Arrivals
    edits: BrandEdits
    sighted: Mapping[tuple[object, ...], int]
    troubled_since: Mapping[str, int]
    outcome: Outcome = field(default_factory=Outcome)
    unconfirmed: dict[tuple[object, ...], int] = field(default_factory=dict)
    followed: set[str] = field(default_factory=set)
    """The open incidents that a rule still watches."""

    @cached_property
    def frame(self) -> Frame:
        """A day, since a backlog can put posts anywhere in it."""
        return Frame(self.store, self.now - DAY, self.now + 1, live_only=True)

    def incidents_of(self, rule: str, kinds: Collection[str]) -> list[Incident]:
        own = (each for each in self.desk.incidents if each.rule == rule)
        return [each for each in own if each.findings[0].kind in kinds]

    def is_confirmed(self, *key: object) -> bool:
        since = self.sighted.get(key, self.now)
        if self.now - since < CONFIRM_SECONDS:
            self.unconfirmed[key] = since
        return key not in self.unconfirmed

    def add(self, incident: Incident) -> None:
        first = incident.findings[0]
        what = (first.kind, first.source, incident.start, incident.post_ids)
        incident.id = digest(incident.rule, incident.brand, *what)
        self.outcome.new.append(incident)

    def note(self, key: str, note: msgspec.Struct) -> None:
        if (value := msgspec.json.encode(note)) != self.desk.rows.get(key):
            self.outcome.notes[key] = value


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:16]
