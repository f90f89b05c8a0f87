"""Runs the page until a signal, or a failure that waiting cannot mend."""

import asyncio
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from stream.errors import ServiceError
from stream.services.indexer.rebuild import Confirm, open_to_index
from stream.services.indexer.sharing import page_indexes
from stream.services.web.access import Access
from stream.services.web.routes import build_app
from stream.services.web.service import WebService
from stream.settings import Settings
from stream.stopping import on_stop_signal
from stream.store import open_store

# A change waits seconds for an absent broker, and a few of those must not hold up reading.
_THREADS = 32
# A query gives up the GIL at every row, and a thread that is busy with sent posts then keeps it for
# this long. At Python's 5 ms, the overview's few hundred rows would wait over a second.
_SWITCH_SECONDS = 0.0005


def serve(settings: Settings, rebuild: Confirm | None = None) -> None:
    """Serve the page. `rebuild` first empties the store, which then fills from the topics."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    access = Access(settings.web)
    store = (
        open_to_index(settings, rebuild) if page_indexes(settings) else open_store(settings, "read")
    )
    asyncio.run(_serve(WebService(settings, store, access)))


async def _serve(service: WebService) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    endings: asyncio.Queue[Exception | None] = asyncio.Queue()

    def fail(error: Exception) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(endings.put_nowait, error)

    on_stop_signal(lambda: endings.put_nowait(None))

    runner = web.AppRunner(build_app(service), access_log=None, shutdown_timeout=2)
    await runner.setup()
    await _listen(runner, service.settings.web.host, service.settings.web.port)
    service.start(fail)
    freezing = asyncio.create_task(_freeze_once_loaded(service))
    failure = await endings.get()
    freezing.cancel()
    await runner.cleanup()
    service.stop()
    if failure:
        raise failure


async def _freeze_once_loaded(service: WebService) -> None:
    """A full garbage collection stops every thread, so spare it what is here for good."""
    while service.follower is None:
        await asyncio.sleep(0.5)
    gc.collect()
    gc.freeze()


async def _listen(runner: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise ServiceError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another with --port or --host."
        ) from None
    shown = f"[{host}]" if ":" in host else host
    print(f"The page is at http://{shown}:{runner.addresses[0][1]}/", flush=True)
