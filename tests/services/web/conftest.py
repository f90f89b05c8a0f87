from contextlib import contextmanager

import pytest

from stream.kafka.topics import ensure_topics
from tests.support import patience
from tests.support.kafka import Command, flags, fresh_settings
from tests.support.people import SETTINGS, TOKEN, GuardedPage, holder
from tests.support.web import PageClient

BRANDS = '[[brands]]\nname = "Acme"\n[[brands]]\nname = "Rivalco"\n[[brands]]\nname = "Quiet"\n'


@contextmanager
def running_page(client_class, broker, folder, settings, env=None):
    """A page with a store and topics of its own, which must stop cleanly."""
    (folder / "settings.toml").write_text(settings)
    kafka = fresh_settings(broker)
    topics = ensure_topics(kafka)
    arguments = ["--store", folder / "posts.sqlite", "--config", folder / "settings.toml"]
    words = ["web", "--port", 0, *arguments, *flags(kafka)]
    command = Command(words, folder / "web.log", env, patience.__name__)
    try:
        page = client_class(command)
        page.kafka, page.topics = kafka, topics
        yield page
        assert command.stop() == 0
        assert "Traceback" not in command.log, command.log
    finally:
        command.kill()


@pytest.fixture(scope="package")
def site(broker, tmp_path_factory):
    """One running page for many tests. Each keeps to brands or words of its own."""
    with running_page(PageClient, broker, tmp_path_factory.mktemp("site"), BRANDS) as page:
        yield page


@pytest.fixture(scope="package")
def guarded_site(broker, tmp_path_factory):
    """Shared by many tests, each of which keeps to people and posts of its own."""
    folder, env = tmp_path_factory.mktemp("guarded"), {"POLARITY_WEB__TOKEN": TOKEN}
    with running_page(GuardedPage, broker, folder, SETTINGS, env) as page:
        page.admin = holder(page, TOKEN)
        yield page
    secrets = (TOKEN, "invite-", "session-", "polarity-key-")
    assert not any(each in page.command.log for each in secrets)


@pytest.fixture
def start_page(spawn, tmp_path):
    """Start a page of the test's own, always on the same store."""

    def start(kafka, *arguments, ready=True, env=None, patient=False):
        words = ["web", "--port", 0, "--store", tmp_path / "posts.sqlite", *flags(kafka)]
        module = patience.__name__ if patient else "stream"
        return PageClient(spawn(*words, *arguments, env=env, module=module), ready)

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
