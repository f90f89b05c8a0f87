"""TLS and a login in front of a real node, since conda-forge's build has no security plugin."""

import base64
from http.client import HTTPConnection

from tests.support.loopback import LoopbackServer


class Gate(LoopbackServer):
    """Passes on the requests that have the login. It drops the next `answers_to_lose` answers."""

    def __init__(self, node, tls=None, login=None):
        super().__init__(tls)
        self._node = node.removeprefix("http://")
        self._expected = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        self.answers_to_lose = 0

    def _handle(self, request):
        body = request.rfile.read(int(request.headers.get("content-length", 0)))
        if self._expected and request.headers.get("authorization") != self._expected:
            status, kind, answer = 401, "text/plain", b"Unauthorized"
        else:
            status, kind, answer = self._forward(request, body)
        if self.answers_to_lose:
            self.answers_to_lose -= 1
            return
        request.send_response(status)
        request.send_header("content-type", kind)
        request.send_header("content-length", str(len(answer)))
        request.end_headers()
        request.wfile.write(answer)

    def _forward(self, request, body):
        node = HTTPConnection(self._node)
        try:
            headers = {"content-type": request.headers["content-type"]}
            node.request(request.command, request.path, body, headers)
            answer = node.getresponse()
            return answer.status, answer.getheader("content-type"), answer.read()
        finally:
            node.close()
