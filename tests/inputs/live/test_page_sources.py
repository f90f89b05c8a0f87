"""What the page may save as a source, and what such a source may connect to."""

import pytest
from prometheus_client import CollectorRegistry
from pydantic import SecretStr

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.inputs.live import page_sources
from stream.inputs.live.metrics import SourceMetrics
from stream.inputs.live.page_sources import PageSource, build_source, with_kept_secrets
from stream.inputs.live.source import PolledSource, PollingOptions
from stream.settings import load_settings
from stream.settings.ingest import ApiAddress
from tests.support.sources import make_source

SERVER = {"url": "social.example", "token": "secret"}


@pytest.mark.parametrize(
    ("name", "kind", "options", "message"),
    [
        ("a", "fax", {}, "kind must be one of"),
        ("A b", "bluesky", {}, "name starts with a letter"),
        ("listed", "bluesky", {}, "settings file has a source named listed"),
        ("a", "bluesky", {"keep_all": True}, "'keep_all' is no option"),
        ("a", "mastodon", {"token": "t"}, "Server: fill it in"),
        ("a", "mastodon", SERVER | {"url": "http://social.example"}, "Server: use https"),
        ("a", "mastodon", SERVER | {"hashtag": "two words"}, "hashtag: use only letters"),
        ("a", "mastodon", SERVER | {"token": "a b"}, "Its token has spaces"),
        ("x", "x", {}, "Its token is not set"),
    ],
)
def test_a_bad_source_is_refused_in_the_forms_words(monkeypatch, name, kind, options, message):
    monkeypatch.setenv("POLARITY_X_TOKEN", "the-operators-own")
    settings = load_settings(ingest={"sources": [{"name": "listed", "kind": "bluesky"}]})
    metrics = SourceMetrics(CollectorRegistry(), name)
    with pytest.raises(InputError, match=message):
        build_source(name, PageSource(kind, options), settings, metrics)


def test_a_secret_is_kept_only_for_the_same_address():
    def edited(old, **options):
        return with_kept_secrets(PageSource("x", options), PageSource("x", old), load_settings())

    assert edited({"token": "old"}, url="api.x.com/").options["token"] == "old"
    assert edited({"token": "old"}, url="other.example", token="new").options["token"] == "new"
    with pytest.raises(InputError, match="enter the token again"):
        edited({"token": "old"}, url="other.example")
    with pytest.raises(InputError, match="enter the token again"):
        edited({"token": "old", "url": "other.example"})


def test_a_new_kind_gets_a_form_from_its_options(monkeypatch):
    class Forum(PolledSource):
        class Options(PollingOptions):
            home_page: ApiAddress
            password: SecretStr | None = None

    monkeypatch.setitem(page_sources.SOURCE_KINDS, "forum", "")
    for module in ("stream.settings.ingest", "stream.inputs.live.page_sources"):
        monkeypatch.setattr(f"{module}.source_class", lambda kind: Forum)
    monkeypatch.setattr(page_sources, "form_of", page_sources.form_of.__wrapped__)

    fields = [(it.label, it.type, it.required) for it in page_sources.form_of("forum")]
    assert fields[:3] == [
        ("Home page", "address", True),
        ("Seconds between checks", "number", False),
        ("Password", "secret", False),
    ]
    saved = PageSource("forum", {"home_page": "forum.example", "password": "secret"})
    assert saved.public_options() == {"home_page": "forum.example"}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_connection_itself_is_guarded(jetstream, read, host):
    source = make_source("bluesky", jetstream.url.replace("127.0.0.1", host))
    source.is_from_page = True
    with pytest.raises(ServiceError, match="own network"):
        read(source, 1)
    assert jetstream.requests == []


def test_a_proxy_is_not_asked_for_a_private_host(jetstream, mastodon, read, monkeypatch):
    monkeypatch.setattr(
        "stream.inputs.live.bluesky.proxy_for", lambda url: f"http://{mastodon.host}"
    )
    source = make_source("bluesky", jetstream.url)
    source.is_from_page = True
    with pytest.raises(ServiceError, match="own network"):
        read(source, 1)
    assert mastodon.requests == []


def test_a_redirect_is_guarded_too(jetstream, mastodon, read, monkeypatch):
    """The first connection passes for a public one, and the second does not."""
    verdicts = iter([True])
    monkeypatch.setattr("stream.private_hosts.is_public", lambda host: next(verdicts, False))
    jetstream.refuse(302, {"Location": f"{mastodon.url}/api/v2/instance"})
    source = make_source("bluesky", jetstream.url)
    source.is_from_page = True
    with pytest.raises(ServiceError, match="own network"):
        read(source, 1)
    assert (len(jetstream.requests), mastodon.requests) == (1, [])
