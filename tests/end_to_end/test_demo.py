import json
import re
import signal

import psutil
import pytest

from tests.support.kafka import http_get, scrape, wait_until
from tests.support.people import TOKEN
from tests.support.processes import has_ended, with_argument

# Only the first test is about what the demo scores and learns.
FAST = {"POLARITY_SCORER__EFFORT": "fast"}


class Demo:
    """A demo whose parts are all up, and a list of every process that it has started."""

    def __init__(self, command, folder):
        self.command, self._folder = command, folder
        command.wait_until(lambda: re.search(r"^kafka +127", command.log, re.MULTILINE), 280)
        addresses = re.findall(r"^(\w+) +http://127.0.0.1:(\d+)", command.log, re.MULTILINE)
        self.ports = {name: int(port) for name, port in addresses}
        self.processes = psutil.Process(command.process.pid).children(recursive=True)

    def assert_nothing_is_left(self):
        assert len(self.processes) >= 4
        wait_until(lambda: all(map(has_ended, self.processes)))
        assert not list(self._folder.glob("polarity-demo-*"))
        assert "Traceback" not in self.command.log


@pytest.fixture
def start_demo(spawn, tmp_path):
    def start(*arguments, **env):
        return Demo(spawn("demo", *arguments, env={"TMPDIR": str(tmp_path), **env}), tmp_path)

    return start


def test_with_no_terminal_the_sample_is_scored_and_learnt_and_the_demo_ends(start_demo):
    demo = start_demo("--rate", 2000, POLARITY_TRAINER__EVERY="1")
    assert http_get(demo.ports["page"], "/")[0] == 200
    demo.command.wait_until(lambda: '"random"' in http_get(demo.ports["page"], "/api/review")[1])

    def chart_covers_most_of_the_week():
        bars = json.loads(http_get(demo.ports["page"], "/api/overview?period=7d")[1])["bars"]
        return sum(bar["posts"] > 0 for bar in bars) > len(bars) / 2

    demo.command.wait_until(chart_covers_most_of_the_week)

    assert demo.command.wait(240) == 0
    assert "Scored 1,236 of 1,236 posts through Apache Kafka" in demo.command.log
    assert re.search(r"The scorer used: \w+ \(starter\) -> \w+", demo.command.log)
    demo.assert_nothing_is_left()


def test_live_posts_are_scored_until_a_signal_stops_everything(start_demo, jetstream):
    jetstream.post("I love coffee")
    jetstream.post("I love tea")
    live = ["--live", "bluesky", "--track", "coffee"]
    demo = start_demo(
        *live, **FAST, POLARITY_INGEST__BLUESKY_URL=jetstream.url, POLARITY_WEB__TOKEN=TOKEN
    )
    assert http_get(demo.ports["page"], "/api/status")[0] == 401
    demo.command.wait_until(
        lambda: scrape(demo.ports["scorer"]).total("polarity_brand_mentions_total", brand="coffee")
    )

    assert demo.command.stop(signal.SIGINT) == 0
    assert "coffee: 1 posts, 0% negative" in demo.command.log
    assert TOKEN not in demo.command.log
    demo.assert_nothing_is_left()


def test_a_part_that_fails_stops_the_rest_and_is_named(start_demo):
    demo = start_demo(**FAST)
    [scorer] = with_argument("scorer", demo.processes)
    scorer.kill()

    assert demo.command.wait() == 1
    assert "error: scorer was ended by signal 9" in demo.command.log
    demo.assert_nothing_is_left()
