"""Runs a desk until a signal, and tells its operator how it is doing."""

import logging
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream.children import LogFile
from stream.monitoring import MonitoringServer, new_registry
from stream.settings import Settings
from stream.settings.section import ServiceSection
from stream.settings.up import UpSettings
from stream.store import open_store
from stream.store.interface import UnreadableStoreError
from stream.tools.up.desk import Desk
from stream.tools.up.folder import DataFolder, names_a_cluster
from stream.tools.up.parts import Listener, url_of
from stream.tools.up.standing_aside import RestoreWaitsError, check_for_restore, start_again
from stream.tools.up.supervisor import Supervisor

log = logging.getLogger(__name__)

_REMINDER_SECONDS = 15


class _OwnMetrics(ServiceSection):
    usual_metrics_port = UpSettings.usual_metrics_port


def run_up(
    folder: DataFolder, settings: Settings, config: Path | None, on_ready: Callable[[], None]
) -> None:
    """Ends with `KeyboardInterrupt` after a signal, or with the error that prevents a start.

    For a restore, it stops the desk, and the command starts afresh in the same process.
    """
    sources = {source.name: source.kind for source in settings.ingest.sources}
    desk = Desk(folder, settings, sources, restarts=True)
    registry = new_registry()
    registry.register(_PartsCollector(desk.supervisor))
    own = _OwnMetrics(
        metrics_host=settings.scorer.metrics_host, metrics_port=settings.up.metrics_port
    )
    with folder.locked(), ExitStack() as running:
        _keep_log(running.enter_context(closing(LogFile(folder.logs / "up.log"))))
        _tell_settings(folder, config)
        # A restore that was cut off is refused here, before any part can act on half of it.
        with suppress(UnreadableStoreError):
            open_store(settings, "read").close()
        if own.metrics_port:
            remedy = "Change metrics_port in the settings' [up]."
            Listener(own.metrics_host, own.metrics_port, False, remedy).claim()
        report = _StartReport(desk.supervisor)

        def while_starting() -> None:
            check_for_restore(folder)
            report.remind()

        try:
            with desk.running():
                try:
                    desk.start_kafka(report.stage, while_starting)
                    server = MonitoringServer(registry, own, not_ready=desk.not_ready)
                    url = url_of(own.metrics_host, running.enter_context(server).port)
                    desk.launch_parts(f"{url}/readyz")
                    report.parts_launched()
                    desk.supervisor.wait_until_ready(while_starting)
                    on_ready()
                    folder.note_ready()
                    print(_addresses(desk), flush=True)
                    while True:
                        desk.supervisor.check()
                        check_for_restore(folder)
                        time.sleep(0.5)
                except KeyboardInterrupt:
                    log.info("Stopping")
                    raise
        except KeyboardInterrupt:
            log.info("Stopped. Everything is kept in %s", folder.path)
            raise
        except RestoreWaitsError:
            if desk.was_signalled:
                raise KeyboardInterrupt from None
    start_again()


def _keep_log(file: LogFile) -> None:
    """Write this process's log to the file too, as it appears on the terminal."""
    terminal = logging.root.handlers[0]
    file.setFormatter(terminal.formatter)
    logging.root.addHandler(file)
    # Each probe of a broker that is starting would otherwise be logged as an error.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def _tell_settings(folder: DataFolder, config: Path | None) -> None:
    file, own = folder.settings_file(config), folder.settings_file(None)
    if not file:
        log.info("No settings file, and none is needed. One would go in %s", folder.own_settings)
    elif own and own.resolve() != file.resolve():
        log.warning("The settings come from %s, so %s is not read", file, own)
    else:
        log.info("The settings come from %s", file)


def _addresses(desk: Desk) -> str:
    kind = "your cluster" if names_a_cluster(desk.settings) else "local"
    running = shlex.quote(str(desk.folder.running_settings))
    parts = desk.services + desk.sources
    parts += [] if desk.settings.kafka.read_only else [desk.page_sources]
    rows = {
        "kafka": f"{desk.settings.kafka.bootstrap} ({kind})",
        **{part.name: f"{part.listener.url}/metrics" for part in parts},
        "logs": str(desk.folder.logs),
    }
    width = max(map(len, rows)) + 2
    return "\n".join(
        [
            f"The page is at {desk.page.listener.url}/",
            *(f"  {name:<{width}}{value}" for name, value in rows.items()),
            f"Other commands reach this desk with --config {running}",
            "Ctrl-C stops everything.",
        ]
    )


class _StartReport:
    """Says what a start is waiting for."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._stage, self._hint, self._told_at = "", "", time.monotonic()

    def stage(self, stage: str, done: int = 0, total: int = 0) -> None:
        if stage != self._stage or self._is_due():
            self._stage = stage
            self._tell(f"{stage}: {done} of {total} files" if total else stage)

    def parts_launched(self) -> None:
        self._hint = " The first start after an install also compiles code, for a minute or so."
        self._tell(f"Starting {', '.join(self._supervisor.problems())}")

    def remind(self) -> None:
        if self._is_due():
            reasons = self._supervisor.problems().items()
            problems = (f"{name}: {why.removesuffix('.')}." for name, why in reasons)
            self._tell(f"Still starting. {' '.join(problems)}{self._hint}")
            self._hint = ""

    def _is_due(self) -> bool:
        return time.monotonic() - self._told_at > _REMINDER_SECONDS

    def _tell(self, message: str) -> None:
        self._told_at = time.monotonic()
        log.info("%s", message)


class _PartsCollector(Collector):
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    def collect(self) -> Iterator[Metric]:
        ready = GaugeMetricFamily("polarity_part_ready", "1 while it is ready.", labels=["part"])
        restarts = CounterMetricFamily(
            "polarity_part_restarts", "Times that it was started again.", labels=["part"]
        )
        for keeper in self._supervisor.keepers:
            ready.add_metric([keeper.part.name], keeper.problem is None)
            restarts.add_metric([keeper.part.name], keeper.restarts)
        yield from (ready, restarts)
