"""The folder of `--data`: what is kept where, and the settings of the deployment in it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.kafka.local.broker import HOST
from stream.settings import Settings, load_settings


class UpFlags(msgspec.Struct):
    """The flags of `polarity up` that other commands need in order to find the desk."""

    config: str | None = None
    bootstrap: str | None = None
    prefix: str | None = None


class FolderUser(NamedTuple):
    """The process that has the folder, or had it last."""

    pid: int
    command: str
    is_ready: bool


class FolderInUseError(ServiceError):
    """Another process has the folder."""


class DataFolder:
    """No path within it is stored from one run to the next, so it can be moved or copied."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.own_settings = self.path / "polarity.toml"
        self.running_settings = self.path / "running.toml"
        self.store = self.path / "posts.sqlite"
        self.kafka = self.path / "kafka"
        self.logs = self.path / "logs"
        self.restore_lock = self.path / "restore.lock"
        self._port_file = self.path / "kafka-port"
        self._flags_file = self.path / "up-flags.json"
        self._lock_file = self.path / "up.lock"

    def settings_file(self, config: Path | None) -> Path | None:
        """The user's settings file: `config`, or else the folder's own, if it has one."""
        # POLARITY_CONFIG may still name the file that the last run wrote for other commands.
        if config and config.resolve() != self.running_settings.resolve():
            return config
        return self.own_settings if os.path.lexists(self.own_settings) else None

    def settings(self, config: Path | None = None, **flags: dict[str, Any]) -> Settings:
        """The deployment's settings: the user's, with the folder's store and broker by default."""
        settings = load_settings(self.settings_file(config), **flags)
        if not settings.web.store:
            settings = changed(settings, web={"store": str(self.store), "index": True})
        elif settings.web.index is None:
            # A desk has no indexer but its page, which would leave OpenSearch to others.
            settings = changed(settings, web={"index": True})
        if not names_a_cluster(settings) and (port := self.broker_port()):
            settings = with_local_broker(settings, port)
        return settings

    def keep_flags(self, config: Path | None, bootstrap: str | None, prefix: str | None) -> None:
        flags = UpFlags(None, bootstrap, prefix)
        if (file := self.settings_file(config)) and file.resolve() != self.own_settings.resolve():
            flags.config = str(file.absolute())
        if flags != self._last_flags():
            self.write(self._flags_file, msgspec.json.encode(flags).decode())

    def last_settings_file(self, config: Path | None) -> Path | None:
        """As `settings_file`, with the --config that `polarity up` last had by default."""
        kept = self._last_flags().config
        return self.settings_file(config or (Path(kept) if kept else None))

    def last_settings(
        self, config: Path | None, bootstrap: str | None, prefix: str | None, store: str | None
    ) -> Settings:
        """For other commands. A flag that they were not given is as `polarity up` last had it."""
        kept = self._last_flags()
        kafka = {"bootstrap": bootstrap or kept.bootstrap, "prefix": prefix or kept.prefix}
        return self.settings(self.last_settings_file(config), kafka=kafka, web={"store": store})

    def broker_port(self) -> int | None:
        """The port that the local broker last had."""
        try:
            port = int(self._port_file.read_text(encoding="ascii"))
        except (OSError, ValueError):
            return None
        return port if 0 < port < 65536 else None

    def keep_broker_port(self, port: int) -> None:
        if port != self.broker_port():
            self.write(self._port_file, f"{port}\n")

    def write(self, file: Path, text: str, mode: int = 0o666) -> None:
        """Replace a file in one step, so that no reader sees half of it."""
        partial = file.with_name(f"{file.name}.partial")
        with self.explaining_failure():
            partial.unlink(missing_ok=True)
            partial.touch(mode)
            partial.write_text(text, encoding="utf-8")
            partial.replace(file)

    @contextmanager
    def locked(self, command: str = "up") -> Iterator[None]:
        """Create the folder, and keep others out. A killed process leaves no lock behind."""
        self.create()
        with ExitStack() as held:
            with self.explaining_failure():
                lock = held.enter_context(self._lock_file.open("a+b", buffering=0))
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    user = self.user()
                    remedy = "Stop it" if user.command == "up" else "Wait until it has finished"
                    raise FolderInUseError(
                        f"Another `polarity {user.command}` (process {user.pid}) is using "
                        f"{self.path}. {remedy}, or choose another --data."
                    ) from None
                lock.truncate(0)
                lock.write(f"{os.getpid()} {command}".encode())
            yield

    def create(self) -> None:
        with self.explaining_failure():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.logs.mkdir(exist_ok=True)

    def note_ready(self) -> None:
        """For whoever has it `locked`. A full disk must not stop a desk that has started."""
        with suppress(OSError), self._lock_file.open("ab") as lock:
            lock.write(b" ready")

    def user(self) -> FolderUser:
        """Call it only on a folder that has been `locked`."""
        pid, *words = self._lock_file.read_text(encoding="ascii", errors="replace").split(" ")
        return FolderUser(int(pid) if pid.isdecimal() else 0, (*words, "up")[0], "ready" in words)

    def _last_flags(self) -> UpFlags:
        try:
            return msgspec.json.decode(self._flags_file.read_bytes(), type=UpFlags)
        except (OSError, ValueError):
            return UpFlags()

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except FileExistsError as error:
            raise InputError(f"{error.filename} is not a folder. Choose another --data.") from None
        except OSError as error:
            raise InputError(
                f"Cannot write in {self.path}: {error.strerror}. "
                "Choose a writable folder with --data."
            ) from None


def names_a_cluster(settings: Settings) -> bool:
    """Whether the user gave `kafka.bootstrap`, even if its value is the default."""
    return "bootstrap" in settings.kafka.model_fields_set


def with_local_broker(settings: Settings, port: int) -> Settings:
    """The settings with the local broker's address, which does not count as naming a cluster."""
    values = dict(settings.kafka) | {"bootstrap": f"{HOST}:{port}"}
    kafka = settings.kafka.model_construct(set(settings.kafka.model_fields_set), **values)
    return settings.model_copy(update={"kafka": kafka})


def changed(settings: Settings, **tables: dict[str, Any]) -> Settings:
    """A copy with some keys of some tables replaced."""
    update = {name: getattr(settings, name).model_copy(update=new) for name, new in tables.items()}
    return settings.model_copy(update=update)
