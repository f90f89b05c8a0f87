"""The supervisor, over stand-ins that start in a moment."""

import logging
import re
import signal
import socket
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from ensemble.errors import InputError
from stream.children import LoggedChild
from stream.errors import ServiceError
from stream.tools.up.parts import CommandPart, Listener
from stream.tools.up.supervisor import RestartPolicy, Supervisor
from tests.support.kafka import wait_until
from tests.support.processes import with_argument

pytestmark = pytest.mark.slow

QUICK = RestartPolicy(first_wait=0.01, longest_wait=0.04, probe_every=0.1)


class Bench:
    def __init__(self, folder):
        self.folder, self.supervisor = folder, None

    def part(self, name, script=None, **fields):
        if script:
            (self.folder / f"{name}.py").write_text(script)
        stand_in = Path(__file__).with_name("stand_in.py")
        command = [sys.executable, "-IS", str(stand_in), str(self.folder), name]
        listener = Listener("127.0.0.1", 0, True, "Choose another.")
        return CommandPart(name, command, listener, self.folder / f"{name}.log", **fields)

    def start(self, *stages, policy=QUICK):
        self.supervisor = Supervisor(policy)
        for stage in stages:
            self.supervisor.start(stage)
        self.supervisor.wait_until_ready()

    def events(self):
        return (self.folder / "events").read_text().splitlines()

    def processes(self):
        return with_argument(str(self.folder), psutil.Process().children())


@pytest.fixture
def bench(tmp_path, caplog):
    caplog.set_level(logging.INFO, "stream")
    bench = Bench(tmp_path)
    yield bench
    bench.supervisor.stop()
    assert not bench.processes()


def test_stages_stop_in_reverse_order(bench):
    bench.start(*([bench.part(name)] for name in ("broker", "scorer", "source")))
    bench.supervisor.stop()
    assert bench.events()[3:] == ["source stopped", "scorer stopped", "broker stopped"]


def test_a_part_that_dies_is_restarted_with_longer_and_longer_waits(bench, caplog):
    bench.start([bench.part("scorer")])
    (bench.folder / "scorer.py").write_text("1 / 0")
    bench.processes()[0].kill()
    wait_until(lambda: caplog.text.count("Restarting it") >= 4)
    assert "scorer" in bench.supervisor.problems()
    (bench.folder / "scorer.py").write_text("")
    wait_until(lambda: "scorer is ready again" in caplog.text)

    assert re.findall(r"Restarting it in (\S+) s", caplog.text)[:4] == [
        *("0.01", "0.02", "0.04", "0.04")
    ]
    assert "scorer was ended by signal 9" in caplog.text
    assert re.search("scorer stopped with status 1.*ZeroDivisionError", caplog.text)
    assert not bench.supervisor.problems()


@pytest.mark.parametrize("illness", ["It feels ill.", "It does not answer."])
def test_a_part_that_stays_unhealthy_is_replaced(bench, caplog, monkeypatch, illness):
    bench.start([bench.part("scorer")], policy=replace(QUICK, unhealthy_for=0.3))
    [first] = bench.processes()
    if illness == "It feels ill.":
        (bench.folder / "scorer.healthz").touch()
    else:
        monkeypatch.setattr("stream.monitoring.probe._SECONDS", 0.3)
        first.send_signal(signal.SIGSTOP)
    wait_until(lambda: bench.events().count("scorer started") > 1)
    assert f"and was killed. {illness}" in caplog.text
    assert not first.is_running()


def test_a_slow_start_is_not_taken_for_ill_health(bench):
    slow = bench.part("scorer", "import time; time.sleep(0.5)")
    bench.start([slow], policy=replace(QUICK, unhealthy_for=0))
    assert bench.events() == ["scorer started"]


def test_a_part_that_is_healthy_but_not_ready_is_left_to_wait(bench):
    bench.start([bench.part("scorer")], policy=replace(QUICK, unhealthy_for=0))
    (bench.folder / "scorer.readyz").touch()
    wait_until(lambda: bench.supervisor.problems() == {"scorer": "It feels ill."})
    (bench.folder / "scorer.readyz").unlink()
    wait_until(lambda: not bench.supervisor.problems())
    assert bench.events() == ["scorer started"]


