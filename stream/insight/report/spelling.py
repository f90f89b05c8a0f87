"""Numbers, times and users' text as a report writes them."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from stream.store.posts import Period

NONE = "–"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def whole(value: float) -> int:
    """Halves round away from zero, as they do on the page."""
    return int(math.copysign(math.floor(abs(value) + 0.5), value))


def points(ratio: float | None) -> str:
    """
    >>> points(-0.125), points(0.004), points(1), points(None)
    ('−13', '0', '+100', '–')
    """
    if ratio is None:
        return NONE
    return f"{size:+,}".replace("-", "−") if (size := whole(100 * ratio)) else "0"


def percent(ratio: float | None) -> str:
    return NONE if ratio is None else f"{whole(100 * ratio):,}%"


def roughly(count: int) -> str:
    """
    >>> roughly(950), roughly(882_400), roughly(5_401_000)
    ('950', '880,000', '5.4 million')
    """
    rounded = int(float(f"{count:.2g}"))
    return f"{rounded / 1e6:,g} million" if rounded >= 1e6 else f"{rounded:,}"


def between(ends: tuple[float, float]) -> str:
    return f"{points(ends[0])} to {points(ends[1])}"


def ordinal(place: int) -> str:
    """
    >>> [ordinal(place) for place in (2, 11, 23, 112)]
    ['2nd', '11th', '23rd', '112th']
    """
    endings = {} if place % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{place}{endings.get(place % 10, 'th')}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def excerpt(text: str, longest: int) -> str:
    """One line, without the marks that would turn the words after it round."""
    line = " ".join(_UNPRINTABLE.sub(" ", text).split())
    return line if len(line) <= longest else line[: longest - 1].rstrip() + "…"


def moment(second: float, zone: ZoneInfo) -> str:
    local = datetime.fromtimestamp(second, zone)
    return f"{local:%a} {local.day} {local:%b}, {local:%H:%M}"


def stretch(start: float, end: float | None, zone: ZoneInfo) -> str:
    if end is None:
        return f"Since {moment(start, zone)}"
    first, last = (datetime.fromtimestamp(each, zone) for each in (start, end))
    until = f"{last:%H:%M}" if first.date() == last.date() else moment(end, zone)
    return f"{moment(start, zone)} to {until}"


def long_date(second: float, zone: ZoneInfo) -> str:
    local = datetime.fromtimestamp(second, zone)
    return f"{local.day} {local:%B %Y}"


def period_name(period: Period, zone: ZoneInfo) -> str:
    """Whole days have no times.

    >>> period_name(Period(0, 7 * 86400, 1), ZoneInfo("UTC"))
    '1 to 7 January 1970'
    >>> period_name(Period(0, 3600, 1), ZoneInfo("Asia/Tokyo"))
    '1 January 1970, 09:00 to 10:00'
    """
    first, end = (datetime.fromtimestamp(each, zone) for each in (period.start, period.end))
    if _starts_a_day(first) and _starts_a_day(end):
        last, until = end.date() - timedelta(days=1), long_date(period.end - 1, zone)
        if first.date() == last:
            return f"{first:%A} {until}"
        month = "" if (first.year, first.month) == (last.year, last.month) else f" {first:%B}"
        return f"{first.day}{month}{'' if first.year == last.year else f' {first.year}'} to {until}"
    day = "" if first.date() == end.date() else f"{long_date(period.end, zone)}, "
    return f"{long_date(period.start, zone)}, {first:%H:%M} to {day}{end:%H:%M}"


def zone_name(zone: ZoneInfo, period: Period) -> str:
    """With its offset, or both where the clocks changed."""
    if zone.key == "UTC":
        return "UTC"
    offsets = (f"{datetime.fromtimestamp(at, zone):%z}" for at in (period.start, period.end - 1))
    spelt = [f"UTC{each[:3]}:{each[3:5]}".replace("-", "−") for each in dict.fromkeys(offsets)]
    return f"{zone.key.replace('_', ' ')} time ({', then '.join(spelt)})"


def _starts_a_day(local: datetime) -> bool:
    # Where clocks go forward at midnight, a day starts at 01:00.
    return local.timestamp() == datetime.combine(local, time(), local.tzinfo).timestamp()
