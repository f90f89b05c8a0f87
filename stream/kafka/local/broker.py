"""One Apache Kafka node in KRaft mode, as a child process on loopback."""

import base64
import fcntl
import os
import socket
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from ensemble.errors import InputError
from ensemble.progress import Progress, silent
from stream.children import LoggedChild
from stream.errors import ServiceError
from stream.kafka.local.jars import classpath, find_java

HOST = "127.0.0.1"
_START_SECONDS = 180

_JVM_OPTIONS = (
    "-Xms128m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    # The optimising compiler would take a core for the first minute, on a machine that is shared.
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.awt.headless=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSZ",
    "-Dlog4j2.level=WARN",
)

_PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    # Posts last as long as the page keeps them, so that its store can be rebuilt in full.
    "log.retention.hours": str(30 * 24),
    # Offsets outlast them, or scorers that were stopped for long would score them all again.
    "offsets.retention.minutes": str(40 * 24 * 60),
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    # Shorter than Kafka's defaults, so that starting and stopping are quick.
    "broker.heartbeat.interval.ms": "500",
    "controller.quorum.election.timeout.ms": "500",
    "log.cleaner.dedupe.buffer.size": str(16 * 2**20),
}


def free_port() -> int:
    """A loopback port that nothing is using, kept for a server that takes seconds to start.

    The closed connection leaves the port in TIME_WAIT. For that minute the system hands it to
    nobody else, while a server that sets SO_REUSEADDR, as nearly all do, can bind it.
    """
    with (
        socket.create_server((HOST, 0)) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        listener.accept()[0].close()
        return listener.getsockname()[1]


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class LocalBroker:
    """A broker that keeps its topics in `data`, and can be stopped and started again.

    `properties` add to or replace Kafka's settings, and `format_arguments` go to its storage tool
    (`--add-scram`). Nodes of one cluster share a `cluster_id`; `launch` them all, then wait.
    """

    def __init__(
        self,
        data: Path,
        port: int | None = None,
        *,
        properties: Mapping[str, str] | None = None,
        format_arguments: Sequence[str] = (),
        cluster_id: str | None = None,
        progress: Progress = silent,
        log_file: Path | None = None,
    ) -> None:
        self.data = data.absolute()
        self.port = port or free_port()
        self.bootstrap = f"{HOST}:{self.port}"
        self.log_file = log_file or self.data / "broker.log"
        self._properties = properties or {}
        self._format_arguments = format_arguments
        self._cluster_id = cluster_id or new_cluster_id()
        self._progress = progress
        self._storage = self.data / "topics"
        self._jvm: LoggedChild | None = None

    @property
    def pid(self) -> int:
        assert self._jvm, "not started"
        return self._jvm.process.pid

    def start(self) -> None:
        """Returns once the broker takes connections."""
        try:
            self.launch()
            self.wait_until_ready()
        except BaseException:
            self.kill()
            raise

    def launch(self) -> LoggedChild:
        """Start the broker's process, without waiting for it to serve."""
        self._check_port()
        java = find_java()
        jars = os.pathsep.join(map(str, classpath(self._progress)))
        self._progress("Starting Apache Kafka", 0, 0)
        command = [java, *_JVM_OPTIONS, "-cp", jars]
        config = str(self._write_properties())
        if not (self._storage / "meta.properties").exists():
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}"]
            tool += ["-c", config, *self._format_arguments]
            self._jvm = LoggedChild([*command, *tool], self.log_file)
            try:
                if self._jvm.process.wait():
                    raise self._failure(f"could not prepare {self.data}")
            finally:
                self.kill()
        self._jvm = LoggedChild([*command, "kafka.Kafka", config], self.log_file)
        return self._jvm

    def wait_until_ready(self) -> None:
        # Kafka opens its port only when it can serve, and this works whatever the port's security.
        assert self._jvm, "not launched"
        deadline = time.monotonic() + _START_SECONDS
        while self._jvm.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return
            if time.monotonic() > deadline:
                raise self._failure(f"did not start within {_START_SECONDS} seconds")
            time.sleep(0.05)
        raise self._failure("stopped while starting")

    def watch(self) -> None:
        """Block for as long as the broker runs, and raise if it stops."""
        assert self._jvm, "not started"
        raise self._failure(f"stopped with status {self._jvm.process.wait()}")

    def stop(self) -> None:
        if self._jvm:
            self._jvm.stop()
            self._jvm = None

    def kill(self) -> None:
        """End the broker as a crash would."""
        if self._jvm:
            self._jvm.stop(gracefully=False)
            self._jvm = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()

    def _check_port(self) -> None:
        try:
            socket.create_server((HOST, self.port)).close()
        except OSError as error:
            raise ServiceError(
                f"Cannot listen on port {self.port}: {os.strerror(error.errno or 0)}. "
                "Stop what is using it, or choose another with --port."
            ) from None

    def _write_properties(self) -> Path:
        # A fixed list of voters is not stored with the data, so ports may change between runs.
        controller = f"{HOST}:{free_port()}"
        properties = {
            **_PROPERTIES,
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"PLAINTEXT://{self.bootstrap},CONTROLLER://{controller}",
            "log.dirs": str(self._storage),
            **self._properties,
        }
        if "," in str(self._storage):
            raise InputError(f"Kafka cannot use {self.data}. Choose a --data with no comma.")
        path = self.data / "broker.properties"
        try:
            self._storage.mkdir(parents=True, exist_ok=True)
            self._check_unlocked()
            lines = [f"{name}={_escape(value)}\n" for name, value in properties.items()]
            path.write_text("".join(lines), encoding="ascii")
        except OSError as error:
            raise InputError(
                f"Cannot keep Kafka's data in {self.data}: {error.strerror}. "
                "Choose a writable folder with --data."
            ) from None
        return path

    def _check_unlocked(self) -> None:
        with (self._storage / ".lock").open("a") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise ServiceError(
                    f"Another broker is using {self.data}. Stop it, or choose another --data."
                ) from None

    def _failure(self, what: str) -> ServiceError:
        assert self._jvm
        last = self._jvm.last_lines()
        return ServiceError("\n  ".join([f"Apache Kafka {what}. See {self.log_file}", *last]))


def _escape(value: str) -> str:
    """Java reads a properties file as Latin-1, with other characters as UTF-16 escapes."""
    return "".join(
        character
        if " " <= character <= "~" and character != "\\"
        else "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
        for character in value
    )
