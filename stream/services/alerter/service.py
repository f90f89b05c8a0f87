"""The running alerter, in `polarity alerter` or inside the page."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import cast

import msgspec
from prometheus_client import CollectorRegistry, Counter, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.inputs.live.health import HealthTopic
from stream.insight.spikes.counts import HOUR
from stream.insight.themes.applied import themes_settled
from stream.monitoring import MonitoringServer, new_registry
from stream.services.alerter.baselines import KeptBaselines
from stream.services.alerter.check import Desk
from stream.services.alerter.courier import Courier
from stream.services.alerter.leadership import Leadership
from stream.services.alerter.ledger import PENDING, Ledger
from stream.services.alerter.notes import Arrivals, read_note
from stream.services.alerter.sources import Connectors
from stream.services.alerter.watcher import Watcher
from stream.services.indexer.history.plan import PLAN_FACT
from stream.services.indexer.history.progress import Progress
from stream.services.indexer.lookout import Lookout
from stream.services.indexer.sharing import work_clock
from stream.services.indexer.status import reported_status
from stream.services.indexer.topics import check_names
from stream.settings import Settings
from stream.store import open_store
from stream.store.backlog import Step
from stream.store.interface import PostStore
from stream.watch.alerts import ALERT_KINDS, AlertRule, usable_alerts
from stream.watch.in_force import BrandFollower
from stream.watch.incidents import HEARTBEAT_SECONDS, AlerterStatus, Incident, IncidentTopic, Stage
from stream.watch.time_zone import team_zone
from stream.watch.topic import WatchTopic

log = logging.getLogger(__name__)

_TICK_SECONDS, _REPORT_TICK_SECONDS = 0.5, 5
_LEAST_PAUSE, _LONGEST_PAUSE, _IDLE_PAUSE = 2, 30, 60
_PAUSE_OVER_WORK = 20  # So that checks take about a twentieth of a core at most.
_BEHIND_SECONDS, _POSTS_WITHOUT_THEMES = 120, 500


def run_alerter(settings: Settings) -> None:
    """Watch until interrupted, with no page."""
    registry = new_registry()
    with ExitStack() as running:
        store = running.enter_context(open_store(settings, "read"))
        watch = running.enter_context(closing(WatchTopic(settings.kafka)))
        health = running.enter_context(closing(HealthTopic(settings.kafka)))
        incidents = running.enter_context(closing(IncidentTopic(settings.kafka)))
        brands = BrandFollower(settings.brands, watch)
        alerter = Alerter(settings, store, brands, health, incidents, registry)
        running.enter_context(
            MonitoringServer(registry, settings.alerter, not_ready=alerter.not_ready)
        )
        log.info("The store is %s", store.name)
        for part in (watch, health, incidents, alerter):
            part.start()
        running.callback(alerter.stop)
        threading.Event().wait()


class Alerter(Collector):
    """Any number may run. One is active, and the others wait to take its place."""

    def __init__(
        self,
        settings: Settings,
        store: PostStore,
        brands: BrandFollower,
        health: HealthTopic,
        incidents: IncidentTopic,
        registry: CollectorRegistry,
    ) -> None:
        self._settings, self._store, self._brands = settings, store, brands
        self._watch, self._health, self._topic = brands.watch, health, incidents
        self._leadership, self._ledger = Leadership(settings.kafka, incidents), Ledger(incidents)
        self._clock, self._lookout = work_clock(settings), Lookout(settings, store)
        self._baselines = KeptBaselines(store, self._clock)
        self._watcher = Watcher(cast(PostStore, self._baselines))
        self._courier = Courier(self._ledger, self._send, registry)
        self._status = AlerterStatus()
        """As it is now. `at` is when it was last written."""
        self._checked_at, self._next_check, self._checked = 0.0, 0.0, object()
        self._stopping = threading.Event()
        self._fired = Counter(
            "polarity_alerter_incidents", "Incidents.", ["kind"], registry=registry
        )
        for kind in ALERT_KINDS:
            self._fired.labels(kind)
        registry.register(self)

    def start(self) -> None:
        """The topics that it was given are the caller's to start."""
        self._thread = threading.Thread(target=self._run, name="alerter", daemon=True)
        self._thread.start()
        threading.Thread(target=self._mail_reports, name="reports", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(timeout=2)
        self._courier.wait(5)
        self._leadership.close()

    @property
    def refusal(self) -> str | None:
        """Why this user can have no alerts at all."""
        return self._watch.refusal or self._topic.refusal or self._leadership.refusal

    def is_active(self) -> bool:
        return (
            self._leadership.is_held() and self._ledger.is_current and not self._stopping.is_set()
        )

    def not_ready(self) -> str | None:
        """One that was refused its topics is ready, as its deployment was before it had alerts."""
        if not all(each.loaded.is_set() for each in (self._watch, self._health, self._topic)):
            return "Reading the alert rules."
        if self.refusal:
            return None
        if self._watcher.arrivals is None:
            return self._status.problem or "Opening the store."
        return self._status.problem if self.is_active() else None

    def collect(self) -> Iterator[Metric]:
        is_active = self.is_active()
        incidents = self._topic.incidents() if is_active else []
        waiting = sum(it.state in PENDING for each in incidents for it in each.deliveries)
        for name, meaning, value in (
            ("active", "1 for the alerter that does the work.", is_active),
            ("up", "0 while it cannot check.", not (self.refusal or self._status.problem)),
            ("checked_timestamp_seconds", "When it last checked every rule.", self._checked_at),
            ("rules", "Alert rules that are not paused.", len(self._rules()[0])),
            ("open_incidents", "Incidents not yet over.", sum(it.end is None for it in incidents)),
            ("waiting_deliveries", "Messages still to be sent.", waiting),
        ):
            yield GaugeMetricFamily(f"polarity_alerter_{name}", meaning, value)

    def _run(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            try:
                self._tick()
            except Exception as error:
                self._note_problem(error)

    def _tick(self) -> None:
        self._leadership.seek()
        if self._watcher.arrivals is None:
            self._watcher.arrivals = Arrivals.of(self._store, int(time.time()))
            self._status.problem = None
        if not (self._leadership.is_held() and self._watch.loaded.is_set()) or self.refusal:
            self._ledger.is_current = False
            return
        if not self._ledger.is_current:
            self._take_over()
        rules, remarks = self._rules()
        try:
            self._check_if_due(rules, remarks)
        except Exception as error:  # Messages that are owed go out even so.
            self._note_problem(error)
        if self.is_active():
            self._courier.dispatch(rules, time.time())
            self._report_if_due()

    def _take_over(self) -> None:
        """Reading its own record back shows that it has read all of the last alerter's."""
        self._status.at = time.time()
        self._ledger.write(lambda rows: {"status": msgspec.json.encode(self._status)})
        self._ledger.is_current, self._checked = True, object()
        arrivals = read_note(self._topic.rows, "arrivals", Arrivals)
        self._watcher.arrivals = arrivals or self._watcher.arrivals
        log.info("This is the active alerter")

    def _rules(self) -> tuple[dict[str, AlertRule], dict[str, str]]:
        rules, skipped = usable_alerts(self._watch.entries("alert"))
        watched = self._brands.now.watched
        renamed = {it.formerly: name for name, it in watched.items() if it.formerly not in watched}
        return {
            name: msgspec.structs.replace(
                rule, brand=rule.brand and renamed.get(rule.brand, rule.brand)
            )
            for name, rule in rules.items()
            if not rule.paused
        }, skipped

    def _check_if_due(self, rules: dict[str, AlertRule], remarks: dict[str, str]) -> None:
        now, started = time.time(), self._clock()
        if now < self._next_check:
            return
        self._next_check = now + _LEAST_PAUSE
        facts = self._store.facts()
        check_names(facts, self._settings)
        summary = self._store.summary()
        # A post from a clock that is ahead comes into view later, with no change to the store.
        in_view = summary.extent and min(summary.extent[1], int(now))
        state = (summary.revision, in_view, self._watch.rows, facts.get("history progress"))
        is_idle = state == self._checked and now < self._checked_at + _IDLE_PAUSE
        if is_idle and not self._watcher.is_confirming:
            return
        indexer = reported_status(facts)
        if indexer.not_ready():  # Part of the history would pass for all of it.
            self._status.problem = indexer.problem and self._lookout.indexing().problem
            return
        unthemed = Progress.of(facts).waiting.get(Step.ARRIVED, 0)
        desk = Desk(
            rules,
            {name: each.at.timestamp() for name, each in self._watch.entries("alert").items()},
            self._brands.now,
            self._topic.incidents(),
            self._topic.rows,
            Connectors.of(self._health.reports(), self._watch.entries("source"), now),
            self._settings.scorer.only_brands,
            not themes_settled(facts) or unthemed > _POSTS_WITHOUT_THEMES,
            indexer.read_through.get("scored", 0) < now - _BEHIND_SECONDS,
        )
        # The plan changes as a new rule or model sets out over the stored posts, and as it ends.
        self._baselines.hold_to((int(now) // HOUR, facts.get(PLAN_FACT), desk.indexer_is_behind))
        outcome = self._watcher.check(desk, int(now))
        if (outcome.new or outcome.revised or outcome.notes) and self.is_active():
            self._ledger.record([*outcome.new, *outcome.revised], outcome.notes, rules)
            for each in outcome.new:
                self._fired.labels(each.findings[0].kind).inc()
                log.info("The alert %r fired: %s", each.rule, each.findings[0].kind)
        self._status.problem, self._status.notes = None, remarks | outcome.remarks
        self._checked, self._checked_at = state, now
        pause = min(_PAUSE_OVER_WORK * (self._clock() - started), _LONGEST_PAUSE)
        self._next_check = now + (
            _LEAST_PAUSE if self._watcher.is_confirming else max(pause, _LEAST_PAUSE)
        )

    def _report_if_due(self) -> None:
        now, status = time.time(), self._status
        has_changed = read_note(self._topic.rows, "status", AlerterStatus) != status
        if (
            has_changed
            or now >= status.at + HEARTBEAT_SECONDS
            or "arrivals" not in self._topic.rows
        ):
            status.at = now
            notes = {"status": status, "arrivals": self._watcher.arrivals}
            encoded = {key: msgspec.json.encode(note) for key, note in notes.items()}
            self._ledger.write(lambda rows: self._ledger.expired(now) | encoded)

    def _note_problem(self, error: Exception) -> None:
        is_expected = isinstance(error, InputError | ServiceError)
        problem = str(error) if is_expected else "Alerts have met a fault. See the alerter's log."
        # The store is not there until the indexer has started.
        if problem != self._status.problem and self._watcher.arrivals is not None:
            log.warning("Cannot check the alerts. %s", error, exc_info=not is_expected)
        self._status.problem = problem

    def _send(self, incident: Incident, stage: Stage, address: str, rule: AlertRule) -> None:
        from stream.notify.incidents import send_incident  # Most desks never load Apprise.

        zone = team_zone(self._watch)
        send_incident(incident, stage, address, rule, self._store, self._settings, zone)

    def _mail_reports(self) -> None:
        mailer = None
        while not self._stopping.wait(_REPORT_TICK_SECONDS):
            if self.is_active() and (mailer or self._watch.entries("report")):
                try:
                    from stream.services.alerter.reports import ReportMailer

                    parts = (self._settings, self._store, self._watch, self._brands, self._topic)
                    mailer = mailer or ReportMailer(*parts, self.is_active)
                    mailer.tick(time.time())
                except Exception:
                    log.exception("Could not mail the reports")
