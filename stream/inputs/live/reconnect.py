"""The reconnect loop that every source shares."""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from importlib.metadata import version

import aiohttp
from aiohttp.http import HttpProcessingError

from stream.errors import ServiceError
from stream.inputs.live.requests import Interrupted, Refused, public_hosts_only
from stream.inputs.live.source import Backoff, Events, LiveSource

log = logging.getLogger(__name__)

# The waits start afresh only after a connection has lasted this long, or a service that accepts
# and then drops each one would be tried several times a second.
_STABLE_SECONDS = 30
_LONGEST_LINE_BYTES = 2**21


async def follow(
    source: LiveSource, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
) -> Events:
    """The source's events, for ever. Raises ServiceError when trying again cannot help."""
    metrics = source.metrics
    failures: Counter[Backoff] = Counter()
    connected_at: float | None = None

    def connected() -> None:
        nonlocal connected_at
        if not metrics.is_connected:
            connected_at, metrics.is_connected = time.monotonic(), True
            source.interruption = None
            log.info("Connected to %s", source.name)

    async with new_session(source) as session:
        while True:
            try:
                async with aclosing(source.events(session, connected)) as events:
                    async for event in events:
                        yield event
                lost = Interrupted("closed", "the service closed the connection")
            except Interrupted as interruption:
                lost = interruption
            except Refused as refusal:
                # At an address that has worked, a 404 is more likely an outage than a mistake.
                if connected_at is None or refusal.status in (401, 402, 403):
                    raise ServiceError(str(refusal)) from None
                lost = Interrupted("http", str(refusal).rstrip("."))
            except TimeoutError:
                lost = Interrupted("stall", "the service went silent")
            except (aiohttp.ClientResponseError, HttpProcessingError):
                # These quote the request's headers or the reply's bytes, and so maybe the token.
                lost = Interrupted("http", "the reply was not HTTP that could be read")
            except (aiohttp.ClientError, OSError) as error:
                lost = Interrupted("network", str(error) or type(error).__name__)

            if connected_at and metrics.is_connected:
                metrics.is_connected = False
                if time.monotonic() - connected_at >= _STABLE_SECONDS:
                    failures.clear()
            backoff = {"http": source.http_backoff, "rate_limit": source.rate_limit_backoff}.get(
                lost.reason, source.network_backoff
            )
            failures[backoff] += 1
            # Jitter keeps the clients of a service that fell over from all returning at once.
            wait = max(backoff.wait(failures[backoff]), lost.retry_after) * random.uniform(1, 1.1)
            source.interruption = str(lost)
            metrics.reconnects[lost.reason].inc()
            log.warning("No connection to %s: %s. Next try in %.1f s", source.name, lost, wait)
            await sleep(wait)


def new_session(source: LiveSource) -> aiohttp.ClientSession:
    is_guarded = source.is_from_page and not source.settings.web.allow_private_urls
    return aiohttp.ClientSession(
        middlewares=[public_hosts_only] if is_guarded else [],
        headers={"User-Agent": f"polarity-stream/{version('polarity-stream')}"},
        timeout=aiohttp.ClientTimeout(total=None),
        read_bufsize=_LONGEST_LINE_BYTES // 2,  # aiohttp takes lines of twice this.
    )
