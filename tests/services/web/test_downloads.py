"""Answers that are sent in pieces, from a server that has nothing else."""

import asyncio
import threading

from aiohttp import ClientSession, web

from stream.services.web.calls import Pieces
from stream.services.web.routes import _stream

DOWNLOADS = 40  # More than the loop has threads.


def test_downloads_hold_up_no_list_and_cost_nothing_once_cancelled():
    release, begun, requests, ended = threading.Event(), [], [], []

    def export():
        begun.append(True)
        release.wait()
        while True:
            yield b""

    async def download(request):
        requests.append(request)
        response = await _stream(request, Pieces(export(), {"Content-Disposition": "attachment"}))
        ended.append(True)
        return response

    async def listing(request):
        return await _stream(request, Pieces(iter([b"[", b"]"]), {}))

    async def until(condition):
        while not condition():
            await asyncio.sleep(0.01)

    async def run():
        app = web.Application()
        app.add_routes([web.get("/download", download), web.get("/list", listing)])
        runner = web.AppRunner(app)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            async with asyncio.timeout(60), ClientSession() as client:
                waiting = [
                    asyncio.ensure_future(client.get(f"{url}/download")) for _ in range(DOWNLOADS)
                ]
                await until(lambda: (len(requests), len(begun)) == (DOWNLOADS, 2))
                assert await (await client.get(f"{url}/list")).json(content_type=None) == []
                for each in waiting:
                    each.cancel()
                await until(lambda: not any(request.transport for request in requests))
                release.set()
                await until(lambda: len(ended) == DOWNLOADS)
        finally:
            release.set()
            await runner.cleanup()

    asyncio.run(run())
    assert len(begun) == 2
