"""The trainer's Faust app. Its consumer group also elects the one trainer that acts."""

import asyncio
import gc
import threading
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment

from stream.kafka.faust.app import BatchApp
from stream.kafka.losses import LossLog
from stream.kafka.records import RecordBatch
from stream.kafka.topics import Topics, ensure_topics
from stream.models.reader import ModelReader
from stream.models.restoring import wait_for_restore
from stream.monitoring import MonitoringServer, new_registry
from stream.services.collectors import ConsumerCollector
from stream.services.trainer.loop import TrainerLoop
from stream.services.trainer.metrics import TrainerMetrics
from stream.settings import Settings

_STOP_SECONDS = 5


class OldestTakesAll(RoundRobinPartitionAssignor):
    """Gives every partition to one member, since a fit needs all labels and all deletes.

    A member's id starts with its client id, which holds its start time. So the least is the
    oldest, and a trainer that joins never displaces the one at work.
    """

    name = "polarity-oldest-takes-all"

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        oldest = min(members)
        nothing = ConsumerProtocolMemberAssignment(cls.version, [], b"")
        return dict.fromkeys(members, nothing) | super().assign(cluster, {oldest: members[oldest]})


class TrainerAgent:
    """Feeds `labeled` and `deleted` to the thread that does the work."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._restore: str | None = None
        self._registry = new_registry()
        metrics = TrainerMetrics(self._registry)
        topics = Topics.named_by(settings.kafka)
        self._losses = LossLog(settings.kafka, "trainer", self._registry)
        self._loop = TrainerLoop(settings, metrics, self._losses)
        self._app = BatchApp(
            settings.kafka,
            "trainer",
            [topics.labeled, topics.deleted],
            self._hand_over,
            commit=False,
            losses=self._losses,
            assignor=OldestTakesAll,
            client_id=f"polarity-trainer-{time.time_ns():020}",
        )
        self._registry.register(ConsumerCollector(self._app))
        metrics.active.set_function(lambda: bool(self._app.assignment))

    def run(self) -> None:
        """Work until SIGINT or SIGTERM."""
        # The loop collects garbage after each fit, and need not search every module for it.
        gc.freeze()
        with MonitoringServer(
            self._registry,
            self._settings.trainer,
            not_ready=self._not_ready,
            unhealthy=self._app.unhealthy,
        ):
            needed = ("labeled", "deleted", "models", "dead")
            ensure_topics(self._settings.kafka, needed, wait=True)
            with closing(ModelReader(self._settings.kafka)) as reader:
                wait_for_restore(reader, self._note_restore)
            with self._losses:
                asyncio.run(self._run())

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()
        failures: list[Exception] = []

        def work() -> None:
            try:
                self._loop.run(self._app)
            except Exception as error:
                failures.append(error)
                self._loop.stopping.set()
                loop.call_soon_threadsafe(self._app.stop)

        # A daemon, because with no broker it may be stuck in a write when it is time to stop.
        thread = threading.Thread(target=work, name="trainer", daemon=True)
        thread.start()
        try:
            await self._app.run()
        finally:
            self._loop.stopping.set()
            thread.join(_STOP_SECONDS)
        if failures:
            raise failures[0]

    async def _hand_over(self, batch: RecordBatch) -> None:
        while not self._loop.stopping.is_set():
            if not self._loop.batches.full():
                return self._loop.batches.put(batch)
            await asyncio.sleep(0.01)
        return None

    def _note_restore(self, problem: str | None) -> None:
        self._restore = problem

    def _not_ready(self) -> str | None:
        return self._restore or self._app.not_ready() or self._loop.not_ready(self._app)
