"""What the supervisor runs: `polarity` commands and the local broker."""

import errno
import json
import logging
import math
import os
import re
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from kafka.errors import KafkaError

from stream.children import LoggedChild
from stream.errors import ServiceError
from stream.kafka.clients import new_admin
from stream.kafka.connection import wait_for_broker
from stream.kafka.local.broker import HOST, LocalBroker, free_port
from stream.monitoring.probe import NO_ANSWER, problem_at
from stream.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

_TEXT_PROBLEM = re.compile(r"\S+Z (WARNING|ERROR|CRITICAL) +(.*)")
_RECONNECT_SECONDS = 10
_LEVELS = logging.getLevelNamesMapping()

# A port still looks free for the seconds that its part needs to start.
_claimed: "WeakValueDictionary[int, Listener]" = WeakValueDictionary()
_claiming = threading.Lock()


class Part(ABC):
    """One process. The rest go on without a part that is not `essential`."""

    name: str
    essential: bool = True

    @abstractmethod
    def launch(self) -> LoggedChild:
        """Start a new process, without waiting for it to be ready."""

    @abstractmethod
    def not_ready(self) -> str | None: ...

    @abstractmethod
    def unhealthy(self) -> str | None: ...

    def complaint(self) -> str | None:
        """The error with which the last process ended, if it gave one."""
        return None

    def lost_its_port(self) -> bool:
        """Whether the last process found its port taken, and the next will have another."""
        return False


@dataclass
class Listener:
    """Where a command serves /readyz. If the user chose no port, a busy one is passed over."""

    host: str
    port: int
    movable: bool
    remedy: str

    def __post_init__(self) -> None:
        if not self.port:
            self.port, self.movable = free_port(), True

    @property
    def url(self) -> str:
        """The address at which this machine reaches it."""
        return url_of(self.host, self.port)

    def claim(self) -> None:
        """Make sure that the port is free. One that may move also keeps off other parts' ports."""
        with _claiming:
            self._move_to_free_port()
            while self.movable and _claimed.get(self.port, self) is not self:
                self.port += 1
                self._move_to_free_port()
            _claimed[self.port] = self

    def _move_to_free_port(self) -> None:
        while error := listening_error(self.host, self.port):
            if not self.movable or error.errno != errno.EADDRINUSE:
                cause = os.strerror(code) if (code := error.errno or 0) > 0 else error.strerror
                raise ServiceError(
                    f"Cannot listen on {self.host} port {self.port}: {cause}. {self.remedy}"
                )
            self.port += 1


@dataclass
class CommandPart(Part):
    """A command that serves /readyz and /healthz. The port is added as its last argument."""

    name: str
    command: Sequence[str]
    listener: Listener
    log_file: Path
    environment: Mapping[str, str] | None = field(default=None, repr=False)
    essential: bool = True
    relays_problems: Callable[[], bool] = lambda: True
    last_line: str = field(default="", init=False)
    _complaint: str | None = field(default=None, init=False)

    def launch(self) -> LoggedChild:
        self.listener.claim()
        self._complaint = None
        command = [*self.command, str(self.listener.port)]
        return LoggedChild(command, self.log_file, self.environment, self._read)

    def not_ready(self) -> str | None:
        return problem_at(f"{self.listener.url}/readyz")

    def unhealthy(self) -> str | None:
        return problem_at(f"{self.listener.url}/healthz")

    def complaint(self) -> str | None:
        return self._complaint

    def lost_its_port(self) -> bool:
        # Another program can take the port in the seconds that the command needs to start.
        listener = self.listener
        return listener.movable and bool(listening_error(listener.host, listener.port))

    def _read(self, line: str) -> None:
        self.last_line = line
        level, message, is_final = _parse(line)
        if is_final:
            self._complaint = message
        elif level >= logging.WARNING and self.relays_problems():
            log.log(level, "%s: %s", self.name, message, extra={"part": self.name})


class BrokerPart(Part):
    name = "kafka"

    def __init__(self, broker: LocalBroker) -> None:
        self._broker = broker
        self._has_groups = False
        self._back_at: float | None = None
        self._probe = KafkaSettings(bootstrap=broker.bootstrap, timeout=0.1)
        remedy = "Stop what is using it, or start `polarity up` again to move the broker."
        self._listener = Listener(HOST, broker.port, movable=False, remedy=remedy)

    def launch(self) -> LoggedChild:
        self._listener.claim()
        self._has_groups = False
        return self._broker.launch()

    def not_ready(self) -> str | None:
        if problem := self.unhealthy():
            return problem
        # Groups can be joined only a moment after the broker first answers. A worker that came
        # too early would warn of a dead coordinator.
        if not self._has_groups:
            try:
                with closing(new_admin(KafkaSettings(bootstrap=self._broker.bootstrap))) as admin:
                    admin.list_group_offsets("polarity.up")
            except (KafkaError, ServiceError):
                return "Loading the consumer groups."
            self._has_groups = True
            # After the first start, no client has to reconnect.
            self._back_at = -math.inf if self._back_at is None else time.monotonic()
        return None

    def unhealthy(self) -> str | None:
        # A frozen broker still accepts connections, so this asks it a question.
        try:
            wait_for_broker(self._probe)
        except ServiceError:
            return NO_ANSWER
        return None

    def is_out(self) -> bool:
        """Whether it is down, or came back so lately that its clients are still reconnecting."""
        if not self._has_groups or time.monotonic() - (self._back_at or 0) < _RECONNECT_SECONDS:
            return True
        # Its clients learn of a crash before the supervisor does.
        with socket.socket() as probe:
            probe.settimeout(1)
            return probe.connect_ex((HOST, self._broker.port)) != 0


def listening_error(host: str, port: int) -> OSError | None:
    """Why no server could listen there just now, if so."""
    try:
        family, *_, address = socket.getaddrinfo(host or None, port, flags=socket.AI_PASSIVE)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        return error
    return None


def url_of(host: str, port: int) -> str:
    host = {"": HOST, "0.0.0.0": HOST, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _parse(line: str) -> tuple[int, str, bool]:
    """The level and message of a line in either log format, and whether it ends the command."""
    if line.startswith("error: "):
        return logging.ERROR, line.removeprefix("error: "), True
    if problem := _TEXT_PROBLEM.fullmatch(line):
        return _LEVELS[problem[1]], problem[2], False
    try:
        entry = json.loads(line)
        level = _LEVELS[entry["level"].upper()]
        return level, entry["message"], (entry["logger"], level) == ("stream", logging.ERROR)
    except (ValueError, LookupError, TypeError):
        return logging.INFO, line, False
