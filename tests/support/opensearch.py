"""One real OpenSearch node for the whole run, started when a test first needs it.

Set TEST_OPENSEARCH_URL to reuse a running one instead.
"""

import fcntl
import os
import subprocess
import sys
import uuid

import pytest

from tests.support import needs, patience
from tests.support.opensearch_cluster import call


@pytest.fixture(scope="session")
def opensearch(tmp_path_factory, pytestconfig):
    """The address of the node. Every worker keeps it busy, so even a small answer may be slow."""
    needs.library("opensearchpy")
    with pytest.MonkeyPatch.context() as patch:
        for limit in ("connection._GREETING_SECONDS", "health._SECONDS"):
            patch.setattr(f"stream.store.opensearch.{limit}", patience.SECONDS)
        yield _shared_node(tmp_path_factory, pytestconfig)


def _shared_node(tmp_path_factory, pytestconfig):
    if running := os.environ.get("TEST_OPENSEARCH_URL"):
        return running
    needs.program("opensearch")
    folder, run = tmp_path_factory.getbasetemp(), os.getpid()
    if hasattr(pytestconfig, "workerinput"):
        folder, run = folder.parent, os.getppid()
    with (folder / "opensearch-address").open("a+") as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        note.seek(0)
        if not (address := note.read()):
            address = _start_node(run, pytestconfig.rootpath, folder / "opensearch.log")
            note.write(address)
    return address


def _start_node(run, checkout, log_file):
    """A process of its own keeps the node, so that no worker's end takes it from the others."""
    with log_file.open("w") as log:
        keeper = subprocess.Popen(
            [sys.executable, "-m", "tests.support.opensearch_cluster", str(run)],
            cwd=checkout,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        )
    with keeper.stdout as output:
        address = output.readline().strip()
    assert address, log_file.read_text()
    return address


@pytest.fixture
def new_http_address(opensearch, monkeypatch):
    """Makes addresses for empty stores, and removes their indices afterwards."""
    from stream.store.opensearch import connection, documents

    # The busy node may take seconds to start an index that another of the test's writers made.
    for module in (connection, documents):
        pauses = module._PAUSES_FOR_SHARDS + (2,) * (patience.SECONDS // 2)
        monkeypatch.setattr(module, "_PAUSES_FOR_SHARDS", pauses)
    prefix = f"t{uuid.uuid4().hex[:10]}"
    yield lambda: f"{opensearch}/{prefix}x{uuid.uuid4().hex[:6]}"
    call(opensearch, "DELETE", f"/{prefix}*")
