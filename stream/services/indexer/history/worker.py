"""The process that takes posts through the steps. Within the page's, it would slow every answer.

Its standard input is one line of JSON, the `Job`, followed by the bytes of the model.
"""

import gc
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from pydantic import SecretStr

from ensemble import Model
from ensemble.effort import Effort
from ensemble.errors import InputError
from stream.children import Child
from stream.errors import ServiceError
from stream.services.indexer.history.plan import Plan
from stream.services.indexer.history.steps import Steps
from stream.settings import Settings
from stream.settings.brands import Brand
from stream.settings.web import WebSettings
from stream.store import is_shared, open_store
from stream.store.backlog import Backlog, Step
from stream.store.interface import PostStore

QUICK_STEPS = (Step.ARRIVED, Step.OUTDATED)
SLOW_STEPS = (Step.RAISE, Step.ENCODE)
"""They run the encoder, so they take what time is left, the first before the second."""

QUICK_BATCH, _SLOW_BATCH = 2000, 64
_REST_SECONDS, _SHARED_REST_SECONDS = 0.25, 1
_ACTED_ON = ("rules", "removed", "model", "themes")
# Where posts trickle in, it should not have to start again for each.
_IDLE_SECONDS = 300


class Job(msgspec.Struct):
    """All that a worker goes by. When any of it changes, the worker is replaced."""

    store: str
    retention_days: float
    plan: Plan
    rules: list[dict[str, Any]]
    effort: Effort
    connection: dict[str, Any] = {}
    """The `web.store_*` settings. They hold secrets, which a pipe keeps out of `ps`."""

    @classmethod
    def on(
        cls, store: PostStore, web: WebSettings, plan: Plan, rules: list[Brand], effort: Effort
    ) -> "Job":
        # The store's name is its address in full, which the setting may leave to the defaults.
        address = web.store if web.store and not store.name.startswith(web.store) else store.name
        names = {name for name in WebSettings.model_fields if name.startswith("store_")}
        connection = msgspec.to_builtins(web.model_dump(include=names), enc_hook=_revealed)
        dumped = [rule.model_dump() for rule in rules]
        return cls(address, web.retention_days, plan, dumped, effort, connection)

    def is_superseded(self, plan: Plan) -> bool:
        """Another indexer may take over while the one that started this worker is frozen."""
        return any(getattr(plan, name) != getattr(self.plan, name) for name in _ACTED_ON)


def _revealed(value: SecretStr | Path) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def start_worker(job: Job, model: Model) -> Child:
    """It ends by itself when it has long had nothing to do, or fails with the reason as output."""
    command = [sys.executable, "-m", __name__]
    worker = Child(command, subprocess.PIPE, stdin=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert worker.process.stdin
    with suppress(BrokenPipeError), worker.process.stdin as pipe:
        pipe.write(msgspec.json.encode(job) + b"\n")
        pipe.write(model.to_bytes())
    return worker


class Worker:
    """Takes batches from the backlog, newest posts first."""

    def __init__(self, backlog: Backlog, plan: Plan, rules: list[Brand], model: Model) -> None:
        self._backlog, self._steps = backlog, Steps(plan, rules, model)
        self._slow_steps = SLOW_STEPS if plan.encodes else ()
        # On Linux a priority is a thread's own. A low one for writing would hold up the indexer.
        self._spare_time = ThreadPoolExecutor(1, initializer=os.nice, initargs=(10,))

    def take_turn(self) -> int:
        """A batch for each quick step and then, if they have no more, for a slow one.

        Returns how many posts that was.
        """
        quick = [self._take_batch(step) for step in QUICK_STEPS]
        if quick[1] or quick[0] == QUICK_BATCH:
            return sum(quick)
        return sum(quick) + next(filter(None, map(self._take_batch, self._slow_steps)), 0)

    def _take_batch(self, step: Step) -> int:
        with_vectors = step is Step.OUTDATED and self._steps.sweeps_vectors
        is_quick = step in QUICK_STEPS
        posts = self._backlog.peek(step, QUICK_BATCH if is_quick else _SLOW_BATCH, with_vectors)
        if not posts:
            return 0
        if is_quick:
            outcomes = self._steps.run(step, posts)
        else:
            outcomes = self._spare_time.submit(self._steps.run, step, posts).result()
        self._backlog.finish(step, posts, outcomes)
        return len(posts)


def _main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=Job)
    model = Model.from_bytes(sys.stdin.buffer.read(), job.effort)
    web = WebSettings(store=job.store, retention_days=job.retention_days, **job.connection)
    # `Settings()` would read the variables without the file, and refuse a password with no user.
    settings = Settings.model_construct(web=web)
    with open_store(settings, "revise") as store:
        worker = Worker(store.backlog(), job.plan, [Brand(**rule) for rule in job.rules], model)
        # A batch makes many objects and no cycles, so frequent collections would only cost time.
        gc.freeze()
        gc.set_threshold(50_000)
        worked_at = time.monotonic()
        while time.monotonic() - worked_at < _IDLE_SECONDS:
            if is_shared(settings) and job.is_superseded(Plan.of(store.facts())):
                return
            if done := worker.take_turn():
                worked_at = time.monotonic()
            if done < _SLOW_BATCH:
                time.sleep(_SHARED_REST_SECONDS if is_shared(settings) else _REST_SECONDS)


if __name__ == "__main__":
    try:
        _main()
    except (InputError, ServiceError) as error:
        sys.exit(str(error))
