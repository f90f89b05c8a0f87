"""`polarity report`."""

import re
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from ensemble.errors import InputError
from stream.cli.options import Bootstrap, Config, Data, Prefix, Store, desk_settings
from stream.errors import ServiceError

if TYPE_CHECKING:
    from stream.store.interface import PostStore
    from stream.store.posts import Period

_WHOLE_DAYS = {"yesterday": 1, "week": 7}


def command(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The .html file.", show_default="standard output"),
    ] = None,
    brand: Annotated[
        str | None, typer.Option(metavar="NAME", help="The brand.", show_default="all brands")
    ] = None,
    period: Annotated[
        str,
        typer.Option(
            metavar="WHEN",
            help="week (the seven whole days before today), yesterday, a day such as 2030-01-31, "
            "FROM/TO as days or times, 24h, 7d, 30d or all.",
        ),
    ] = "week",
    time_zone: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as Europe/London.", show_default="the team's"),
    ] = None,
    data: Data = None,
    store: Store = None,
    config: Config = None,
    bootstrap: Bootstrap = None,
    prefix: Prefix = None,
) -> None:
    """Write a report on a brand and a period, as one HTML page that prints well.

    It works while the desk runs. If Kafka is away, it uses the store alone and says what it lacks.
    """
    from stream.cli.output import check_writable, open_output
    from stream.insight.report.content import gather, known_brand
    from stream.insight.report.rendering import report_page
    from stream.insight.report.sources import read_desk, sources_of
    from stream.kafka.connection import wait_for_broker
    from stream.store import open_store
    from stream.watch.in_force import BrandFollower
    from stream.watch.incidents import IncidentTopic
    from stream.watch.time_zone import named_zone, team_zone
    from stream.watch.topic import WatchTopic

    zone = named_zone(time_zone, "--time-zone") if time_zone else None
    if out:
        if out.suffix.lower() not in (".html", ".htm") and (out.is_file() or not out.exists()):
            raise InputError("End --out in .html. For a PDF, open that in a browser and print it.")
        check_writable(out, ())
    settings = desk_settings(data, config, bootstrap, prefix, store)

    watch, incidents = WatchTopic(settings.kafka), IncidentTopic(settings.kafka)
    brands, now = BrandFollower(settings.brands, watch), time.time()
    with open_store(settings, "read") as posts:
        _period(period, posts, ZoneInfo("UTC"), now)  # A mistake is better found before a wait.
        posts.summary()
        try:
            wait_for_broker(settings.kafka)
            watch.read_once()
            incidents.read_once()
        except ServiceError as error:
            print(f"warning: going on with the store alone. {error}", file=sys.stderr)
        zone = zone or team_zone(watch) or ZoneInfo("UTC")
        sources = sources_of(read_desk(settings, posts, brands), brands, incidents)
        chosen = known_brand(brand, sources.desk)
        report = gather(sources, chosen, _period(period, posts, zone, now), zone, now)
    page = report_page(report).encode()
    with open_output(out, ()) as output:
        output.write(page)
    for sentence in sources.missing:
        print(f"warning: {sentence}", file=sys.stderr)
    if not report.headline.current.posts:
        print("warning: the period has no posts. Choose another with --period.", file=sys.stderr)


def _period(spelling: str, store: "PostStore", zone: ZoneInfo, now: float) -> "Period":
    from stream.insight import figures
    from stream.store.posts import END_OF_TIME
    from stream.watch.reports import Days

    if spelling in _WHOLE_DAYS:
        today = datetime.fromtimestamp(now, zone).date()
        days = Days(today - timedelta(days=_WHOLE_DAYS[spelling]), today)
        return figures.period_between(*days.seconds(zone))
    if spelling in figures.RECENT:
        return figures.recent_period(spelling, now)
    if spelling == "all":
        return figures.whole_period(store, now)
    first, _, last = spelling.partition("/")
    try:
        start, end = _second(first, zone, False), _second(last or first, zone, True)
    except (ValueError, OverflowError):
        start = end = 0
    if not 0 <= start < end < END_OF_TIME:
        raise InputError(
            f"--period {spelling!r} is not a period. Give week, yesterday, 24h, 7d, 30d, all, a "
            "day, or the first and last day as 2030-01-01/2030-01-31."
        )
    return figures.period_between(start, end)


def _second(spelling: str, zone: ZoneInfo, is_end: bool) -> float:
    """A day that ends a period is part of it."""
    moment = datetime.fromisoformat(spelling)
    if is_end and re.fullmatch(r"\d{4}-?\d\d-?\d\d", spelling):
        moment += timedelta(days=1)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
