import gc
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from stream.garbage import collect_seldom

# The workers and their commands already fill every core, so threads that spin would only slow them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
collect_seldom()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Every module in tests/support may define fixtures.
pytest_plugins = [
    f"tests.support.{module.name}"
    for module in pkgutil.iter_modules([str(Path(__file__).parent / "support")])
]
pytest.register_assert_rewrite(*pytest_plugins)

# These start a broker, a browser or a command, or read whole data sets.
SLOW_FIXTURES = {
    "broker",
    "chromium",
    "cluster",
    "new_rig",
    "opensearch",
    "polarity",
    "shared",
    "spawn",
}
# Long groups start first, so that no worker is left alone with one at the end.
LONGEST_GROUPS = ("browser", "web", "faults", "end_to_end", "cluster", "store", "deploy", "trainer")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds the data sets, which may not be redistributed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def polarity():
    """Run the command to its end, as a user would."""

    def run(*arguments, stdin=None, env=None, expect=0):
        result = subprocess.run(
            [sys.executable, "-m", "stream", *map(str, arguments)],
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
        )
        assert result.returncode == expect, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


class _Folder(pytest.Package):
    """Stops the servers of `scope="package"` after its last test, though it has no __init__.py."""

    def setup(self):
        pass


def pytest_collect_directory(path, parent):
    return _Folder.from_parent(parent, path=path)


def pytest_ignore_collect(collection_path, config):
    """Importing the files that are slow throughout would take a good part of `make quick`."""
    if config.option.markexpr == "not slow" and collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.slow\n" in collection_path.read_text() or None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or _is_on_opensearch(item):
            item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group(_group_of(item)))
    slow_groups = {_group_of(item) for item in items if item.get_closest_marker("slow")}

    def turn(item):
        group = _group_of(item)
        return [not group.startswith(each) for each in LONGEST_GROUPS], group not in slow_groups

    items.sort(key=turn)


def pytest_collection_finish():
    """Spare each full garbage collection the libraries that the tests have imported."""
    gc.freeze()


def _is_on_opensearch(item):
    """The stores' tests ask for the node only as they run."""
    return hasattr(item, "callspec") and item.callspec.params.get("new_address") == "http"


def _group_of(item):
    """Tests that share a costly fixture stay on one worker: a file's, or a whole folder's."""
    folder, name = item.path.parent.name, item.path.stem
    if folder == "web" and name.startswith("test_browser"):
        return "browser"
    return folder if folder in ("cluster", "web") else f"{folder}-{name}"
