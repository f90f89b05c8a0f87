import signal

import pytest

from tests.cluster.secured import SecuredCluster


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with SecuredCluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def in_process(monkeypatch):
    """Keep a command that runs in this process from taking over its logging and its signals."""
    monkeypatch.setattr("stream.monitoring.configure_logging", lambda settings: None)
    handlers = {stop: signal.getsignal(stop) for stop in (signal.SIGINT, signal.SIGTERM)}
    yield
    for stop, handler in handlers.items():
        signal.signal(stop, handler)
