"""The report in a few plain sentences, and what the reader must know to trust them."""

from typing import NamedTuple

from stream.insight.comparison import Comparison
from stream.insight.report.content import Report, size_of
from stream.insight.report.spelling import (
    between,
    listed,
    long_date,
    moment,
    ordinal,
    percent,
    points,
    whole,
)
from stream.insight.story import FEWEST_TO_RANK, is_close
from stream.insight.themes.applied import themes_settled
from stream.notify import wording
from stream.notify.wording import counted
from stream.store.posts import DAY

_BEFORE = {1: "the day before", 7: "the week before"}
_NOTICEABLE_GAP = 0.1  # Of the period.


class Change(NamedTuple):
    """On the period before. `tone` is `good`, `bad`, or empty for neither."""

    size: str
    note: str = ""
    tone: str = ""


def change_in(row: Comparison, measure: str) -> Change | None:
    """None where there is nothing to compare with."""
    chance = row.within_chance[measure]
    if not (row.current.posts and row.previous.posts):
        return None
    if chance is None:
        return Change("", "not comparable") if row.comparable_since else None
    now, before = getattr(row.current, measure), getattr(row.previous, measure)
    size = now / before - 1 if measure == "posts" else now - before
    shown = points(size) + ("%" if measure == "posts" else " pts")
    if chance:
        return Change(shown, "within chance")
    gain = whole(100 * size) * {"net_sentiment": 1, "negative_share": -1}.get(measure, 0)
    return Change(shown, "", "good" if gain > 0 else "bad" if gain < 0 else "")


def period_before(report: Report) -> str:
    days = (report.period.end - report.period.start) / DAY
    # A day on which the clocks change is an hour longer or shorter.
    is_whole = abs(days - round(days)) < 0.05
    return _BEFORE.get(round(days) if is_whole else 0, "the period before")


def verdict(report: Report) -> str:
    """The one sentence for somebody who reads nothing else."""
    now, about = report.headline.current, f" about {report.brand}" if report.brand else ""
    if not now.posts:
        return f"There were no posts{about} in this period."
    if now.posts < FEWEST_TO_RANK:
        were = "was" if now.posts == 1 else "were"
        return f"There {were} only {counted(now.posts, 'post')}{about}: too few to judge by."
    subject = f"Net sentiment {f'towards {report.brand}' if report.brand else 'across all posts'}"
    net, before = points(now.net_sentiment), period_before(report)
    was = points(report.headline.previous.net_sentiment)
    change = change_in(report.headline, "net_sentiment")
    if not (change and change.size):
        return f"{subject} was {net}."
    if not change.tone:
        return f"{subject} was {net}, with no clear change on {before}."
    way = "rose" if change.tone == "good" else "fell"
    return f"{subject} {way} to {net}, from {was} {_during(before)}."


def sentences(report: Report) -> list[str]:
    """Those that follow the verdict."""
    if report.headline.current.posts < FEWEST_TO_RANK:
        parts = [_emptiness(report), _incidents(report)]
    else:
        parts = [each(report) for each in (_volume, _standing, _turn, _themes, _incidents)]
    return [each for each in parts if each]


def caveats(report: Report) -> list[str]:
    """What is missing from the figures, or not alike within them."""
    period, zone, notes = report.period, report.zone, [*report.sources.missing]
    length = period.end - period.start
    if (since := report.headline.comparable_since) and since.time > period.previous().start:
        cause = {
            "model": "were judged by an earlier model",
            "rule": f"were matched by an earlier rule for {since.brand}",
        }[since.reason]
        notes.append(
            f"Posts before {moment(since.time, zone)} {cause}, so a difference across that time is "
            "no change of mood." + ("" if since.lasting else " They are being brought up to date.")
        )
    if not themes_settled(report.sources.desk.store.facts()):
        notes.append("A change of themes was still being applied, so their counts may be too low.")
    totals, extent = report.stored.totals, report.stored.extent
    if totals and totals[0] < period.end and period.start <= totals[1]:
        notes.append(
            f"Up to {long_date(totals[1], zone)} some posts are kept only as totals for each UTC "
            "day. They count in the figures, but have no themes and cannot be quoted."
        )
    first = min([*(totals or ()), *(extent or ())], default=0)
    if period.start + _NOTICEABLE_GAP * length < first < period.end:
        notes.append(f"The earliest post collected is from {moment(first, zone)}.")
    if period.end - _NOTICEABLE_GAP * length > report.made:
        notes.append(f"The period was not over when this was made, on {moment(report.made, zone)}.")
    return notes


def _during(before: str) -> str:
    return before if before in _BEFORE.values() else f"in {before}"


def _emptiness(report: Report) -> str | None:
    if before := report.headline.previous.posts:
        return f"{period_before(report).capitalize()} had {counted(before, 'post')}."
    if report.headline.current.posts:
        return None
    if not (extent := report.stored.extent):
        return "No posts are stored."
    first, last = (long_date(each, report.zone) for each in extent)
    if report.period.start > extent[1] or report.period.end <= extent[0]:
        return f"The stored posts are from {first}{f' to {last}' * (first != last)}."
    return None


