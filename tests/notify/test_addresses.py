"""Reading what people paste. Nothing here connects, or asks a name server."""

import socket

import pytest

from ensemble.errors import InputError
from stream.notify.addresses import Mail, read_addresses, shown
from stream.settings import Settings

LOCAL, GUARDED = Settings(web={"allow_private_urls": True}), Settings()
SLACK = "https://hooks.slack.com/services/T0/B0/s3cret"
FLOW = "workflows/0a1b/triggers/manual/paths/invoke?api-version=1&sp=%2Frun&sv=1.0&sig=s3cret"
MAIL = Mail("ann@acme.example", "smtp.acme.example", user="desk@acme.example", password="s3cret")


def refusal(*entered, saved=(), settings=LOCAL):
    with pytest.raises(InputError) as raised:
        read_addresses(entered, saved, settings)
    assert "s3cret" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("pasted", "label"),
    [
        (f" <{SLACK}>\n", "Slack ("),
        ("https://hooks.slack.com/triggers/T0/1/s3cret", "Slack ("),
        ("slack://xoxb-1-s3cret/#brand", "Slack ("),
        (f"https://prod-1.westeurope.logic.azure.com:443/{FLOW}", "Teams ("),
        (f"https://a.b.api.powerplatform.com/powerautomate/automations/direct/{FLOW}", "Teams ("),
        ("https://s3cret.hooks.example/s3cret?key=s3cret", "Webhook at hooks.example ("),
        ("jsons://user:s3cret@hooks.example/?+Key=s3cret", "Webhook at hooks.example ("),
        ("mailtos://desk:s3cret@gmail.com?to=ann@acme.example", "ann@acme.example"),
    ],
)
def test_what_is_pasted_is_recognised_and_shown_without_its_secret(pasted, label):
    (address,) = read_addresses([pasted], [], LOCAL)
    assert shown(address).label.startswith(label)
    assert "s3cret" not in str(shown(address))


@pytest.mark.parametrize(
    ("pasted", "reason"),
    [
        ("", "starts with https://"),
        ("s3cret", "starts with https://"),
        ("syslog://s3cret", "starts with https://"),
        ("dbus://s3cret", "starts with https://"),
        ("file:///s3cret", "starts with https://"),
        ("apprise://hooks.example/s3cret", "starts with https://"),
        ("https://", "not complete"),
        ("https://hooks.example:s3cret/", "not complete"),
        (f"{SLACK}\n{SLACK}", "one line"),
        ("https://hooks.slack.com/services/s3cret", "link into Slack"),
        ("https://teams.microsoft.com/l/channel/s3cret", "link into Teams"),
        ("https://acme.webhook.office.com/webhookb2/s3cret", "retired"),
        (f"{SLACK}?template=s3cret.json", "not allowed"),
        ("slack://T0/B0/s3cret?TEMPLATE=s3cret.json", "not allowed"),
        ("workflows://flows.example/a/b?x=1;template=s3cret.json", "not allowed"),
        ("mailtos://a:s3cret@acme.example?pgpprv=s3cret.asc", "not allowed"),
        ("mailtos://a:s3cret@acme.example?+Bcc=spy@acme.example", "not allowed"),
        ("json://hooks.example/s3cret?method=GET", "POST, PUT or PATCH"),
        ("https://hooks.example/" + "s3cret" * 400, "at most 2000"),
        ("ann@acme.example", "Mail needs a server"),
        ("ann@acme.example and Bo", "with commas"),
        ("saved:0000", "removed meanwhile"),
    ],
    ids=lambda text: text[:50],
)
def test_a_bad_address_is_refused_with_a_remedy(pasted, reason):
    assert reason in refusal(pasted)


def test_a_reference_keeps_an_address_and_each_recipient_gets_their_own():
    copied = '"Lee, Bo" <bo@acme.example>; cy@acme.example, ann@acme.example'
    kept, *mails = read_addresses([shown(SLACK).reference, MAIL, copied], [SLACK], LOCAL)
    assert kept == SLACK
    assert [shown(each)[2:] for each in mails] == [
        (f"{name}@acme.example", "smtp.acme.example") for name in ("ann", "bo", "cy")
    ]
    assert refusal(SLACK, "nonsense").startswith("Address 2: ")
    assert "limit is 20" in refusal(MAIL, " ".join(f"p{n}@acme.example" for n in range(20)))


def test_saving_refuses_a_name_that_leads_to_any_private_host(monkeypatch):
    hosts = {"out.example": ["1.1.1.1"], "both.example": ["1.1.1.1", "10.0.0.1"]}

    def look_up(host, port):
        if host not in hosts:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in hosts[host]]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for private in (
        "https://both.example/s3cret",
        "json://localhost/s3cret",
        "http://[::1]/s3cret",
        "form://169.254.0.1/s3cret",
        "mailto://out.example?smtp=192.168.0.1&from=a@out.example",
        Mail("ann@out.example", "both.example", sender="desk@out.example"),
    ):
        assert "web.allow_private_urls" in refusal(private, settings=GUARDED)
    public = "https://out.example/in", "https://unknown.example/in", SLACK
    assert read_addresses(public, [], GUARDED) == public
