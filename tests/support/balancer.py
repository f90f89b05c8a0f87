"""A load balancer on loopback, with no sticky sessions."""

import http.client
import itertools
from contextlib import closing, suppress

from tests.support.loopback import LoopbackServer

_BUSY = b'{"error": {"type": "rejected_execution_exception", "reason": "queue is full"}}'
_OWN_HEADERS = {"connection", "content-length", "date", "server", "transfer-encoding"}


class Balancer(LoopbackServer):
    """Passes each request to the next of the ports. While `is_busy`, it answers 429 instead."""

    def __init__(self, *ports):
        super().__init__()
        self.port, self.is_busy = self._server.server_port, False
        self._server.socket.listen(128)
        self._ports = itertools.cycle(ports)

    def _handle(self, request):
        sent = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        status, headers, body = 429, [("Content-Type", "application/json")], _BUSY
        with suppress(ConnectionError):  # A browser hangs up as it leaves a page.
            if not self.is_busy:
                status, headers, body = self._pass_on(request, sent)
            request.send_response(status)
            for name, value in headers:
                if name.lower() not in _OWN_HEADERS:
                    request.send_header(name, value)
            request.send_header("Content-Length", str(len(body)))
            request.send_header("Connection", "close")
            request.end_headers()
            request.wfile.write(body)

    def _pass_on(self, request, sent):
        with closing(http.client.HTTPConnection("127.0.0.1", next(self._ports))) as connection:
            connection.request(request.command, request.path, sent or None, dict(request.headers))
            answer = connection.getresponse()
            return answer.status, answer.getheaders(), answer.read()
