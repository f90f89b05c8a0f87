"""Mailed reports, as `watch` holds them under `report/NAME`, and the days that each is due."""

import hashlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from stream.watch.topic import Entries

MOST_REPORTS = 50
_MOST_DAYS_MADE_UP = 28


class Schedule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is reported on, and when in the team's time zone."""

    every: Literal["day", "week"]
    weekday: Annotated[int, msgspec.Meta(ge=0, le=6)] = 0
    """For `week`. Monday is 0."""
    hour: Annotated[int, msgspec.Meta(ge=0, le=23)] = 8
    brand: Annotated[str, msgspec.Meta(max_length=500)] | None = None
    paused: bool = False

    @property
    def span(self) -> timedelta:
        return timedelta(days=7 if self.every == "week" else 1)

    def sending_time(self, day: date, zone: ZoneInfo) -> float:
        """An hour that the clocks skip comes an hour later, and one that they repeat comes once."""
        return datetime.combine(day, time(self.hour), zone).timestamp()

    def latest_day(self, now: float, zone: ZoneInfo) -> date:
        """The last day whose sending time has come."""
        day = datetime.fromtimestamp(now, zone).date()
        day -= timedelta(days=(day.weekday() - self.weekday) % self.span.days)
        return day if self.sending_time(day, zone) <= now else day - self.span


class Days(NamedTuple):
    """Whole local days, from `first` up to but not including `end`."""

    first: date
    end: date

    def seconds(self, zone: ZoneInfo) -> tuple[float, float]:
        start, end = (datetime.combine(day, time(), zone).timestamp() for day in self)
        return start, end


class ReportRule(Schedule, frozen=True, kw_only=True):
    notify: tuple[str, ...]
    """Apprise URLs, which hold secrets."""
    page: str | None = None
    """The page's address, for the link in the mail."""
    since: dict[str, float] = {}
    """By `mailing_key`, when that address was put on this schedule. Nothing earlier is owed."""

    def mailing_key(self, address: str) -> str:
        """The same under any name, hour and time zone, so changing those repeats no report."""
        identity = msgspec.json.encode([self.every, self.brand, address])
        return hashlib.sha256(identity).hexdigest()[:20]

    def owed(self, since: float, sent: date | None, now: float, zone: ZoneInfo) -> Days | None:
        """The days to report on now. Reports that were missed become one, which covers them all.

        `sent` is the `end` of the last report. It is a date, so neither a change of the clocks nor
        another zone makes a day due twice.
        """
        end = self.latest_day(now, zone)

        def due_days() -> Iterator[date]:
            for back in range(0, _MOST_DAYS_MADE_UP, self.span.days):
                day = end - timedelta(days=back)
                if self.sending_time(day, zone) > since and (sent is None or day > sent):
                    yield day

        earliest = min(due_days(), default=None)
        return Days(earliest - self.span, end) if earliest and not self.paused else None

    def following(self, old: "ReportRule | None", now: float) -> "ReportRule":
        """With `since` filled in. What the old rule still owes stays owed, if its times stay."""
        timing = self.every, self.weekday, self.hour, self.paused
        kept = old.since if old and timing == (old.every, old.weekday, old.hour, old.paused) else {}
        keys = map(self.mailing_key, self.notify)
        return msgspec.structs.replace(self, since={key: kept.get(key, now) for key in keys})


def usable_reports(entries: Entries) -> tuple[dict[str, ReportRule], dict[str, str]]:
    """The rules of `watch.entries("report")` by name, and why any was left out."""
    rules, skipped = {}, {}
    for name, entry in entries.items():
        try:
            rule = msgspec.convert(entry.rule, ReportRule)
        except msgspec.ValidationError as error:
            skipped[name] = f"This release cannot read it: {error}."
        else:
            rules[name] = rule.following(rule, entry.at.timestamp())
    return rules, skipped


class Mailing(msgspec.Struct, frozen=True, omit_defaults=True):
    """How reports to one address stand. The `alerts` topic holds it under `report/KEY`."""

    state: Literal["new", "sending", "sent", "retrying"] = "new"
    """`sending` that stays means that the sender died, and nobody knows whether the mail left."""
    sent: date | None = None
    """The `end` of the last report that was, or may have been, sent."""
    at: float = 0
    """Of the latest attempt."""
    failures: int = 0
    problem: str | None = None

    @classmethod
    def of(cls, value: bytes | None) -> "Mailing":
        try:
            return msgspec.json.decode(value or b"{}", type=cls)
        except (ValueError, RecursionError):
            return cls()

    @property
    def retry_at(self) -> float:
        """After a minute, and then ever later, up to an hour."""
        return self.at + min(30 << min(self.failures, 7), 3600) if self.failures else 0
