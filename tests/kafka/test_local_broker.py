import signal
import socket

import psutil
import pytest

from stream.errors import ServiceError
from stream.kafka.local.broker import LocalBroker
from stream.kafka.local.jars import find_java
from stream.kafka.topics import ensure_topics
from tests.support.kafka import free_port, fresh_settings, produce, read_topic, wait_until
from tests.support.processes import has_ended


def test_topics_outlast_a_stop_and_no_process_outlasts_the_command(tmp_path, spawn):
    data = tmp_path / "données \\ 🙂"

    def start():
        port = free_port()
        command = spawn("kafka", "--port", port, "--data", data)
        command.wait_for_log("is ready", timeout=280)
        children = psutil.Process(command.process.pid).children(recursive=True)
        assert "java" in [child.name() for child in children]
        return command, f"127.0.0.1:{port}", children

    command, address, children = start()
    settings = fresh_settings(address)
    raw = ensure_topics(settings).raw
    produce(settings, raw, ["kept"])
    with pytest.raises(ServiceError, match="Another broker is using"):
        LocalBroker(data).start()
    assert command.stop(signal.SIGINT) == 0
    assert all(map(has_ended, children))
    assert (data / "topics" / ".kafka_cleanshutdown").exists()

    command, address, children = start()
    moved = settings.model_copy(update={"bootstrap": address})
    assert [record.value for record in read_topic(moved, raw, at_least=1)] == [b"kept"]
    command.kill()
    wait_until(lambda: all(map(has_ended, children)))


def test_a_free_port_is_handed_to_nobody_else_and_can_be_bound():
    ports = {free_port() for _ in range(300)}
    assert len(ports) == 300
    socket.create_server(("127.0.0.1", ports.pop())).close()


def test_a_busy_port_is_named(tmp_path, polarity):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = polarity("kafka", "--port", port, "--data", tmp_path, expect=1)
    assert f"port {port}" in result.stderr
    assert "--port" in result.stderr


@pytest.mark.parametrize(
    ("banner", "message"),
    [
        (None, "needs Java, and none was found"),
        ("Unable to locate a Java Runtime.", "needs Java, and none was found"),
        ('java version "1.8.0_402"', "is Java 8, too old"),
        ('openjdk version "11.0.2"', "is Java 11, too old"),
    ],
)
def test_missing_or_old_java_is_explained(tmp_path, monkeypatch, banner, message):
    if banner:
        fake_java(tmp_path, banner)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOMEBREW_PREFIX", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(ServiceError, match=f"{message}.*Install Java 17"):
        LocalBroker(tmp_path / "data").start()


def fake_java(folder, banner):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "java").write_text(f"#!/bin/sh\necho '{banner}' >&2\n")
    (folder / "java").chmod(0o755)
    return str(folder / "java")


def test_homebrews_java_is_found_behind_the_stub_of_macos(tmp_path, monkeypatch):
    fake_java(tmp_path, "Unable to locate a Java Runtime.")
    fake_java(tmp_path / "opt/openjdk@11/bin", 'openjdk version "11.0.2"')
    usable = fake_java(tmp_path / "opt/openjdk@21/bin", 'openjdk version "21.0.1"')
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOMEBREW_PREFIX", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert find_java() == usable


@pytest.mark.slow
def test_properties_reach_kafka_and_its_complaint_reaches_the_user(tmp_path):
    with pytest.raises(ServiceError, match=r"(?s)broker\.log.*num\.io\.threads"):
        LocalBroker(tmp_path, properties={"num.io.threads": "many"}).start()
