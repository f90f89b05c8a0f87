"""Opening, extending and ending the incidents of surges."""

from dataclasses import replace

from msgspec.structs import replace as revised

from stream.insight.spikes import describing
from stream.insight.spikes.changes import Circumstances
from stream.insight.spikes.counts import HOUR, MANY_BRANDS, MINUTE
from stream.insight.spikes.preview import watched_brands
from stream.insight.spikes.signals import CALM_MINUTES
from stream.insight.spikes.surges import SURGE_KINDS, BrandSurges, Surge
from stream.services.alerter.check import Check
from stream.store.posts import Period, PostQuery, epoch_seconds
from stream.watch.incidents import Incident

_CALM_SECONDS = CALM_MINUTES * MINUTE
_LONGEST_OUTAGE, _REVISE_SECONDS = 6 * HOUR, 5 * MINUTE
_MOST_FINDINGS = 6


def check_surges(check: Check) -> None:
    desk, by_brand = check.desk, dict[str | None, list[str]]()
    for name, rule in desk.rules.items():
        if rule.brand and rule.brand not in (*desk.brands.watched, *check.store.summary().brands):
            check.outcome.remarks[name] = f"There is no brand named “{rule.brand}” any more."
        elif SURGE_KINDS.intersection(rule.on):
            brands = [*desk.brands.watched] or check.store.summary().brands
            for brand in watched_brands(rule, brands):
                by_brand.setdefault(brand, []).append(name)
    learning: dict[str, list[str]] = {}
    known = _circumstances(check)
    frame = replace(check.frame, many_brands=len(by_brand) >= MANY_BRANDS)
    for brand, names in by_brand.items():
        found = BrandSurges(frame, brand, known)
        for name in names:
            if is_learning := found.is_learning(desk.rules[name]):
                learning.setdefault(name, []).append(brand or "all posts")
            _follow_surges(check, name, found, is_learning)
    for name, brands in learning.items():
        listed = ", ".join(brands[:3]) + (" and others" if len(brands) > 3 else "")
        check.outcome.remarks[name] = (
            f"Learning what is usual for {listed}. That takes up to two hours of posts, and "
            "starts again after a change of source, brand or model."
        )


def _circumstances(check: Check) -> Circumstances:
    desk, words = check.desk, dict[str | None, list[str]]()
    for each in desk.incidents:
        if each.end is None:
            words.setdefault(each.brand, []).extend(
                it.theme for it in each.findings if it.is_word and it.theme
            )
    return Circumstances(
        desk.connectors.known,
        desk.connectors.edited,
        check.edits.times,
        desk.only_brands or bool(desk.connectors.known),
        desk.themes_unsettled,
        words,
    )


def _follow_surges(check: Check, name: str, found: BrandSurges, is_learning: bool) -> None:
    earlier = [each for each in check.incidents_of(name, SURGE_KINDS) if each.brand == found.brand]
    surges = found.surges(check.desk.rules[name])
    for incident in (each for each in earlier if each.end is None):
        own = [each for each in surges if each.end > incident.start - _CALM_SECONDS]
        own = [each for each in own if each.start < _shown_until(incident) + _CALM_SECONDS]
        surges = [each for each in surges if each not in own]
        _follow(check, incident, own, is_learning)
    for surge in surges:
        ends = [
            it.end for it in earlier if it.end and it.start < surge.end and surge.start < it.end
        ]
        if ends:
            # It was told and cleared. Only if it has since run on for long is it news again.
            if surge.is_over or surge.end < max(ends) + HOUR:
                continue
            surge = surge._replace(start=max(ends), fired=check.now)
        is_news = not surge.is_over or check.arrivals.grew(
            check.arrivals_before, surge.query.start, surge.query.end
        )
        if is_news and check.is_confirmed(name, found.brand, surge.is_over):
            check.add(found.described(surge, name, check.now, check.desk.brands.rules))


def _follow(check: Check, incident: Incident, surges: list[Surge], is_learning: bool) -> None:
    """An open incident grows with its surge, and ends once that has been calm for a while."""
    check.followed.add(incident.id)
    shown = _shown_until(incident)
    until = max([shown, *(each.query.end for each in surges)])
    end = max([incident.start + 1, *(each.end for each in surges)]) if surges else shown
    is_over = all(each.is_over for each in surges) and check.now >= end + _CALM_SECONDS
    # With no posts coming in, or nothing to hold them against, calm means nothing.
    is_blind = is_learning or check.desk.indexer_is_behind or not check.arrivals.any_since(until)
    is_blind |= check.desk.themes_unsettled and incident.findings[0].kind == "theme"
    is_over &= not is_blind or check.now > until + _LONGEST_OUTAGE
    findings = {(each.kind, each.theme): each for each in incident.findings}
    for each in (finding for surge in surges for finding in surge.findings):
        if len(findings) < _MOST_FINDINGS:
            findings.setdefault((each.kind, each.theme), each)
    if is_over or until >= shown + _REVISE_SECONDS or len(findings) > len(incident.findings):
        whole = Period(incident.start, until, until - incident.start)
        query = check.frame.firing(PostQuery(brand=incident.brand))
        tallies = check.store.tallies(whole, query)
        check.outcome.revised.append(
            revised(
                incident,
                end=end if is_over else None,
                findings=list(findings.values()),
                filter=incident.filter | {"to": describing.iso_time(until)},
                posts=sum(each.posts for each in tallies),
                negative=sum(each.negative for each in tallies),
            )
        )


def _shown_until(incident: Incident) -> int:
    return int(epoch_seconds(incident.filter.get("to")) or incident.fired)
