import pytest

from stream.kafka.topics import ensure_topics
from tests.support.kafka import Command, flags, fresh_settings
from tests.support.people import SETTINGS, TOKEN, GuardedPage, holder
from tests.support.web import PageClient

BRANDS = '[[brands]]\nname = "Acme"\n[[brands]]\nname = "Rivalco"\n[[brands]]\nname = "Quiet"\n'


@pytest.fixture(scope="package")
def site(broker, tmp_path_factory):
    """One running page for many tests. Each keeps to brands or words of its own."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "settings.toml").write_text(BRANDS)
    kafka = fresh_settings(broker)
    topics = ensure_topics(kafka)
    arguments = ["--store", folder / "posts.sqlite", "--config", folder / "settings.toml"]
    command = Command(["web", "--port", 0, *arguments, *flags(kafka)], folder / "web.log")
    try:
        client = PageClient(command)
        client.kafka, client.topics = kafka, topics
        yield client
        assert command.stop() == 0
        assert "Traceback" not in command.log, command.log
    finally:
        command.kill()


@pytest.fixture(scope="package")
def guarded_site(broker, tmp_path_factory):
    """Shared by many tests, each of which keeps to people and posts of its own."""
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "settings.toml").write_text(SETTINGS)
    kafka = fresh_settings(broker)
    topics = ensure_topics(kafka)
    arguments = ["--store", folder / "posts.sqlite", "--config", folder / "settings.toml"]
    command = Command(
        ["web", "--port", 0, *arguments, *flags(kafka)],
        folder / "web.log",
        env={"POLARITY_WEB__TOKEN": TOKEN},
    )
    try:
        page = GuardedPage(command)
        page.kafka, page.topics, page.admin = kafka, topics, holder(page, TOKEN)
        yield page
        assert command.stop() == 0
        unwanted = ("Traceback", TOKEN, "invite-", "session-", "polarity-key-")
        assert not any(word in command.log for word in unwanted)
    finally:
        command.kill()


@pytest.fixture
def start_page(spawn, tmp_path):
    """Start a page of the test's own, always on the same store."""

    def start(kafka, *arguments, ready=True, env=None):
        store = ["--store", tmp_path / "posts.sqlite"]
        return PageClient(
            spawn("web", "--port", 0, *store, *flags(kafka), *arguments, env=env), ready
        )

    return start


@pytest.fixture
def tab(chromium):
    """A browser tab. A script error, a breach of the policy or a foreign request fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    context = chromium.new_context(
        viewport={"width": 1280, "height": 900}, timezone_id="UTC", reduced_motion="reduce"
    )
    context.set_default_timeout(60_000)
    page = context.new_page()
    faults = []

    def on_message(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    page.on("pageerror", faults.append)
    page.on("console", on_message)
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    context.close()
    assert faults == []
