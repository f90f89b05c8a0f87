"""The product's processes under a load, and ways to wait for them."""

import time
from contextlib import closing, contextmanager, suppress

from kafka.errors import KafkaError

from stream.errors import ServiceError
from stream.kafka.clients import new_admin
from stream.kafka.topics import Topics
from tests.support.kafka import (
    Command,
    flags,
    free_port,
    fresh_settings,
    http_get,
    scrape,
    wait_until,
)

_PATIENCE_SECONDS = 240


class Part(Command):
    """A command, and the port of its metrics."""

    def __init__(self, role, arguments, log_file, **options):
        self.role, self.port = role, free_port()
        port_flag = "--port" if role == "web" else "--metrics-port"
        super().__init__([role, port_flag, self.port, *arguments], log_file, **options)

    def is_ready(self):
        return http_get(self.port, "/readyz")[0] == 200

    def metric(self, name, **labels):
        return scrape(self.port).total(f"polarity_{name}", **labels)

    def has_partitions(self):
        return bool(scrape(self.port).series("polarity_consumer_lag_records"))


class Parts:
    """A fault is a function of a subclass, and the first line of its docstring names it.

    A part that ends fails the run, unless the fault has said so with `release`. `consumers` is the
    role of those that read the load.
    """

    # They commit once a second, so one that keeps up takes about that long to pass a new record.
    caught_up_seconds = 3

    def __init__(self, folder, bootstrap, ledger, consumers, env):
        self.folder, self.ledger = folder, ledger
        self.kafka = fresh_settings(bootstrap)
        self.topics = Topics.named_by(self.kafka)
        self.started = []
        self.load = self.account = None
        self._group, self._env = f"{self.kafka.prefix}.{consumers}", env
        self._running = []

    def inflict(self, fault):
        self.account = self.ledger.open(fault.__doc__.splitlines()[0].rstrip("."))
        print(time.strftime("%X"), self.account.fault, flush=True)
        fault(self)
        # A record that is committed is not read again, so its repeats are this fault's.
        self.catch_up()

    def stop_all(self):
        for part in list(self._running):
            assert self.release(part).stop() == 0, part.log

    def check_logs(self):
        for part in self.started:
            assert "Traceback" not in part.log, part.log

    def close(self):
        for part in self.started:
            part.kill()
        if self.load:
            self.load.stop()

    def start(self, role, *arguments, env=None, module="stream"):
        log_file = self.folder / f"{role}-{len(self.started)}.log"
        arguments = [*flags(self.kafka), *arguments]
        part = Part(role, arguments, log_file, env=self._env | (env or {}), module=module)
        self.started.append(part)
        self._running.append(part)
        return part

    def parts(self, role):
        return [part for part in self._running if part.role == role]

    def release(self, part):
        self._running.remove(part)
        return part

    @contextmanager
    def recovery(self):
        """Times the block, and then the consumers until they have caught up."""
        started = time.monotonic()
        yield
        self.catch_up()
        self.account.seconds = max(self.account.seconds or 0, time.monotonic() - started)

    def catch_up(self):
        """Wait until records that are written from now on are committed promptly."""

        def is_prompt():
            started, ticks = time.monotonic(), self.load.ticks
            self.wait(lambda: self.load.ticks > ticks + 1)
            self.wait_for_commits()
            return time.monotonic() - started < self.caught_up_seconds

        self.wait(is_prompt)

    def wait(self, condition):
        def check():
            for part in self._running:
                assert part.process.poll() is None, f"{part.log_file.name} ended:\n{part.log}"
            if self.load:
                self.load.check()
            return condition()

        return wait_until(check, _PATIENCE_SECONDS)

    def ask(self, question):
        """Wait for a true answer from an admin client, through any change of leaders."""

        def attempt():
            with suppress(KafkaError, ServiceError), closing(new_admin(self.kafka)) as admin:
                return self.wait(lambda: question(admin))
            return None

        return self.wait(attempt)

    def committed(self, admin):
        offsets = admin.list_group_offsets(self._group)[self._group]
        return {partition: at.offset for partition, at in offsets.items()}

    def wait_for_commits(self):
        """Wait until the consumers have passed all that has been written so far."""
        ends = self.load.ends()

        def have_passed(admin):
            reached = self.committed(admin)
            return all(reached.get(partition, 0) >= end for partition, end in ends.items())

        self.ask(have_passed)
