"""Each store's engine, running on data that outlives it."""

import os
import shutil
import time
from contextlib import AbstractContextManager, ExitStack

import psutil

from stream.settings import load_settings
from stream.store import open_store
from tests.support.opensearch_cluster import LocalCluster, installation

_HEAP = "4g"


class Engine(AbstractContextManager):
    """`processes` are those that work for the store, beside whoever has opened it."""

    name: str
    address: str
    processes: tuple[psutil.Process, ...] = ()

    def __init__(self, folder, count):
        self.folder, self.month = folder, folder.month(count)
        self.data = folder.path / f"{self.name}-{count}"
        self.data.mkdir(exist_ok=True)

    def __exit__(self, *failure):
        pass

    def open(self, mode="write", address=None):
        web = {"store": address or self.address}
        return open_store(load_settings(self.folder.config, web=web), mode)

    def warm_up(self, updates):
        """Bring the code that writes to its usual speed, and leave the store as it is."""

    def settle(self):
        """Finish the work that writes have left for the background."""

    def forget_answers(self):
        """Empty the caches that would answer a repeated request."""


class Sqlite(Engine):
    name = "sqlite"

    @property
    def address(self):
        return str(self.data / "posts.sqlite")


class OpenSearch(Engine):
    """One node, so no replica."""

    name = "opensearch"

    def __enter__(self):
        if not installation():
            raise SystemExit("There is no `opensearch` on PATH. Install it from conda-forge.")
        if os.getuid() == 0:
            shutil.chown(self.data, "nobody")
        kept = {"path.data": str(self.data), "cluster.name": "benchmark"}
        with ExitStack() as starting:
            cluster = LocalCluster(heap=_HEAP, settings=kept, for_speed=True)
            self._cluster = starting.enter_context(cluster)
            self.address = f"{cluster.address}/bench"
            self.processes = (psutil.Process(cluster.nodes[0].pid),)
            self._running = starting.pop_all()
        return self

    def __exit__(self, *failure):
        self._running.close()

    def warm_up(self, updates):
        with self.open("rebuild", f"{self._cluster.address}/warming") as store:
            for update in updates:
                store.apply(update)
                store.maintain()
        self._cluster.call("DELETE", "/warming-*")

    def settle(self):
        call = self._cluster.call
        call("POST", "/_flush")
        while call("GET", "/_stats/merge")["_all"]["total"]["merges"]["current"]:
            time.sleep(0.5)
        # The files of merged segments go only with the next flush.
        call("POST", "/_refresh")
        call("POST", "/_flush?force=true")

    def forget_answers(self):
        self._cluster.call("POST", "/_cache/clear?request=true&query=true")


ENGINES = {engine.name: engine for engine in (Sqlite, OpenSearch)}


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)
