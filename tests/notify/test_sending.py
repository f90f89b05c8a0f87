"""Failures, limits and the guard. Every address here is a server of the test's own."""

import logging
import socket

import pytest

from stream.errors import ServiceError
from stream.notify import sending
from stream.notify.addresses import Mail, read_addresses
from stream.notify.message import Attachment, Message
from stream.settings import Settings
from tests.support.receivers import loopback_tls, mail_receiver, web_receiver

LOCAL, GUARDED = Settings(web={"allow_private_urls": True}), Settings()
HELLO = Message("Hello", ("There",))
LOGIN = "desk@acme.example", "s3cret %41/:@#?&+"


def failure(address, settings=LOCAL):
    with pytest.raises(ServiceError) as raised:
        sending.send(HELLO, address, settings)
    assert "s3cret" not in str(raised.value)
    return str(raised.value)


@pytest.fixture(autouse=True)
def no_secret_is_logged(caplog):
    caplog.set_level(logging.DEBUG)
    yield
    assert not [each for each in caplog.get_records("call") if "s3cret" in each.getMessage()]


@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (302, b"", "points to another address"),
        (307, b"", "points to another address"),
        (403, b"invalid_token", "refused permission"),
        (404, b"no_service s3cret", "Nothing is at that address"),
        (410, b"channel_is_archived", "channel is archived"),
        (429, b"", "too many messages"),
        (503, b"", "fault of its own. Try again later. (HTTP 503)"),
    ],
)
def test_a_refusal_is_explained_and_no_redirect_is_followed(hook, status, body, reason):
    hook.answer = status, body
    assert reason in failure("https://hooks.slack.com/services/T0/B0/s3cret")
    assert reason in failure(f"http://{hook.address}/s3cret")
    assert len(hook.received) == 2


def test_a_closed_port_and_a_strangers_certificate_are_explained(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "refused the connection" in failure(
            f"json://127.0.0.1:{closed.getsockname()[1]}/s3cret"
        )
    with web_receiver(loopback_tls(tmp_path)) as server:
        assert "certificate is not trusted" in failure(f"https://{server.address}/s3cret")


def test_a_pasted_webhook_is_called_to_the_letter(hook):
    sending.send(
        HELLO, f"http://user:s3cret@{hook.address}/a%2Fb/?Key=%25+1&flag&template=x", LOCAL
    )
    (sent,) = hook.received
    assert sent.path == "/a%2Fb/?Key=%25+1&flag&template=x"
    assert sent.headers["Authorization"] == "Basic dXNlcjpzM2NyZXQ="


def test_an_answer_that_never_ends_is_cut_off(tls, monkeypatch):
    monkeypatch.setattr(sending, "SEND_SECONDS", 1)
    with web_receiver(tls) as server:
        assert "did not answer in time" in failure(f"https://{server.address}/drip")
        assert not server.received or server.hung_up.wait(60)


def test_mail_signs_in_over_tls_and_carries_a_file(tls):
    report = Message(
        "Report", html="<p>Mine</p>", attachment=Attachment("r.html", b"<p>", "text/html")
    )
    with mail_receiver(tls, LOGIN) as server:

        def address(to="ann+x@acme.example", user=LOGIN[0], password=LOGIN[1]):
            mail = Mail(to, "127.0.0.1", server.port, "starttls", user, password, LOGIN[0])
            return read_addresses([mail], [], LOCAL)[0]

        sending.send(report, address(), LOCAL)
        (borrowed,) = read_addresses(["o'neil@acme.example"], [address()], LOCAL)
        sending.send(HELLO, borrowed, LOCAL)
        assert "did not accept the user name" in failure(address(password="s3cret"))
        assert "will not send from that sender" in failure(address(user="", password=""))
        assert "refused the recipient" in failure(address("nobody@acme.example"))

    assert [each.to for each in server.received] == [
        ["ann+x@acme.example"],
        ["o'neil@acme.example"],
    ]
    mail = server.received[0].mail
    assert mail["From"] == "Polarity <desk@acme.example>"
    assert mail.get_body(["html"]).get_content() == "<p>Mine</p>"
    (file,) = mail.iter_attachments()
    assert (file.get_filename(), file.get_content()) == ("r.html", "<p>")


def test_a_password_is_not_sent_to_a_server_that_lacks_encryption():
    with mail_receiver() as server:
        mail = Mail("ann@acme.example", "127.0.0.1", server.port, "starttls", *LOGIN)
        assert "does not offer encryption" in failure(read_addresses([mail], [], LOCAL)[0])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_nothing_reaches_a_private_host_whatever_was_saved(hook, host):
    with mail_receiver() as server:
        for address in (
            f"http://{host}:{hook.server_port}/s3cret",
            f"workflows://{host}:{hook.server_port}/flow/s3cret",
            f"mailto://acme.example:{server.port}?smtp={host}&from=a@acme.example",
            "slack://T0/B0/s3cret",  # Its name leads to loopback here.
        ):
            assert "web.allow_private_urls" in failure(address, GUARDED)
    assert (hook.received, server.received) == ([], [])


def test_a_proxy_is_not_asked_for_a_private_host(hook, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{hook.address}")
    monkeypatch.setenv("no_proxy", "other.example")
    address = f"http://localhost:{hook.server_port}/s3cret"
    assert "web.allow_private_urls" in failure(address, GUARDED)
    sending.send(HELLO, address, LOCAL)
    assert [each.path for each in hook.received] == [address]