def _volume(report: Report) -> str:
    now, before = report.headline.current, report.headline.previous
    negative, _, positive = now.split or (0, 0, 0)
    against = ""
    if report.headline.within_chance["posts"] is False:
        ratio = now.posts / before.posts
        amount = f"{percent(abs(ratio - 1))} {'more' if ratio > 1 else 'fewer'} than"
        amount = f"{ratio:,.1f} times as many as".replace(".0 ", " ") if ratio >= 2 else amount
        against = f" That is {amount} {_during(period_before(report))}."
    trust = (
        f"A checked sample puts net sentiment in the range {between(now.net_interval)}."
        if now.net_interval
        else "These figures are the model’s own, and unchecked."
    )
    return (
        f"There were {counted(now.posts, 'post')}.{against} Of them, {percent(negative)} were "
        f"negative and {percent(positive)} positive. {trust}"
    )


def _standing(report: Report) -> str | None:
    best_first, rows = report.story.ranked[::-1], report.overview.brands
    if len(best_first) < 2:
        return None

    def scored(name: str) -> str:
        return f"{name} ({points(rows[name].current.net_sentiment)})"

    def place(name: str) -> str:
        at = best_first.index(name)
        rank = {0: "first", len(best_first) - 1: "last"}.get(at, ordinal(at + 1))
        neighbours = [best_first[n] for n in (at - 1, at + 1) if 0 <= n < len(best_first)]
        close = [each for each in neighbours if is_close(rows[name].current, rows[each].current)]
        doubt = f", though too close to {listed([*map(scored, close)])} to be sure" if close else ""
        return f"came {rank} of {len(best_first)} brands{doubt}"

    best, worst = best_first[0], best_first[-1]
    if report.brand:
        if report.brand not in best_first:
            return None
        leader = "" if report.brand == best else f" {scored(best)} scored highest."
        return f"{report.brand} {place(report.brand)}.{leader}"
    close = report.story.worst[1:]
    doubt = f"{len(close)} others" if len(close) > 2 else listed([*map(scored, close)])
    said = f"{scored(best)} scored highest and {scored(worst)} lowest"
    if best in close:
        said += ", but the brands are too close to rank"
    elif close:
        said += f", too close to {doubt} to be sure"
    own = [name for name in best_first if name in report.sources.own_brands]
    others = [f"{scored(name)} {place(name)}." for name in own if name not in (best, worst)]
    return " ".join([f"{said}.", *others[:2]])


def _turn(report: Report) -> str | None:
    story, zone = report.story, report.zone
    whose = "Sentiment" if report.brand or not story.subject else f"Sentiment for {story.subject}"
    if (trouble := story.trouble) and trouble.fall:
        after = "had not recovered by the end of the period"
        after = f"then came back to {points(trouble.recovery)}" if trouble.end else after
        start = moment(trouble.start, zone)
        return f"{whose} fell from {between(trouble.fall)} around {start}, and {after}."
    if trouble and trouble.surge:
        return (
            f"{story.subject} drew {whole(trouble.surge)} times its usual peak of posts from "
            f"{moment(trouble.start, zone)}."
        )
    if shifts := report.headline.shifts:
        at, before, level = shifts[-1]
        way = "rose" if level > before else "fell"
        return f"Sentiment {way} from {between((before, level))} around {moment(at, zone)}."
    return None


def _themes(report: Report) -> str | None:
    largest = [f"“{row.name}” ({percent(row.current.share)})" for row in report.themes[:3]]
    if not largest:
        return None
    said = f"The largest {'themes were' if largest[1:] else 'theme was'} {listed(largest)}."
    change = report.explanation.change
    if not change or report.explanation.within_chance is not False:
        return said
    for part in report.explanation.parts:
        if part.kind in ("theme", "suggested") and part.change / change >= 0.2:
            size = counted(abs(whole(100 * part.change)), "point")
            way, mood = ("rise", "better") if change > 0 else ("fall", "worse")
            amount = "More" if (part.share_after or 0) > (part.share_before or 0) else "Less"
            is_of_mood = abs(part.from_mood) > abs(part.from_share)
            cause = f"A {mood} mood on" if is_of_mood else f"{amount} talk of"
            return f"{said} {cause} “{part.name}” accounts for {size} of the {way}."
    return said


def _incidents(report: Report) -> str | None:
    if not (groups := report.incidents):
        return None
    largest = max(groups, key=size_of)[0]
    what, when = wording.headline(largest), moment(largest.start, report.zone)
    count = f"There were {len(groups):,} incidents. The largest began" if groups[1:] else ""
    return f"{count or 'There was one incident,'} on {when}: {what[0].lower()}{what[1:]}."
