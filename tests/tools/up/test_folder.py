"""The data folder, the settings' hand-over, and starts that are refused."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.settings import Settings, load_settings
from stream.settings.brands import Brand
from stream.tools.demo.run import isolated
from stream.tools.up.folder import DataFolder, names_a_cluster
from stream.tools.up.handover import hand_over

SETTINGS = """
[kafka]
bootstrap = "127.0.0.1:9092"
read_only = ["raw"]
sasl = {mechanism = "PLAIN", username = "me", password = '["secret 1"]'}
[ingest]
languages = []
mastodon_url = "https://social.example"
sources = [{name = "sky", kind = "bluesky", track = ["tea"]}]
"""


def test_parts_get_the_same_settings_and_no_secret_is_written(tmp_path, monkeypatch):
    folder = DataFolder(tmp_path)
    folder.own_settings.write_text(SETTINGS)
    monkeypatch.setenv("POLARITY_WEB__TOKEN", "secret 2")
    monkeypatch.setenv("POLARITY_X_TOKEN", "secret 3")
    monkeypatch.setenv("POLARITY_KAFKA__PREFIX", "overridden")
    settings = folder.settings(kafka={"prefix": "polarity"})

    monkeypatch.setattr(os, "environ", hand_over(settings, folder))

    assert load_settings(Path(os.environ["POLARITY_CONFIG"])).model_dump() == settings.model_dump()
    assert os.environ["POLARITY_X_TOKEN"] == "secret 3"
    assert "secret " not in folder.running_settings.read_text()
    assert names_a_cluster(settings)


def test_a_desk_fills_opensearch_with_a_login_that_is_not_written(tmp_path, monkeypatch):
    folder = DataFolder(tmp_path)
    folder.own_settings.write_text('[web]\nstore = "https://me:secret@search.example"')
    settings = folder.settings()

    monkeypatch.setattr(os, "environ", hand_over(settings, folder))

    page = load_settings(folder.running_settings).web
    assert (page.index, page.store_password.get_secret_value()) == (True, "secret")
    assert "secret" not in folder.running_settings.read_text()
    assert isolated(settings, folder).web.store == str(folder.store), "a demo stays out of it"


def test_a_part_can_be_started_with_thousands_of_brands(tmp_path):
    brands = [Brand(name=f'"Café" {n}', match=[f"brand{n}", f"@help{n}"]) for n in range(3000)]

    environment = hand_over(Settings(brands=brands), DataFolder(tmp_path))

    subprocess.run(["true"], env=environment, check=True)
    assert load_settings(Path(environment["POLARITY_CONFIG"])).brands == brands


def test_a_moved_folder_gives_its_own_store_and_broker_whatever_the_last_run_wrote(tmp_path):
    old = DataFolder(tmp_path / "old")
    with old.locked():
        old.own_settings.write_text("[trainer]\nevery = 7")
        old.keep_broker_port(1234)
        hand_over(old.settings(), old)
    new = DataFolder(old.path.rename(tmp_path / "new"))

    for settings in (new.settings(), new.settings(new.running_settings)):
        assert (settings.kafka.bootstrap, settings.trainer.every) == ("127.0.0.1:1234", 7)
        assert settings.web.store == str(tmp_path / "new/posts.sqlite")
        assert not names_a_cluster(settings)


def test_a_folder_is_private_and_has_one_user_at_a_time(tmp_path):
    folder = DataFolder(tmp_path / "desk")
    refusal = pytest.raises(ServiceError, match=f"Another `polarity up` .process {os.getpid()}")
    with folder.locked(), refusal, folder.locked():
        pass
    with folder.locked():
        assert folder.path.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("data", "message"), [("file", "not a folder"), ("file/in", "Cannot write")]
)
def test_an_unusable_folder_is_explained(tmp_path, data, message):
    (tmp_path / "file").touch()
    folder = DataFolder(tmp_path / data)
    with pytest.raises(InputError, match=f"{message}.*--data"), folder.locked():
        pass


def test_what_is_quick_to_check_is_refused_before_kafka_starts(tmp_path, polarity):
    up = ["up", "--data", tmp_path]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = polarity(*up, "--port", taken.getsockname()[1], expect=1)
    exposed = polarity(*up, "--host", "0.0.0.0", expect=2)

    assert "Address already in use. Choose another with --port" in busy.stderr
    assert "POLARITY_WEB__TOKEN" in exposed.stderr
    assert not (tmp_path / "kafka").exists()
