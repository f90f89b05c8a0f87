"""Mails each scheduled report once.

No mail server says whether it has a message already. So an attempt is recorded before it is made,
and one that was cut short is not repeated: the page shows it as unsure.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from zoneinfo import ZoneInfo

import msgspec

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.insight.report.mail import scheduled_message
from stream.insight.report.sources import read_desk, sources_of
from stream.kafka.table import Changes, Rows
from stream.notify.message import Message
from stream.notify.sending import send
from stream.services.indexer.status import reported_status
from stream.settings import Settings
from stream.store.interface import PostStore
from stream.watch.in_force import BrandFollower
from stream.watch.incidents import IncidentTopic
from stream.watch.reports import Days, Mailing, ReportRule, usable_reports
from stream.watch.time_zone import team_zone
from stream.watch.topic import WatchTopic

log = logging.getLogger(__name__)

_LONGEST_WAIT_FOR_POSTS = 30 * 60
_KEPT_SECONDS = 60 * 86400
_BEHIND = "Collecting was behind when this was made, so the latest posts may be missing."


class ReportMailer:
    """Only the active alerter calls `tick`, from one thread."""

    def __init__(
        self,
        settings: Settings,
        store: PostStore,
        watch: WatchTopic,
        brands: BrandFollower,
        table: IncidentTopic,
        is_active: Callable[[], bool] = lambda: True,
    ) -> None:
        self._settings, self._store, self._watch = settings, store, watch
        self._brands, self._table, self._is_active = brands, table, is_active
        self._unsaved: dict[str, tuple[Mailing, Mailing]] = {}
        """By row, a claim and what is to replace it, until Kafka has taken that."""
        self._behind_since: float | None = None

    def tick(self, now: float) -> None:
        """Send whatever is due."""
        if not (self._watch.loaded.is_set() and self._table.loaded.is_set()) or self._table.refusal:
            return
        self._save_outcomes()
        zone = team_zone(self._watch) or ZoneInfo("UTC")
        rules = usable_reports(self._watch.entries("report"))[0].values()
        for rule in rules:
            self._send_due(rule, zone, now)
        self._forget_all_but({f"report/{key}" for rule in rules for key in rule.since}, now)

    def _send_due(self, rule: ReportRule, zone: ZoneInfo, now: float) -> None:
        @cache  # Its addresses share it.
        def message_on(days: Days) -> Message | str:
            """Or else why there is none."""
            try:
                desk = read_desk(self._settings, self._store, self._brands)
                sources = sources_of(desk, self._brands, self._table)
                if self._is_behind(days, zone):
                    sources = replace(sources, missing=(*sources.missing, _BEHIND))
                return scheduled_message(sources, rule, days, zone, self._settings, now)
            except (InputError, ServiceError) as error:
                return f"The report could not be made. {error}"
            except Exception:  # It must not hold up the other reports, or be tried at every tick.
                log.exception("Could not make a report")
                return "The report could not be made. The alerter's log says why."

        for address in rule.notify:
            key = rule.mailing_key(address)
            last = Mailing.of(self._table.rows.get(f"report/{key}"))
            days = rule.owed(rule.since[key], last.sent, now, zone)
            if days and now >= last.retry_at and not self._waits_for_posts(days, zone, now):
                self._attempt(f"report/{key}", last, message_on(days), address, days, now)

    def _attempt(
        self, row: str, last: Mailing, message: Message | str, address: str, days: Days, now: float
    ) -> None:
        claim = Mailing("sending", days.end, now)
        # Kafka may take the claim and still report a failure. It is then withdrawn.
        self._unsaved[row] = claim, last
        if not (self._is_active() and self._replace(row, last, claim)):
            del self._unsaved[row]
            return
        self._unsaved[row] = claim, claim
        problem = message if isinstance(message, str) else self._send(message, address)
        outcome = Mailing("sent", days.end, now)
        if problem:
            log.warning("A report was not sent, and will be tried again. %s", problem)
            outcome = Mailing("retrying", last.sent, now, last.failures + 1, problem)
        self._unsaved[row] = claim, outcome
        self._save_outcomes()

    def _send(self, message: Message, address: str) -> str | None:
        try:
            send(message, address, self._settings)
        except (InputError, ServiceError) as error:
            return str(error)
        log.info("Sent the report %r", message.title)
        return None

    def _save_outcomes(self) -> None:
        for row, (claim, outcome) in list(self._unsaved.items()):
            self._replace(row, claim, outcome)
            del self._unsaved[row]

    def _replace(self, row: str, old: Mailing, new: Mailing) -> bool:
        """Unless another alerter has changed the row meanwhile."""
        changes: dict[str, bytes] = {}

        def decide(rows: Rows) -> Changes:
            if Mailing.of(rows.get(row)) == old:
                changes[row] = msgspec.json.encode(new)
            return changes

        self._table.edit(decide)
        return bool(changes) and Mailing.of(self._table.rows.get(row)) == new

    def _is_behind(self, days: Days, zone: ZoneInfo) -> bool:
        read_through = reported_status(self._store.facts()).read_through
        return read_through.get("scored", 0) < days.seconds(zone)[1]

    def _waits_for_posts(self, days: Days, zone: ZoneInfo, now: float) -> bool:
        """After an outage, the posts that a late report is about may still be in Kafka."""
        try:
            is_behind = self._is_behind(days, zone)
        except ServiceError:
            return False  # Making the report meets the same fault, and the page then shows it.
        self._behind_since = (self._behind_since or now) if is_behind else None
        return is_behind and now < (self._behind_since or now) + _LONGEST_WAIT_FOR_POSTS

    def _forget_all_but(self, in_use: set[str], now: float) -> None:
        unused = [
            row
            for row, value in self._table.rows.items()
            if row.startswith("report/") and row not in in_use
            if Mailing.of(value).at < now - _KEPT_SECONDS
        ]
        if unused:
            self._table.edit(lambda rows: dict.fromkeys(unused))
