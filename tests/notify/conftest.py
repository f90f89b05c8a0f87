import pytest

from tests.support.receivers import loopback_tls, web_receiver


@pytest.fixture
def hook(monkeypatch):
    """A webhook's receiver. It also stands in for Slack, whose host Apprise has built in."""
    from apprise.plugins.slack import NotifySlack

    with web_receiver() as server:
        monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{server.address}/services")
        monkeypatch.setattr(NotifySlack, "api_url", f"http://{server.address}/api/{{}}")
        yield server


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context that clients trust."""
    context = loopback_tls(tmp_path)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(tmp_path / "cert.pem"))
    return context
