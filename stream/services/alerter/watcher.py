"""Checks of every rule: what is new, what goes on and what is over. They write nothing."""

from msgspec.structs import replace

from stream.insight.spikes.matches import BATCH_KINDS
from stream.services.alerter.check import Check, Desk, Outcome
from stream.services.alerter.matches import check_matches, forget_matches
from stream.services.alerter.notes import Arrivals, BrandEdits, read_note
from stream.services.alerter.silences import check_silences
from stream.services.alerter.surges import check_surges
from stream.store.interface import PostStore


class Watcher:
    def __init__(self, store: PostStore) -> None:
        self.arrivals: Arrivals | None = None
        """As of the last check that found nothing new. The caller keeps it over restarts."""
        self._store = store
        self._unconfirmed: dict[tuple[object, ...], int] = {}
        self._troubled_since: dict[str, int] = {}

    @property
    def is_confirming(self) -> bool:
        return bool(self._unconfirmed)

    def check(self, desk: Desk, now: int) -> Outcome:
        troubled = {each: self._troubled_since.get(each, now) for each in desk.connectors.troubles}
        edits = read_note(desk.rows, "brands", BrandEdits) or BrandEdits()
        edits = edits.updated(desk.brands.watched, now)
        arrivals = Arrivals.of(self._store, now)
        before = self.arrivals or arrivals
        check = Check(self._store, desk, now, arrivals, before, edits, self._unconfirmed, troubled)
        check.note("brands", edits)

        check_surges(check)
        for name, rule in desk.rules.items():
            if BATCH_KINDS.intersection(rule.on):
                check_matches(check, name, rule)
            if "quiet" in rule.on:
                check_silences(check, name, rule)
        forget_matches(check)
        check.outcome.revised += [
            replace(each, end=now, is_withdrawn=True)
            for each in desk.incidents
            if each.end is None and each.id not in check.followed
        ]

        self._unconfirmed, self._troubled_since = check.unconfirmed, troubled
        # What is found now is news until it has been recorded, which the next check will see.
        if not (check.unconfirmed or check.outcome.new):
            self.arrivals = arrivals
        return check.outcome
