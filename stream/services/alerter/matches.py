"""Telling of the posts that match a query or have the reach, each text once."""

from dataclasses import replace

from stream.insight.spikes import matches
from stream.services.alerter.check import Check, digest
from stream.services.alerter.notes import Told, read_note
from stream.watch.alerts import AlertRule

_MATCHES_READ = 500


def check_matches(check: Check, name: str, rule: AlertRule) -> None:
    kinds = sorted(matches.BATCH_KINDS.intersection(rule.on))
    looks_for = digest(kinds, rule.brand, rule.query, rule.reach)
    told = read_note(check.desk.rows, f"told/{name}", Told) or Told()
    if told.looks_for != looks_for:
        told = Told(looks_for, int(check.desk.saved_at[name]), told.digests, told.pace)
        check.note(f"told/{name}", told)
    if check.now < told.pace.next_at:
        return
    # A brand's new rule finds old posts, which are no news.
    edited = int(check.edits.times.get(rule.brand or "", 0))
    frame = replace(check.frame, start=max(check.frame.start, told.since, edited))
    found = matches.find_matches(frame, rule, bool(check.desk.brands.watched), _MATCHES_READ)
    known = set(told.digests)
    new = [each for each in found if each.digest not in known]
    if not new or not check.is_confirmed(name, "matches"):
        return
    batch = matches.batch_incident(frame, name, rule, new, check.now, len(new) >= _MATCHES_READ)
    check.add(matches.with_usual(frame, rule, batch))
    digests = list(dict.fromkeys([*(each.digest for each in found), *told.digests]))
    # Past that many, the older ones cannot be told apart from new ones, so they are left.
    since = check.now + 1 if len(found) >= _MATCHES_READ else told.since
    pace = told.pace.after_batch(check.now)
    check.note(f"told/{name}", Told(looks_for, since, digests[: 2 * _MATCHES_READ], pace))


def forget_matches(check: Check) -> None:
    """Drop the notes of rules that no longer look for any."""
    rules = check.desk.rules
    wanted = {f"told/{name}" for name in rules if matches.BATCH_KINDS.intersection(rules[name].on)}
    stale = (key for key in check.desk.rows if key.startswith("told/") and key not in wanted)
    check.outcome.notes |= dict.fromkeys(stale)
