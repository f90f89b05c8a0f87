"""`polarity report` on the folder of a desk that is not running."""

import socket

import pytest

from ensemble.errors import InputError
from tests.support.commands import run
from tests.support.web import NOON, add, scored, store_at


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "polarity.toml").write_text("[kafka]\ntimeout = 0.1\n")
    with store_at(tmp_path / "posts.sqlite") as store, socket.socket() as no_broker:
        add(store, scored("in", at=NOON + 11 * 3600), scored("out", at=NOON - 11 * 3600))
        no_broker.bind(("127.0.0.1", 0))
        (tmp_path / "kafka-port").write_text(str(no_broker.getsockname()[1]))
        yield tmp_path


def test_without_kafka_it_reads_the_store_and_says_what_is_missing(folder):
    day = ["--period", "2026-06-01", "--time-zone", "America/Chicago"]
    result = run("report", "--data", folder, "--out", folder / "a.html", *day)
    page = (folder / "a.html").read_text()
    assert "Monday 1 June 2026" in page and "only 1 post" in page
    assert "It lacks incidents" in page and "It lacks incidents" in result.stderr


@pytest.mark.parametrize(
    ("flag", "value", "remedy"),
    [
        ("--period", "2026-06-02/2026-06-01", "is not a period"),
        ("--period", "9999-12-31", "is not a period"),
        ("--time-zone", "Paris", "such as Europe/London"),
        ("--out", "report.pdf", "End --out in .html"),
        ("--data", "nowhere", "holds no desk"),
    ],
)
def test_bad_input_names_its_remedy(folder, monkeypatch, flag, value, remedy):
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match=remedy):
        run("report", "--data", folder, flag, value)
