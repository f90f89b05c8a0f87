"""A report as one HTML page with no script and nothing to fetch, and as a message."""

import re
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from stream.insight.report import chart, spelling, summary
from stream.insight.report.content import Report, end_of
from stream.insight.story import FEWEST_TO_RANK
from stream.notify import wording
from stream.notify.message import Attachment, Link, Message
from stream.store.posts import reach, readable

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
"""The page's Content-Security-Policy, which it also carries within it."""

_MOST_RIVALS, _MOST_THEMES, _MOST_PARTS = 12, 7, 6
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)


class League(NamedTuple):
    """Brands' names, the best first. Those with too few posts to rank come last."""

    table: list[str]
    others: list[str]
    silent: int
    places: dict[str, int]
    is_compared: bool
    """Whether any brand in the table has a change on the period before."""


def report_page(report: Report) -> str:
    return _templates().get_template("page.html").render(_context(report))


def file_name(report: Report) -> str:
    brand = re.sub(r"[^a-z0-9]+", "-", (report.brand or "").lower())[:40].strip("-")
    last_day = datetime.fromtimestamp(report.period.end - 1, report.zone)
    return "-".join(filter(None, ["report", brand, f"{last_day:%F}.html"]))


def report_message(report: Report, link: str | None, footer: str) -> Message:
    """The summary and the main figures, with the page attached."""
    context, now = _context(report), report.headline.current
    trust = spelling.between(now.net_interval) if now.net_interval else "unchecked"
    facts = (
        ("Net sentiment", f"{spelling.points(now.net_sentiment)} ({trust})"),
        ("Posts", f"{now.posts:,}"),
        ("Negative", spelling.percent(now.negative_share)),
    )
    return Message(
        f"{spelling.excerpt(context['title'], 60)}: report for {context['dates']}",
        (context["verdict"], *context["sentences"], *context["caveats"]),
        facts if now.posts else (),
        link=Link("Open in Polarity", link) if link else None,
        footer=f"{footer} Times are in {context['zone_name']}.",
        attachment=Attachment(file_name(report), report_page(report).encode(), "text/html"),
        html=_templates().get_template("mail.html").render(context, link=link, footer=footer),
    )


def _context(report: Report) -> dict[str, Any]:
    zone, league, period = report.zone, _league(report), report.period
    rows = report.overview.brands
    by_rule = groupby(sorted(report.matches, key=lambda e: e.rule), lambda e: e.rule)
    parts = [p for p in report.explanation.parts[:_MOST_PARTS] if spelling.whole(100 * p.change)]
    return {
        "report": report,
        "now": report.headline.current,
        "title": report.brand or ("All brands" if rows else "All posts"),
        "dates": spelling.period_name(period, zone),
        "dates_before": spelling.period_name(period.previous(), zone),
        "zone_name": spelling.zone_name(zone, period),
        "verdict": summary.verdict(report),
        "sentences": summary.sentences(report),
        "caveats": summary.caveats(report),
        "chart": chart.chart_of(report),
        "league": league,
        "league_scale": chart.Scale.holding(
            [rows[name].current for name in league.table if name in league.places], 0.01
        ),
        "themes": report.themes[:_MOST_THEMES],
        "parts": parts,
        "other_parts": (report.explanation.change or 0) - sum(part.change for part in parts),
        "matches": {rule: sum(e.findings[0].posts for e in each) for rule, each in by_rule},
        "moment": partial(spelling.moment, zone=zone),
        "stretch": partial(spelling.stretch, zone=zone),
        "made": spelling.long_date(report.made, zone),
    }


def _league(report: Report) -> League:
    rows, best_first = report.overview.brands, report.story.ranked[::-1]
    places = {name: place for place, name in enumerate(best_first, start=1)}
    by_size = sorted(rows, key=lambda name: (-rows[name].current.posts, name))
    heard = [name for name in by_size if rows[name].current.posts]
    own = [name for name in heard if name in report.sources.own_brands]
    wanted = [report.brand, report.story.subject, *best_first[:1], *best_first[-1:], *own, *heard]
    shown = [name for name in dict.fromkeys(wanted) if name in heard][:_MOST_RIVALS]
    ordered = [*best_first, *(name for name in heard if name not in places)]
    return League(
        [name for name in ordered if name in shown],
        [name for name in ordered if name not in shown],
        len(rows) - len(heard),
        places,
        any(summary.change_in(rows[name], "net_sentiment") for name in shown),
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "points": spelling.points,
        "percent": spelling.percent,
        "between": spelling.between,
        "excerpt": spelling.excerpt,
        "roughly": spelling.roughly,
        "counted": wording.counted,
        "thousands": "{:,}".format,
        "readable": readable,
    }
    templates.tests["web_address"] = lambda url: bool(_WEB_ADDRESS.fullmatch(url or ""))
    templates.globals |= {
        "POLICY": POLICY,
        "FEWEST_TO_RANK": FEWEST_TO_RANK,
        "FEWEST_FOR_A_POINT": chart.FEWEST_FOR_A_POINT,
        "change_in": summary.change_in,
        "end_of": end_of,
        "reach": reach,
        "wording": wording,
    }
    return templates
