"""A scheduled report as a message."""

import calendar
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from stream.inputs.times import spell_time
from stream.insight.figures import period_between
from stream.insight.report.content import Sources, gather
from stream.insight.report.rendering import report_message
from stream.notify.message import Message
from stream.settings import Settings
from stream.watch.reports import Days, ReportRule

_LATE_SECONDS = 3600


def scheduled_message(
    sources: Sources,
    rule: ReportRule,
    days: Days,
    zone: ZoneInfo,
    settings: Settings,
    now: float,
    is_extra: bool = False,
) -> Message:
    """`is_extra` marks one that somebody asked for, outside the schedule."""
    start, end = days.seconds(zone)
    which = f"every {calendar.day_name[rule.weekday] if rule.every == 'week' else 'day'}"
    footer = f"This report is sent {which} at {rule.hour:02}:00."
    if is_extra:
        footer += " This is an extra one, sent on request."
    elif days.end - days.first > rule.span:
        footer += " Some could not be sent on time, so this one covers their days too."
    elif now > rule.sending_time(days.end, zone) + _LATE_SECONDS:
        footer += " This one could not be sent on time."
    if rule.brand and not _is_known(rule.brand, sources):
        gone = f"{rule.brand} is no longer among the brands watched. Change or remove this report."
        sources = replace(sources, missing=(*sources.missing, gone))
    link = None
    if page := settings.web.public_url or rule.page:
        times = (spell_time(datetime.fromtimestamp(each, UTC), "seconds") for each in (start, end))
        filters = {"period": "/".join(times)} | ({"brand": rule.brand} if rule.brand else {})
        link = f"{page}?{urlencode(filters, safe=':/')}"
    report = gather(sources, rule.brand, period_between(start, end), zone, now)
    return report_message(report, link, footer)


def _is_known(brand: str, sources: Sources) -> bool:
    return any(rule.name == brand for rule in sources.desk.rules)
