"""A file's times in UTC, with 01/02/2024 read the way that the other rows show."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from stream.inputs.files.log import FileLog, quoted
from stream.inputs.files.lookahead import look_ahead
from stream.inputs.files.options import DateOrder, ReadOptions
from stream.inputs.files.rows import Row
from stream.inputs.times import time_zone, utc_time

_NUMERIC_DATE = re.compile(r"(?<![\d:/.-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?![\d/.])", re.ASCII)
_SPOKEN = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_DAYS_COMPARED = 20


def with_times(
    rows: Iterator[Row], options: ReadOptions, live: bool, log: FileLog
) -> Iterator[Row]:
    """Set each post's `created_at`. A post whose time cannot be read is kept without one."""
    order, usual_zone = options.date_order, time_zone(options.time_zone or "")
    if options.time_zone and not usual_zone:
        raise log.error(f"{quoted([options.time_zone])} is not a time zone, such as Europe/Paris.")
    while (row := next(rows, None)) is not None:
        if row.time and (date := _NUMERIC_DATE.search(row.time)):
            if order is None:
                order, rows = _settle_order(row, date, rows, live, log)
            log.findings.date_order = order
            if not _fits(date, order):
                raise log.error(
                    f"line {row.line}: {quoted([row.time])} cannot be read {_SPOKEN[order]}, as "
                    "the other dates are. Correct it, or check --date-order."
                )
            if order == "ymd":
                iso = f"20{date[1]}-{date[3]:0>2}-{date[4]}"
                row.time = row.time[: date.start()] + iso + row.time[date.end() :]
        if row.time:
            zone = time_zone(row.zone) if row.zone else usual_zone
            if row.zone and not zone:
                log.note(
                    f"warning: line {row.line}: {quoted([row.zone])} is not a known time zone. "
                    "Such times are read as UTC",
                    topic="bad zones",
                )
            row.post.created_at = utc_time(row.time, order == "dmy", zone)
            if row.post.created_at is None:
                log.note(
                    f"warning: line {row.line}: {quoted([row.time])} is not a time. Such posts "
                    "are kept without one; --time-column names another column",
                    topic="bad times",
                )
        yield row


def _shown_order(date: re.Match[str]) -> DateOrder | None:
    first, second = int(date[1]), int(date[3])
    if min(first, second) > 12 or max(first, second) not in range(13, 32):
        return None
    return "dmy" if first > 12 else "mdy"


def _fits(date: re.Match[str], order: DateOrder) -> bool:
    if order == "ymd":
        return len(date[1]) == len(date[4]) == 2
    return _shown_order(date) in (None, order)


def _year_or_day(
    date: re.Match[str], rest: Iterator[Row], live: bool
) -> tuple[DateOrder | None, Iterator[Row]]:
    """24/03/15 is in 2024 or in 2015. A file's posts are close together, and not in the future.

    None if the dates fit both equally well.
    """
    days = {date[0]: date}

    def settled(later: Row) -> bool:
        if other := _NUMERIC_DATE.search(later.time):
            days[other[0]] = other
        return len(days) >= _DAYS_COMPARED or bool(other and not _fits(other, "ymd"))

    if not live:
        rest = look_ahead(rest, settled)
    if not all(_fits(each, "ymd") for each in days.values()):
        return "dmy", rest
    parts = [(int(each[1]), int(each[3]), int(each[4])) for each in days.values()]
    year_first, day_first = _span(parts), _span([each[::-1] for each in parts])
    if year_first == day_first != timedelta.max:
        return None, rest
    return "ymd" if year_first < day_first else "dmy", rest


def _span(dates: list[tuple[int, int, int]]) -> timedelta:
    """From the first to the last (year, month, day). Endless if one is no day of the past."""
    try:
        # Years from 69 on are in the last century, as POSIX has it.
        days = [datetime(y + (2000 if y < 69 else 1900), m, d, tzinfo=UTC) for y, m, d in dates]
    except ValueError:
        return timedelta.max
    is_past = max(days) < datetime.now(UTC) + timedelta(days=1)
    return max(days) - min(days) if is_past else timedelta.max


def _settle_order(
    row: Row, date: re.Match[str], rest: Iterator[Row], live: bool, log: FileLog
) -> tuple[DateOrder, Iterator[Row]]:
    shown = _shown_order(date)
    if shown == "dmy" and _fits(date, "ymd"):
        likely, rest = _year_or_day(date, rest, live)
        if likely != "dmy":
            log.note(
                f"warning: line {row.line}: {quoted([row.time])} could have the year or the day "
                f"first. Reading dates {_SPOKEN[likely or 'dmy']}; --date-order ymd or dmy "
                "settles it"
            )
            return likely or "dmy", rest

    def settled(later: Row) -> bool:
        nonlocal shown
        other = _NUMERIC_DATE.search(later.time)
        shown = _shown_order(other) if other else None
        return shown is not None

    if shown is None and not live:
        rest = look_ahead(rest, settled)
    if shown:
        log.note(f"dates are {_SPOKEN[shown]}")
        return shown, rest
    usual: DateOrder = "dmy" if date[2] == "." else "mdy"
    log.note(
        f"warning: line {row.line}: {quoted([row.time])} could have the day or the month first. "
        f"Reading dates {_SPOKEN[usual]}; --date-order dmy or mdy settles it"
    )
    return usual, rest
