"""Mastodon's public timeline or one hashtag, as server-sent events."""

import logging
import re
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

import aiohttp
from pydantic import AfterValidator, Field

from stream.errors import ServiceError
from stream.inputs.live.requests import Refused, Token, lines, request, request_json
from stream.inputs.live.source import Event, Events, LiveSource, TokenNeed
from stream.inputs.payloads import RejectedRecord, parse_mastodon_event
from stream.inputs.payloads.fields import dig
from stream.inputs.payloads.mastodon import ServerSentEvents
from stream.settings.ingest import ApiAddress, SourceOptions, on_page

log = logging.getLogger(__name__)

Hashtag = Annotated[str, Field(pattern=r"^#?\w+$"), AfterValidator(lambda tag: tag.lstrip("#"))]


class MastodonOptions(SourceOptions):
    url: ApiAddress = Field(
        description="The server that issued the token, such as `https://mastodon.example`.",
        json_schema_extra=on_page("Server", "Where your account is, such as mastodon.example."),
    )
    hashtag: Hashtag | None = Field(
        default=None,
        title="TAG",
        description="Read this hashtag instead of the public timeline.",
        json_schema_extra=on_page("Only this hashtag", "Leave it empty for all public posts."),
    )


class Mastodon(LiveSource):
    """Read a Mastodon server, with the token in POLARITY_MASTODON_TOKEN.

    It has no cursor: what is posted while the connection is down is missed.
    """

    title = "Mastodon"
    summary = "One server's public posts as they are written. Needs an account there."
    token_need = TokenNeed("a user token with the read:statuses scope")
    Options = MastodonOptions
    options: MastodonOptions

    def is_narrow(self) -> bool:
        return bool(self.options.hashtag)

    async def events(self, session: aiohttp.ClientSession, connected: Callable[[], None]) -> Events:
        server, hashtag = self.options.url, self.options.hashtag
        configuration = await read_configuration(session, server)
        await check_feed(session, server, self.token, configuration, hashtag)
        # Large servers stream from another host, which they name.
        named = dig(configuration, "urls", "streaming")
        host = re.sub("^ws", "http", named).rstrip("/") if isinstance(named, str) else server
        stream, query = ("hashtag", {"tag": hashtag}) if hashtag else ("public", {})
        url = f"{host}/api/v1/streaming/{stream}"
        async with request(session, "GET", url, self.token, params=query) as response:
            if response.content_type != "text/event-stream":
                raise Refused(response.status, f"{url} is no event stream. Check the address.")
            connected()
            parser = ServerSentEvents()
            async for line in lines(response, self.options.stall_timeout):
                try:
                    if event := parser.feed(line.decode(errors="replace")):
                        yield parse_event(*event, server)
                except RejectedRecord as rejection:
                    yield rejection


async def read_configuration(session: aiohttp.ClientSession, server: str) -> Any:
    """The server's own description. None for a closed server, or one older than 4.0."""
    try:
        return dig(await request_json(session, "GET", f"{server}/api/v2/instance"), "configuration")
    except Refused as refusal:
        if refusal.status in (401, 403, 404):
            return None
        raise


async def check_feed(
    session: aiohttp.ClientSession, server: str, token: Token, configuration: Any, tag: str | None
) -> None:
    """Refuse a feed that the server has turned off. It would connect, and send only deletes."""
    feeds = "hashtag" if tag else "live"
    closed = _closed_origins(configuration, feeds)
    if not closed or await _is_exempt(session, timeline_url(server, tag), token, closed[0]):
        return
    if len(closed) == 1:
        log.warning("%s leaves %s posts out of its %s feeds", server, closed[0], feeds)
        return
    remedy = "Use another server, or ask its staff to let your account view the feeds."
    if len(_closed_origins(configuration, "hashtag")) < 2:
        remedy += " Its hashtags are open: give --hashtag, or run `polarity ingest mastodon-tags`."
    raise ServiceError(f"{server} has disabled its {feeds} feeds, and sends no posts. {remedy}")


def _closed_origins(configuration: Any, feeds: str) -> list[str]:
    access = dig(configuration, "timelines_access", f"{feeds}_feeds")
    return [origin for origin in ("local", "remote") if dig(access, origin) == "disabled"]


async def _is_exempt(session: aiohttp.ClientSession, url: str, token: Token, origin: str) -> bool:
    """An account whose role may view closed feeds finds posts in them; any other finds none."""
    query = {"limit": 1, origin: "true"}
    try:
        return bool(await request_json(session, "GET", url, token, list, params=query))
    except Refused:
        return False


def timeline_url(server: str, tag: str | None) -> str:
    return f"{server}/api/v1/timelines/{f'tag/{quote(tag)}' if tag else 'public'}"


def parse_event(name: str, data: object, server: str) -> Event:
    """An event of the server at this address."""
    try:
        return parse_mastodon_event(name, data, urlsplit(server).netloc.lower())
    except RejectedRecord as rejection:
        return rejection