@pytest.mark.parametrize(
    ("line", "status", "error"),
    [
        ("error: Mend it.", 2, InputError),
        ('{"level": "error", "logger": "stream", "message": "Mend it."}', 1, ServiceError),
    ],
)
def test_a_part_that_cannot_start_gives_one_message(bench, caplog, line, status, error):
    with pytest.raises(error, match=r"^page could not start: Mend it\.$"):
        bench.start([bench.part("page", f"print({line!r}); sys.exit({status})")])
    assert bench.events() == ["page started"]
    assert not caplog.text


def test_a_part_that_is_killed_at_every_start_is_given_up(bench):
    with pytest.raises(ServiceError, match="page was ended by signal 9"):
        bench.start([bench.part("page", "signal.raise_signal(9)")])
    assert bench.events() == ["page started"] * 3


def test_sources_that_fail_leave_the_rest_running(bench, caplog):
    unset = bench.part("unset", "print('error: No token.'); sys.exit(2)", essential=False)
    refused = bench.part("refused", "print('error: Refused.'); sys.exit(1)", essential=False)
    bench.start([bench.part("page")], [unset, refused])
    wait_until(lambda: bench.events().count("refused started") > 2 and "No token" in caplog.text)

    bench.supervisor.check()
    assert set(bench.supervisor.problems()) == {"unset", "refused"}
    assert bench.events().count("unset started") == bench.events().count("page started") == 1


def test_a_port_that_was_chosen_must_be_free_and_any_other_moves(bench):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        part = bench.part("scorer")
        part.listener = Listener("127.0.0.1", port, False, "Choose another.")
        with pytest.raises(ServiceError, match=f"port {port}: Address already in use. Choose"):
            bench.start([part])
        part.listener.movable = True
        bench.start([part])
    assert part.listener.port > port


def test_a_port_that_is_taken_while_a_part_starts_is_no_failure(bench, monkeypatch):
    monkeypatch.setattr("stream.monitoring.probe._SECONDS", 0.3)  # The rival never answers.
    part = bench.part("scorer", "while not (folder / 'go').exists(): pass")
    bench.supervisor = Supervisor(QUICK)
    bench.supervisor.start([part])
    with socket.create_server(("127.0.0.1", part.listener.port)):
        (bench.folder / "go").touch()
        bench.supervisor.wait_until_ready()
    assert bench.events() == ["scorer started"] * 2
    assert bench.supervisor.keepers[0].restarts == 0


def test_parts_that_pass_over_a_busy_port_do_not_take_each_others():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listeners = [Listener("127.0.0.1", taken.getsockname()[1], True, "") for _ in range(3)]
        for listener in listeners * 2:
            listener.claim()
    assert len({listener.port for listener in listeners}) == 3


def test_problems_reach_the_terminal_and_everything_reaches_the_log(bench, caplog):
    lines = [
        "2026-01-01T00:00:00.000Z INFO    All is well",
        "2026-01-01T00:00:00.000Z WARNING The disk is 100% full",
        '{"level": "error", "logger": "stream.store", "message": "It broke"}',
        "[1]",
    ]
    bench.start([bench.part("page", f"print(*{lines}, sep='\\n', flush=True)")])
    bench.supervisor.stop()
    assert caplog.messages == ["page: The disk is 100% full", "page: It broke"]
    assert (bench.folder / "page.log").read_text().splitlines() == lines


def test_a_log_keeps_only_its_latest_lines(tmp_path, monkeypatch):
    monkeypatch.setattr("stream.children._LOG_BYTES", 1000)
    child = LoggedChild(["seq", "2000"], tmp_path / "part.log")
    child.process.wait()
    child.stop()
    assert {file.name: file.stat().st_size <= 1000 for file in tmp_path.iterdir()} == {
        "part.log": True,
        "part.log.1": True,
    }
    assert (tmp_path / "part.log").read_text().endswith("2000\n")


def test_a_log_that_cannot_be_written_is_reported_once_and_holds_nothing_up(tmp_path, caplog):
    child = LoggedChild(["seq", "3000"], tmp_path / "gone" / "part.log")
    assert child.process.wait() == 0
    child.stop()
    assert (len(caplog.messages), child.last_lines()[-1]) == (1, "3000")
