"""A Faust agent as tutorials write it: an event for each post, and `send` for each result."""

import asyncio
import sys

import faust
from vader_job import score

bootstrap, group, raw, scored = sys.argv[1:]
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
app = faust.App(group, broker=f"kafka://{bootstrap}", web_enabled=False, loop=loop)
output = app.topic(scored)


@app.agent(app.topic(raw))
async def scorer(posts):
    async for post in posts:
        await output.send(key=post["id"].encode(), value=score(post))


worker = faust.Worker(app, loop=loop, loglevel="warning")
worker.spinner = None
worker.execute_from_commandline()
