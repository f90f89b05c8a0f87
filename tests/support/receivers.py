"""Loopback servers that take messages as Slack, Teams, a webhook and a mail server do.

The first two check a payload's size and outline, and not its whole schema.
"""

import email
import email.policy
import json
import logging
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.support.kafka import free_port
from tests.support.needs import program


def elements(value):
    """Every object within a JSON value."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from elements(each)


def _as_slack(payload):
    blocks = payload.get("blocks", [])
    texts = [each for each in elements(blocks) if isinstance(each.get("text"), str)]
    headers = [each["text"]["text"] for each in blocks if each["type"] == "header"]
    is_valid = (
        len(blocks) <= 50
        and all(0 < len(each["text"]) <= 3000 for each in texts)
        and all(len(each) <= 150 for each in headers)
        and all(each["elements"] for each in elements(blocks) if "elements" in each)
    )
    if not (blocks or payload.get("text")):
        return 400, b"no_text"
    return (200, b"ok") if is_valid else (400, b"invalid_blocks")


def _as_teams(payload, size):
    (attachment,) = payload["attachments"]
    is_card = attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    if size > 28_000:
        return 413, b""
    return (202, b"") if payload["type"] == "message" and is_card else (400, b"")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        payload = json.loads(body) if "json" in self.headers["Content-Type"] else None
        self.server.received.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body, json=payload)
        )
        if self.path == "/drip":
            self._drip()
            return
        if self.server.answer:
            status, text = self.server.answer
        elif self.path.startswith("/services/"):
            status, text = _as_slack(payload)
        elif "/workflows/" in self.path:
            status, text = _as_teams(payload, len(body))
        else:
            status, text = 200, b""
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(text)

    def _drip(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        with suppress(OSError):
            while not self.server.hung_up.wait(0.02):
                self.wfile.write(b"a")
        self.server.hung_up.set()

    def log_message(self, *arguments):
        pass


@contextmanager
def web_receiver(tls=None):
    """Set `answer` to a status and a body to have it fail. /drip never finishes its answer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.received, server.answer, server.hung_up = [], None, threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.hung_up.set()
            server.shutdown()


class _Mailbox:
    def __init__(self):
        self.received = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received.append(SimpleNamespace(to=envelope.rcpt_tos, mail=mail))
        return "250 OK"


@contextmanager
def mail_receiver(tls=None, login=None):
    """With `tls` it wants STARTTLS, and with `login` that user name and password."""
    from aiosmtpd.controller import Controller
    from aiosmtpd.smtp import AuthResult

    def authenticate(server, session, envelope, mechanism, given):
        is_right = (given.login.decode(), given.password.decode()) == login
        return AuthResult(success=is_right, handled=False)

    logging.getLogger("mail.log").setLevel(logging.CRITICAL)  # It logs what clients send.
    mailbox = _Mailbox()
    mailbox.port = free_port()
    options = {"authenticator": authenticate, "auth_required": True} if login else {}
    options |= {"tls_context": tls, "server_hostname": "mail.example", "ready_timeout": 60}
    server = Controller(mailbox, "127.0.0.1", mailbox.port, **options)
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()


def loopback_tls(folder):
    """A server's context, whose certificate is `folder / "cert.pem"`."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    name = ["-subj", "/CN=receiver", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = [program("openssl"), "req", "-x509", "-days", "2", "-out", "cert.pem", *key, *name]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context
