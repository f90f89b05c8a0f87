"""Opening and ending the incidents of sources that have gone quiet."""

from msgspec.structs import replace as revised

from stream.insight.spikes import describing, silences
from stream.insight.spikes.counts import MINUTE
from stream.services.alerter.check import Check
from stream.store.posts import PostQuery
from stream.watch.alerts import AlertRule
from stream.watch.incidents import Incident

_TROUBLE_MINUTES = 10


def check_silences(check: Check, name: str, rule: AlertRule) -> None:
    connectors, earlier = check.desk.connectors, check.incidents_of(name, ["quiet"])
    sources = silences.watched_sources(check.frame, rule)
    if not rule.source:
        sources += sorted(connectors.troubles.keys() - set(sources))
        sources += {it.findings[0].source for it in earlier if it.end is None} - set(sources)
    for source in sources:
        if source in connectors.switched_off:
            continue
        own = [each for each in earlier if each.findings[0].source == source]
        last = own[0] if own else None
        if last and last.end is None:
            _follow_silence(check, last, source)
        elif not last or check.now >= last.fired + silences.PAUSE_SECONDS:
            silence = _silence(check, rule, source)
            if silence and silence.fired > ((last and last.end) or 0):
                check.add(silences.silence_incident(name, silence, check.now))


def _silence(check: Check, rule: AlertRule, source: str | None) -> silences.Silence | None:
    problem = check.desk.connectors.troubles.get(source or "")
    found = [] if check.desk.indexer_is_behind else silences.silences(check.frame, rule, source)
    if found and found[-1].end is None:
        return found[-1]._replace(problem=problem)
    since = int(check.troubled_since.get(source or "", check.now))
    if problem and check.now - since >= MINUTE * (rule.quiet_minutes or _TROUBLE_MINUTES):
        return silences.Silence(source, since, check.now, None, None, problem)
    return None


def _follow_silence(check: Check, incident: Incident, source: str | None) -> None:
    check.followed.add(incident.id)
    if source in check.desk.connectors.troubles:
        return
    query = PostQuery(incident.start, source=source, mode="live", status="any")
    was_only_trouble = incident.findings[0].problem and incident.findings[0].usual is None
    if was_only_trouble or check.store.search(query, 1).posts:
        shown = incident.filter | {"to": describing.iso_time(check.now + MINUTE)}
        check.outcome.revised.append(revised(incident, end=check.now, filter=shown))
