"""An incident in a marketer's words, for messages, the page and reports alike."""

from datetime import datetime, tzinfo

from stream.watch.incidents import Finding, Incident

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def headline(incident: Incident) -> str:
    """What happened. It has no tense, so it still holds next week."""
    finding = incident.findings[0]
    about = f" about {incident.brand}" if incident.brand else ""
    match finding.kind:
        case "negative":
            return f"A rise in negative posts{about}"
        case "volume":
            return f"A surge of posts{about}"
        case "theme":
            which = "A new theme" if finding.is_new else "A surging theme"
            return f"{which} in posts{about}: “{finding.theme}”"
        case "query":
            verb = "matches" if finding.posts == 1 else "match"
            return f"{counted(finding.posts, 'post')}{about} {verb} “{incident.rule}”"
        case "reach":
            return f"{counted(finding.posts, 'post')}{about} with a large reach"
        case "quiet":
            return f"No posts from {finding.source or 'any source'}"


def all_clear(incident: Incident) -> str:
    finding = incident.findings[0]
    about = f" about {incident.brand}" if incident.brand else ""
    match finding.kind:
        case "negative":
            return f"All clear: the rise in negative posts{about} is over"
        case "theme":
            return f"All clear: the surge of posts{about} on “{finding.theme}” is over"
        case "quiet":
            return f"All clear: the silence of {finding.source or 'the sources'} is over"
        case _:
            return f"All clear: the surge of posts{about} is over"


def accounts(incident: Incident, query: str | None = None) -> list[str]:
    """One for each finding. New words, which mostly come from the same posts, share one."""
    words = [each for each in incident.findings if each.is_word]
    others = ", ".join(f"“{each.theme}”" for each in words[1:])
    return [
        account(each, query)
        + (f" Also suddenly common: {others}." if each.is_word and others else "")
        for each in incident.findings
        if each not in words[1:]
    ]


def account(finding: Finding, query: str | None = None) -> str:
    """What was seen, against what is usual."""
    time, usual = length(finding.end - finding.start), finding.usual
    posts = counted(round(finding.observed), "post")
    match finding.kind:
        case "negative":
            against = "" if usual is None else f", against the usual {usual:.0%}"
            negative = counted(finding.posts, "negative post")
            return f"{finding.observed:.0%} of posts were negative{against}: {negative} in {time}."
        case "volume":
            return f"{posts} came in {time}{_against(finding)}."
        case "theme":
            against = ", where there were next to none" if finding.is_new else _against(finding)
            link = "with the word" if finding.is_word else "on"
            return f"{posts} {link} “{finding.theme}” came in {time}{against}."
        case "query":
            return f"{posts} matched {f'“{query}”' if query else 'the search'}{_against(finding)}."
        case "reach":
            least = "" if usual is None else f", and the alert is set at {usual:,.0f}"
            # Not "its": the sentence before may be about another post, which matched the query.
            which = "One post has a reach of" if finding.posts == 1 else "The largest reach is"
            return f"{which} about {finding.observed:,.0f} people{least}."
        case "quiet":
            against = "" if usual is None else f", where {_about(usual)} usual"
            cause = f" The source last reported: {finding.problem}" if finding.problem else ""
            return f"Nothing came for {time}{against}.{cause}"


def outcome(incident: Incident) -> str | None:
    """How it went in the end, once it has."""
    if incident.end is None or incident.is_batch:
        return None
    if incident.is_withdrawn:
        return "Its alert, brand or source was then changed, so it was no longer watched."
    lasted = f"It lasted {length(incident.end - incident.start)}"
    if not incident.posts:
        return f"{lasted}."
    return f"{lasted}, with {counted(incident.posts, 'post')}, {incident.negative:,} negative."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def length(seconds: float) -> str:
    """In its two largest units.

    >>> length(20), length(4830), length(2 * 86400 + 90)
    ('1 minute', '1 hour 20 minutes', '2 days')
    """
    left = max(round(seconds / 60), 1) * 60
    parts: list[str] = []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(counted(count, unit) if count else "")
    return " ".join(parts[:2]).strip()


def when(zone: tzinfo, start: float, end: float | None = None) -> str:
    """
    >>> from zoneinfo import ZoneInfo
    >>> when(ZoneInfo("Europe/Paris"), 0, 600), when(ZoneInfo("Asia/Dubai"), 0)
    ('Thu 1 Jan 1970, 01:00 to 01:10 CET', 'Thu 1 Jan 1970, 04:00 UTC+04')
    """
    first, last = (datetime.fromtimestamp(each, zone) for each in (start, end or start))
    if f"{first:%F %R %z}" == f"{last:%F %R %z}":
        return f"{_day(first)}, {_clock(first)}"
    if f"{first:%F %z}" == f"{last:%F %z}":
        return f"{_day(first)}, {first:%H:%M} to {_clock(last)}"
    return f"{_day(first)}, {_clock(first)} to {_day(last)}, {_clock(last)}"


def _day(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y}"


def _clock(moment: datetime) -> str:
    zone = f"{moment:%Z}"
    return f"{moment:%H:%M} {zone if zone.isalpha() else f'UTC{zone}'}"


def _against(finding: Finding) -> str:
    if (usual := finding.usual) is None:
        return ""
    if usual < 1 or finding.observed < 1.5 * usual:
        return f", where {_about(usual)} usual"
    times = finding.observed / usual
    return f", {times:,.{times < 9.95:d}f} times the usual {usual:,.0f}".replace(".0 ", " ")


def _about(usual: float) -> str:
    if usual < 1:
        return "fewer than 1 is"
    return f"about {usual:,.0f} {'is' if round(usual) == 1 else 'are'}"
