"""Which days a mailed report is due for."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from stream.watch.reports import Days, ReportRule

LONDON = ZoneInfo("Europe/London")


def at(spelling, zone=LONDON):
    return datetime.fromisoformat(spelling).replace(tzinfo=zone).timestamp()


@pytest.mark.parametrize("name", ["Europe/London", "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("hour", [0, 1, 2, 23])
def test_a_year_has_each_day_once_whatever_the_clocks_do(name, hour):
    zone, rule = ZoneInfo(name), ReportRule(every="day", hour=hour, notify=())
    start, reports, sent = int(at("2026-01-01T23:30", zone)), [], None
    for now in range(start, start + 365 * 86400 + 1, 3 * 3600):
        if days := rule.owed(max(start, now - 2 * 86400), sent, now, zone):
            reports.append(days)
            sent = days.end
    assert [each.first.timetuple().tm_yday for each in reports] == [*range(1, 366)]
    lengths = {end - first for first, end in (each.seconds(zone) for each in reports)}
    assert len(lengths) == 3 and sum(lengths) == 3 * 86400


def test_a_weekly_report_is_first_due_after_it_was_saved_and_makes_up_for_missed_ones():
    rule, saved = ReportRule(every="week", weekday=2, notify=()), at("2026-06-03T09:00")
    assert rule.owed(saved, None, at("2026-06-10T07:59"), LONDON) is None
    first = rule.owed(saved, None, at("2026-06-10T08:00"), LONDON)
    assert first == Days(date(2026, 6, 3), date(2026, 6, 10))
    assert rule.owed(saved, first.end, at("2026-06-11T08:00"), ZoneInfo("US/Hawaii")) is None
    assert rule.owed(saved, first.end, at("2026-06-26"), LONDON) == (first.end, date(2026, 6, 24))
    first, end = rule.owed(saved, first.end, at("2027-06-26"), LONDON)
    assert (end - first).days == 28


def test_a_new_address_or_time_is_owed_nothing_from_before():
    old = ReportRule(every="day", notify=("a",)).following(None, 1)
    assert [*ReportRule(every="day", notify=("a", "b")).following(old, 2).since.values()] == [1, 2]
    assert [*ReportRule(every="day", hour=6, notify=("a",)).following(old, 2).since.values()] == [2]
