"""A Mastodon server on loopback, after the documentation of its streaming API."""

import json

import pytest

from tests.support.fake_service import FakeService

TOKEN = "mastodon-secret-0123"
PUBLIC_PATH = "/api/v1/streaming/public"


@pytest.fixture
def mastodon(monkeypatch):
    monkeypatch.setenv("POLARITY_MASTODON_TOKEN", TOKEN)
    with Mastodon() as server:
        yield server


class Mastodon(FakeService):
    def __init__(self):
        super().__init__()
        self.streaming_url = None
        self.instance_status = 200
        self._count = 0

    @property
    def url(self):
        return f"http://{self.host}"

    def post(self, html, lang="en", edits=None):
        """Returns the post's id."""
        self._count += 1
        number = edits.rpartition("/")[2] if edits else str(10**17 + self._count)
        status = {
            "id": number,
            "created_at": "2026-08-30T23:05:46.839Z",
            "language": lang,
            "content": f"<p>{html}</p>",
            "reblog": None,
            "account": {"acct": "someone@elsewhere.example"},
        }
        self._send("status.update" if edits else "update", json.dumps(status))
        return f"{self.host}/{number}"

    def delete(self, id):
        self._send("delete", id.rpartition("/")[2])

    def _send(self, event, data):
        self.script.append(f"event: {event}\ndata: {data}\n\n".encode())

    def routes(self):
        return [
            ("GET", "/api/v2/instance", self._instance),
            ("GET", PUBLIC_PATH, self._stream),
            ("GET", "/api/v1/streaming/hashtag", self._stream),
        ]

    async def _instance(self, request):
        from aiohttp import web

        urls = {"streaming": self.streaming_url or f"ws://{self.host}"}
        return web.json_response({"configuration": {"urls": urls}}, status=self.instance_status)

    async def _stream(self, request):
        from aiohttp import web

        if (refusal := self.refusal()) is not None:
            return refusal
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response({"error": "Invalid access token"}, status=401)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b":)\n")
        await self.play(request, response.write, lambda: response.write(b":thump\n"))
        return response
