"""TEST_STORE=opensearch runs the tests that keep posts in a `posts.sqlite` on OpenSearch instead.

Such a path then stands for a store on the tests' node, in `store_at` and after a command's
`--store`. A test that is about the file itself asks for the fixture `on_sqlite`.
"""

import hashlib
import os
import uuid
from pathlib import Path

import pytest

from tests.support.opensearch_cluster import call


class _Switch:
    start = None
    """That of every address in this run. None leaves each path as it is."""
    is_suspended = False


def store_address(path):
    if not _Switch.start or _Switch.is_suspended or not Path(path).match("posts*.sqlite"):
        return path
    return f"{_Switch.start}x{_short(Path(path).parent)}x{_short(Path(path))}"


def with_store(arguments):
    """A command's arguments. A page fills its store itself, as it would a file."""
    arguments = list(arguments)
    at = arguments.index("--store") + 1 if "--store" in arguments else None
    if at and (address := store_address(arguments[at])) != arguments[at]:
        arguments[at] = address
        if arguments[0] == "web" and "--no-index" not in arguments:
            arguments.append("--index")
    return arguments


def _short(path):
    return hashlib.sha256(bytes(path)).hexdigest()[:8]


def _remove(start):
    node, _, name = start.rpartition("/")
    call(node, "DELETE", f"/{name}*")


@pytest.fixture(scope="session", autouse=True)
def _store_of_the_run(request):
    chosen = os.environ.get("TEST_STORE", "sqlite")
    assert chosen in ("sqlite", "opensearch"), "TEST_STORE must be sqlite or opensearch"
    if chosen == "opensearch":
        _Switch.start = f"{request.getfixturevalue('opensearch')}/t{uuid.uuid4().hex[:10]}"
        request.addfinalizer(lambda: _remove(_Switch.start))


@pytest.fixture(autouse=True)
def _store_of_the_test(request):
    """A node holds only so many indices, so each test's own go as it ends."""
    if _Switch.start and request.path.parent.name == "store":
        request.getfixturevalue("on_sqlite")  # Those name their stores themselves.
    elif _Switch.start:
        own = f"{_Switch.start}x{_short(request.getfixturevalue('tmp_path'))}"
        request.addfinalizer(lambda: _remove(own))


@pytest.fixture
def on_sqlite(monkeypatch):
    monkeypatch.setattr(_Switch, "is_suspended", True)
