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


def pytest_ignore_collect(collection_path, config):
    """Importing the files that are slow throughout would take a good part of `make quick`."""
    if config.option.markexpr == "not slow" and collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.slow\n" in collection_path.read_text() or None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        # Tests that share a costly fixture stay on one worker: a file's, or a whole folder's.
        folder = item.path.parent.name
        group = folder if folder in ("cluster", "web") else f"{folder}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
