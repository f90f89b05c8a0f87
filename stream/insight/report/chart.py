"""Where the parts of the trend's chart go, in percent of its width and height."""

import math
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from stream.insight.figures import Figures
from stream.insight.grid import step_starts
from stream.insight.report.content import Report, end_of
from stream.insight.report.spelling import points
from stream.store.posts import DAY, Period

FEWEST_FOR_A_POINT = 5
_MOST_TICKS = 8
_ROOM_FOR_A_NUMBER = 4


class Tick(NamedTuple):
    at: float
    label: str


class Step(NamedTuple):
    left: float
    width: float
    figures: Figures

    @property
    def middle(self) -> float:
        return self.left + self.width / 2


class Span(NamedTuple):
    """An incident. One that would cover the number of the last goes without its own."""

    left: float
    width: float
    number: int | None


@dataclass(frozen=True)
class Scale:
    """Net sentiment along an axis that has round ends, and always holds zero."""

    low: float
    high: float
    step: float

    @classmethod
    def holding(cls, figures: list[Figures], step: float | None = None) -> "Scale":
        values = [end for each in figures for end in each.net_interval or [each.net_sentiment or 0]]
        low, high = min([0, *values]), max([0, *values])
        step = step or (0.1 if high - low <= 0.4 else 0.25 if high - low <= 1.25 else 0.5)
        low, high = math.floor(low / step) * step, math.ceil(high / step) * step
        return cls(low, high if high > low else step, step)

    def across(self, net: float) -> float:
        return round(100 * (net - self.low) / (self.high - self.low), 2)

    def down(self, net: float) -> float:
        return round(100 - self.across(net), 2)

    @property
    def ticks(self) -> list[Tick]:
        count = round((self.high - self.low) / self.step)
        nets = [self.low + at * self.step for at in range(count + 1)]
        return [Tick(self.down(net), points(net)) for net in nets]


class Chart(NamedTuple):
    scale: Scale
    steps: list[Step]
    runs: list[list[Step]]
    """The steps that a line joins. It stops where posts do, and at a change of model or rule."""
    most_posts: int
    times: list[Tick]
    incidents: list[Span]
    change: Tick | None


def chart_of(report: Report) -> Chart:
    period, since = report.trend.period, report.headline.comparable_since

    def across(second: float) -> float:
        share = (second - period.start) / (period.end - period.start)
        return round(100 * min(max(share, 0), 1), 2)

    steps = [
        Step(across(start), round(across(start + period.step) - across(start), 2), figures)
        for start, figures in zip(step_starts(period), report.trend.bars, strict=True)
    ]
    change = None
    if since and period.start < since.time < period.end:
        change = Tick(across(since.time), f"New {since.reason}")
    runs: list[list[Step]] = [[]]
    for step in steps:
        if not step.figures.posts or (change and runs[-1] and _parts(change, runs[-1][-1], step)):
            runs.append([])
        if step.figures.posts >= FEWEST_FOR_A_POINT:
            runs[-1].append(step)
    spans, numbered = [], -math.inf
    for number, group in enumerate(report.main_incidents, start=1):
        left, right = across(group[0].start), across(end_of(group) or period.end)
        has_room = left - numbered >= _ROOM_FOR_A_NUMBER
        numbered = left if has_room else numbered
        spans.append(Span(left, round(max(right - left, 0.4), 2), number if has_room else None))
    return Chart(
        Scale.holding([step.figures for run in runs for step in run]),
        steps,
        [run for run in runs if run],
        max(step.figures.posts for step in steps),
        [Tick(across(second), label) for second, label in _times(period, report.zone)],
        spans,
        change,
    )


def _parts(change: Tick, one: Step, other: Step) -> bool:
    return one.middle < change.at <= other.middle


def _times(period: Period, zone: ZoneInfo) -> list[tuple[float, str]]:
    """Round local times within the period, with their labels."""
    length = period.end - period.start
    first = datetime.fromtimestamp(period.start, zone).date()
    if length > 2 * DAY:
        every = math.ceil(length / DAY / _MOST_TICKS - 0.01)
        starts_at_midnight = datetime.combine(first, time(), zone).timestamp() == period.start
        days = (
            first + timedelta(days=at * every + (not starts_at_midnight))
            for at in range(_MOST_TICKS + 1)
        )
        found = [(datetime.combine(day, time(), zone), _day(day, length)) for day in days]
    else:
        sizes = (1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720)
        every = next(size for size in sizes if length / 60 / size <= _MOST_TICKS)
        midnight = datetime.combine(first, time(), zone)
        moments = (midnight + timedelta(minutes=at) for at in range(0, 3 * 24 * 60, every))
        found = [(at, f"{at:%H:%M}" if at.hour or at.minute else _day(at, 0)) for at in moments]
    seconds = {at.timestamp(): label for at, label in found}
    # A label stands to the right of its tick, so the very end has no room for one.
    return [each for each in seconds.items() if 0 <= each[0] - period.start < 0.93 * length]


def _day(day: date, length: float) -> str:
    if length > 300 * DAY:
        return f"{day:%b %Y}"
    return f"{day:%a} {day.day}" if length <= 15 * DAY else f"{day.day} {day:%b}"
