"""What a report holds. Every figure comes from the functions behind the page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from ensemble.errors import InputError
from stream.insight.comparison import Comparison
from stream.insight.figures import in_longer_steps
from stream.insight.overview import Overview, overview_of
from stream.insight.report.notable import NotablePosts, notable_posts
from stream.insight.story import Story, story_of
from stream.insight.themes.changes import Explanation, explain_change
from stream.insight.themes.table import ThemeDesk, ThemeRow, theme_table
from stream.store.interface import StoreSummary
from stream.store.posts import DAY, Period, PostQuery
from stream.watch.brand_checks import name_key
from stream.watch.incidents import Incident

_ENOUGH_FOR_A_STEP, _FEWEST_STEPS = 40, 6
_MOST_INCIDENTS = 12
_ROUND_STEPS = (*(minutes * 60 for minutes in (5, 15, 60, 120, 360, 720)), DAY, 2 * DAY, 7 * DAY)


@dataclass(frozen=True)
class Sources:
    """What a report is made from."""

    desk: ThemeDesk
    own_brands: frozenset[str]
    incidents: Sequence[Incident] | None
    """Of any time and brand. None if they could not be read."""
    alerted_brands: frozenset[str | None]
    """Those that have an alert. None stands for every brand."""
    missing: tuple[str, ...] = ()
    """Sentences on what could not be read."""


@dataclass(frozen=True)
class Report:
    brand: str | None
    zone: ZoneInfo
    made: float
    sources: Sources
    stored: StoreSummary
    overview: Overview
    trend: Overview
    """The same posts, in steps that are long enough to draw."""
    story: Story
    themes: list[ThemeRow]
    """The team's own if any has posts, and else suggested ones. Largest first."""
    explanation: Explanation
    incidents: list[list[Incident]]
    """Earliest first. Those of one brand that overlap, as under two rules, are one group."""
    matches: list[Incident]
    """The batches of posts that matched a query or had a large reach."""
    posts: NotablePosts

    @property
    def period(self) -> Period:
        return self.overview.period

    @property
    def headline(self) -> Comparison:
        return self.overview.headline

    @property
    def main_incidents(self) -> list[list[Incident]]:
        """The largest, earliest first."""
        largest = sorted(self.incidents, key=size_of, reverse=True)[:_MOST_INCIDENTS]
        return sorted(largest, key=lambda group: group[0].start)

    @property
    def has_alerts(self) -> bool:
        alerted = self.sources.alerted_brands
        return bool(alerted & {None, self.brand} if self.brand else alerted)


def gather(
    sources: Sources, brand: str | None, period: Period, zone: ZoneInfo, now: float
) -> Report:
    desk, query = sources.desk, PostQuery(period.start, period.end, brand)

    def overview_in(steps: Period) -> Overview:
        return overview_of(desk.store, desk.evidence, steps, query, [b.name for b in desk.rules])

    overview = overview_in(period)
    themes = [row for row in theme_table(desk, period, query).rows if row.current.posts]
    if kept := [row for row in themes if not row.suggestion]:
        themes, desk = kept, desk._replace(suggester=None)
    incidents = [
        each
        for each in sources.incidents or ()
        if each.start < period.end and (each.end is None or each.end > period.start)
        if brand is None or each.brand in (None, brand)
    ]
    return Report(
        brand,
        zone,
        now,
        sources,
        desk.store.summary(),
        overview,
        overview_in(_trend_steps(overview)),
        story_of(overview, brand),
        themes,
        explain_change(desk, period, query),
        _overlapping([each for each in incidents if not each.is_batch]),
        [each for each in incidents if each.is_batch],
        notable_posts(desk.store, desk.rules, query),
    )


def known_brand(name: str | None, desk: ThemeDesk) -> str | None:
    """The brand as the desk spells it. A slip must not make a report that nobody said anything."""
    names = [*dict.fromkeys([*(rule.name for rule in desk.rules), *desk.store.summary().brands])]
    if not name or name in names:
        return name or None
    for each in names:
        if name_key(each) == name_key(name):
            return each
    choices = ", ".join(names[:10]) + (", …" if names[10:] else "")
    remedy = f"Choose one of: {choices}." if names else "This desk has no brands yet."
    raise InputError(f"No brand is named {name[:100]!r}. {remedy}")


def end_of(group: Sequence[Incident]) -> int | None:
    """None while any of them lasts."""
    ends = [each.end for each in group if each.end is not None]
    return max(ends) if len(ends) == len(group) else None


def size_of(group: Sequence[Incident]) -> int:
    return max(each.posts or each.findings[0].posts for each in group)


def _trend_steps(overview: Overview) -> Period:
    """The shortest steps that hold enough posts for a line, which would else be mostly noise."""
    period = in_longer_steps(overview.period)
    length, posts = period.end - period.start, overview.headline.current.posts
    steps = [period.step, *(s for s in _ROUND_STEPS if period.step < s <= length / _FEWEST_STEPS)]
    enough = (step for step in steps if posts * step / length >= _ENOUGH_FOR_A_STEP)
    return replace(period, step=next(enough, steps[-1]))


def _overlapping(incidents: Sequence[Incident]) -> list[list[Incident]]:
    groups: list[list[Incident]] = []
    latest: dict[object, list[Incident]] = {}
    for each in sorted(incidents, key=lambda each: (each.start, each.id)):
        first = each.findings[0]
        subject = each.brand, first.kind == "quiet", first.source
        if (group := latest.get(subject)) and each.start <= (end_of(group) or each.start):
            group.append(each)
        else:
            latest[subject] = [each]
            groups.append(latest[subject])
    return groups
