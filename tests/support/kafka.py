"""A real broker, commands that run in the background, and ways to see what they did.

Set TEST_KAFKA_BOOTSTRAP to reuse a running broker instead of starting one.
"""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing, suppress

import pytest

from stream.kafka.local.broker import LocalBroker
from stream.kafka.local.broker import free_port as free_port
from tests.support.stores import with_store


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The HOST:PORT of an Apache Kafka that all tests share."""
    if running := os.environ.get("TEST_KAFKA_BOOTSTRAP"):
        yield running
        return
    local = LocalBroker(tmp_path_factory.mktemp("kafka"))
    local.start()
    wait_until(lambda: _has_coordinator(local.bootstrap))
    yield local.bootstrap
    local.kill()


def _has_coordinator(bootstrap):
    """A new broker makes its topic of offsets only once a group is asked about."""
    from kafka.errors import KafkaError

    with suppress(KafkaError):
        return committed(fresh_settings(bootstrap)) == 0
    return False


@pytest.fixture
def kafka_settings(broker):
    """Settings with a prefix that no other test uses."""
    return fresh_settings(broker)


@pytest.fixture
def topics(kafka_settings):
    """The topics of `kafka_settings`, created."""
    from stream.kafka.topics import ensure_topics

    return ensure_topics(kafka_settings)


@pytest.fixture
def spawn(tmp_path):
    """Start a command in the background. Whatever still runs at the test's end is killed."""
    started = []

    def start(*arguments, env=None, module="stream"):
        log_file = tmp_path / f"{arguments[0]}-{len(started)}.log"
        started.append(Command(arguments, log_file, env, module))
        return started[-1]

    yield start
    for command in started:
        command.kill()
        # pytest shows this only when the test fails.
        print(f"--- {command.log_file.name}\n{command.log[-6000:]}")


class Command:
    """A running `polarity` command, with both of its outputs in one file."""

    def __init__(self, arguments, log_file, env=None, module="stream"):
        self.log_file = log_file
        with log_file.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", module, *map(str, with_store(arguments))],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )

    @property
    def log(self):
        return self.log_file.read_text(encoding="utf-8", errors="replace")

    def wait_until(self, condition, timeout=120):
        """As `wait_until`, but fails at once if the command ends first."""

        def check():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, f"ended with {self.process.returncode}:\n{self.log}"
            return result

        return wait_until(check, timeout)

    def wait_for_log(self, text, timeout=120):
        self.wait_until(lambda: text in self.log, timeout)

    def wait_until_ready(self, port, timeout=120):
        self.wait_until(lambda: http_get(port, "/readyz")[0] == 200, timeout)

    def wait(self, timeout=120):
        return self.process.wait(timeout)

    def stop(self, how=signal.SIGTERM, timeout=60):
        """Ask it to stop, and return its exit status."""
        self.process.send_signal(how)
        return self.wait(timeout)

    def kill(self):
        """`kill -9` the command and its children."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def fresh_settings(bootstrap, **settings):
    from stream.settings.kafka import KafkaSettings

    return KafkaSettings(bootstrap=bootstrap, prefix=f"test-{uuid.uuid4().hex[:12]}", **settings)


def flags(settings):
    """The flags that point a command at these topics."""
    return ["--bootstrap", settings.bootstrap, "--prefix", settings.prefix]


def wait_until(condition, timeout=120):
    """Return the first true result of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.1)
    return result


def create_topic(settings, topic, partitions=1, **configs):
    """Make a topic as somebody else would. Write the dots of its settings as underscores."""
    from stream.kafka.clients import new_admin

    configs = {name.replace("_", "."): str(value) for name, value in configs.items()}
    with closing(new_admin(settings)) as admin:
        shape = {"num_partitions": partitions, "configs": configs}
        admin.create_topics({topic: shape}, wait_for_metadata=True)


def delete_topic(settings, topic):
    """Returns once the broker knows, which is a moment after it has answered."""
    from stream.kafka.clients import new_admin
    from stream.kafka.cluster import identify_topics

    with closing(new_admin(settings)) as admin:
        before = identify_topics(admin, [topic])
        admin.delete_topics([topic])
        wait_until(lambda: identify_topics(admin, [topic]) != before)


def committed(settings, agent="scorer"):
    """The committed offsets of the agent's group, summed over its partitions."""
    from stream.kafka.clients import new_admin

    group = f"{settings.prefix}.{agent}"
    with closing(new_admin(settings)) as admin:
        return sum(max(0, at.offset) for at in admin.list_group_offsets(group)[group].values())


def produce(settings, topic, values, *, partition=None, **producer_options):
    """Write values or (key, value) pairs. A dict goes as JSON, keyed by its id."""
    from stream.kafka.clients import BlockingWriter

    with BlockingWriter(settings, **producer_options) as writer:
        for item in values:
            key, value = item if isinstance(item, tuple) else (None, item)
            if isinstance(value, dict):
                key, value = key or value.get("id"), json.dumps(value)
            writer.send(topic, _as_bytes(key), _as_bytes(value), partition=partition)


def read_topic(settings, topic, at_least=0, timeout=120):
    """Every record now in the topic, after waiting until there are `at_least` so many."""
    from kafka import TopicPartition

    from stream.kafka.clients import new_consumer

    records = []
    deadline = time.monotonic() + timeout
    with closing(new_consumer(settings, fetch_max_wait_ms=100)) as consumer:
        partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        while len(records) < at_least or any(consumer.position(p) < ends[p] for p in partitions):
            assert time.monotonic() < deadline, f"{topic} has {len(records)} of {at_least} records"
            for batch in consumer.poll(timeout_ms=200, max_records=10_000).values():
                records += batch
    return records


def read_json(settings, topic, at_least=0, timeout=120):
    """As `read_topic`, but the decoded values."""
    records = read_topic(settings, topic, at_least, timeout)
    return [record.value and json.loads(record.value) for record in records]


def http_get(port, path):
    """The status and text of a loopback route; status 0 when nothing listens."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


class Scrape:
    """One reading of /metrics."""

    def __init__(self, text):
        from prometheus_client.parser import text_string_to_metric_families

        families = text_string_to_metric_families(text)
        self.samples = [sample for family in families for sample in family.samples]

    def series(self, name, **labels):
        """The samples with that name and at least those labels."""
        return [s for s in self.samples if s.name == name and labels.items() <= s.labels.items()]

    def total(self, name, **labels):
        return sum(sample.value for sample in self.series(name, **labels))


def scrape(port):
    return Scrape(http_get(port, "/metrics")[1])


def _as_bytes(value):
    return value.encode() if isinstance(value, str) else value
