"""Backing up and restoring the folder of a `polarity up`, whether or not that is running."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil
import tomli_w

from stream.errors import ServiceError
from stream.kafka.local.broker import LocalBroker
from stream.services.indexer.sharing import refuse_beside_workers
from stream.settings import Settings
from stream.store import is_shared
from stream.tools.backup.emptiness import check_topics_are_empty, facts_of_empty_store
from stream.tools.backup.restoring import Restore
from stream.tools.backup.saving import Report
from stream.tools.up.folder import DataFolder, FolderInUseError, names_a_cluster, with_local_broker
from stream.tools.up.parts import BrokerPart
from stream.tools.up.standing_aside import announcing_restore
from stream.tools.up.supervisor import RestartPolicy, Supervisor

_HEADING = "# The settings of the desk that was backed up. They are yours to edit.\n\n"
# The sources, the services and the broker each have 30 seconds to stop.
_STOP_SECONDS, _START_SECONDS = 150, 600
_POLL_SECONDS = 0.2


@contextmanager
def with_kafka(folder: DataFolder, settings: Settings, report: Report) -> Iterator[Settings]:
    """Settings that reach the desk's topics. A stopped desk's broker is started for the block."""
    with ExitStack() as held:
        if not names_a_cluster(settings):
            try:
                held.enter_context(folder.locked("backup"))
            except FolderInUseError:
                if folder.user().command != "up":
                    raise
                if not folder.broker_port():
                    raise ServiceError("The desk is still starting. Try again soon.") from None
            else:
                settings = held.enter_context(_own_broker(folder, settings, report))
        yield settings


@contextmanager
def without_indexers(folder: DataFolder | None, settings: Settings) -> Iterator[None]:
    """Refuses while any runs. A desk's own broker is down when it is stopped, and cannot say."""
    with ExitStack() as held:
        if folder and is_shared(settings) and not names_a_cluster(settings):
            held.enter_context(folder.locked("restore"))
        else:
            refuse_beside_workers(settings, "restore the store")
        yield


def restore_into(
    folder: DataFolder, settings: Settings, restore: Restore, has_settings: bool
) -> None:
    """A desk that is running is stopped for it, and is ready again when this returns."""
    report, carried = restore.report, restore.archive.settings

    def write_settings() -> None:
        folder.write(folder.own_settings, _HEADING + tomli_w.dumps(carried), mode=0o600)
        report(f"The old settings are now in {folder.own_settings}")

    # Asked before anything is stopped, so that a mistaken --data takes no desk down.
    facts_of_empty_store(settings)
    folder.create()
    desk = _running_desk(folder)
    if desk and folder.user().is_ready:
        check_topics_are_empty(settings)
    with announcing_restore(folder), ExitStack() as held:
        if desk:
            report("Stopping the desk for the restore")
        _take(folder, held)
        if not names_a_cluster(settings):
            settings = held.enter_context(_own_broker(folder, settings, report))
        restore.run(settings, write_settings if carried and not has_settings else None)
    if desk:
        report("Starting the desk again")
        _wait_until_ready(folder, desk)


def _running_desk(folder: DataFolder) -> int | None:
    """The process of the `polarity up` that has the folder. Anything else there is refused."""
    try:
        with folder.locked("restore"):
            return None
    except FolderInUseError:
        if (user := folder.user()).command != "up":
            raise
        return user.pid


def _take(folder: DataFolder, held: ExitStack) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    while True:
        try:
            return held.enter_context(folder.locked("restore"))
        except FolderInUseError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_POLL_SECONDS)


def _wait_until_ready(folder: DataFolder, desk: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(desk).status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            if folder.user().is_ready:
                return
            time.sleep(_POLL_SECONDS)
    raise ServiceError(
        "The backup is restored, but the desk has not come back. See what `polarity up` printed, "
        "and start it again."
    )


@contextmanager
def _own_broker(folder: DataFolder, settings: Settings, report: Report) -> Iterator[Settings]:
    """On a port of its own, so that the user's producers do not take it for the desk."""
    # Each probe of a broker that is starting would otherwise be logged as an error.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    report("Starting the desk's Kafka")
    broker = LocalBroker(folder.kafka, log_file=folder.logs / "kafka.log")
    supervisor = Supervisor(RestartPolicy(restarts=False))
    try:
        supervisor.start([BrokerPart(broker)])
        supervisor.wait_until_ready()
        yield with_local_broker(settings, broker.port)
    finally:
        supervisor.stop()
