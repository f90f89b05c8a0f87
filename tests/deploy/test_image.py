"""The scripts that the image carries. test_pipeline.py runs them against a live page."""

import os
import runpy
import subprocess
import sys

import pytest

from tests.support.deploy import DEPLOY, run
from tests.support.kafka import free_port

IMAGE = DEPLOY / "image"


def link(folder, **variables):
    folder.mkdir(exist_ok=True)
    environment = {**os.environ, "POLARITY_WEB__STORE": str(folder / "posts.sqlite"), **variables}
    return run(sys.executable, IMAGE / "page.py", "link", env=environment).strip()


@pytest.mark.slow
def test_each_install_makes_its_own_private_token_and_keeps_it(tmp_path):
    first = link(tmp_path / "one", PAGE_TOKEN="")
    token_file = tmp_path / "one/token"
    assert first == f"http://localhost:8080/#token={token_file.read_text()}"
    assert token_file.stat().st_mode & 0o777 == 0o600
    assert link(tmp_path / "one") == first != link(tmp_path / "two")


@pytest.mark.slow
def test_a_token_of_the_users_own_wins_and_is_not_stored(tmp_path):
    config = tmp_path / "polarity.toml"
    config.write_text('[web]\ntoken = "from-the-settings-file"')
    volume = tmp_path / "volume"
    assert link(volume, POLARITY_CONFIG=str(config)).endswith("#token=from-the-settings-file")
    given = link(volume, PAGE_TOKEN="sixteen & more #1", PAGE_URL="https://page.example/")
    assert given == "https://page.example/#token=sixteen%20%26%20more%20%231"
    assert not any(volume.iterdir())


def test_with_opensearch_the_token_is_kept_in_the_volume(tmp_path, monkeypatch):
    monkeypatch.setenv("POLARITY_WEB__STORE", "http://opensearch:9200")
    token = runpy.run_path(str(IMAGE / "page.py"))["token"]
    monkeypatch.setitem(token.__globals__, "VOLUME", tmp_path)
    assert token() == token() == (tmp_path / "token").read_text()


@pytest.mark.slow
def test_the_desk_runs_up_and_says_how_to_sign_in(tmp_path):
    (tmp_path / "data").touch()
    command = [sys.executable, IMAGE / "page.py", "up", "--data", tmp_path / "data"]
    result = subprocess.run(
        command, env={**os.environ, "PAGE_TOKEN": "x" * 16}, capture_output=True, text=True
    )
    assert "docker compose exec desk python page.py link" in result.stdout
    assert "is not a folder" in result.stderr


def test_the_probe_fails_with_a_reason_when_nothing_listens():
    command = [sys.executable, IMAGE / "probe.py", str(free_port())]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr[:17]) == (1, "No answer on port")


@pytest.mark.slow
def test_the_warm_up_runs_on_the_present_code():
    assert run(sys.executable, IMAGE / "warm.py") == ""
