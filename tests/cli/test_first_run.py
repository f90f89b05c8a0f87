"""The first run after an install, when no compiled code is on disk."""

import logging
import subprocess
import sys

import pytest

from stream.cli import compiling

# A crash at the exit takes luck to show. An object that is freed shows the teardown behind it.
STOPPED_WHILE_COMPILING = """
import atexit, ctypes, signal, sys, threading
from stream.stopping import exiting_safely, until_stopped

class Native:
    def __del__(self):
        print("torn down")

llvm = {"__name__": "llvmlite.binding.ffi", "signal": signal}
exec("def call_back(): signal.raise_signal(signal.SIGTERM)", llvm)
native = Native()
with exiting_safely():
    atexit.register(print, "tidied")
    threading.Thread(target=signal.pause, daemon=True).start()
    with until_stopped():
        ctypes.CFUNCTYPE(None)(llvm["call_back"])()
        threading.Event().wait()
    sys.exit(3)
"""


@pytest.fixture
def helpers(monkeypatch):
    """The processes that are started, on a machine with two cores."""
    started = []

    def start(*arguments, **options):
        started.append(subprocess.Popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(compiling, "Popen", start)
    monkeypatch.setattr(compiling, "_cores", lambda: 2)
    return started


def test_another_core_compiles_the_model_and_the_wait_is_explained_once(
    polarity, tmp_path, monkeypatch, caplog, helpers
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    caplog.set_level(logging.INFO, "ensemble")
    with compiling.compiling_model_meanwhile():
        logging.getLogger("ensemble.kernel.cache").info("", extra={"folder": str(tmp_path)})
    assert [helper.wait() for helper in helpers] == [0]
    assert "Compiling" not in polarity("score", "--effort", "fast", stdin="love it").stderr

    config = tmp_path / "brands.toml"
    config.write_text('[[brands]]\nname = "Acme"\nmatch = ["acme"]\n')
    result = polarity("score", "--effort", "fast", "--config", config, stdin="love Acme")
    assert result.stderr.count("Compiling for this processor") == 1
    assert '"name":"Acme"' in result.stdout


def test_no_process_is_started_unless_there_is_something_to_compile_and_keep(helpers):
    with compiling.compiling_model_meanwhile():
        logging.getLogger("ensemble.kernel.cache").warning("", extra={"folder": None})
    assert not helpers


def test_a_stop_inside_generated_code_is_a_clean_one():
    program = (
        "import signal, stream.stopping\n"
        "with stream.stopping.until_stopped(): exec('signal.raise_signal(signal.SIGTERM)')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_stop_is_not_lost_in_the_compiler_and_tears_nothing_down_under_a_thread():
    command = [sys.executable, "-c", STOPPED_WHILE_COMPILING]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (3, "tidied\n", "")
