"""Timing the page's routes on a store that is full."""

import http.client
import itertools
import json
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.stores.engines import cpu_seconds
from benchmarks.stores.folder import THEMES
from benchmarks.stores.report import describe_time
from benchmarks.stores.routes import counts_in, is_remembered, period, requests
from benchmarks.stores.writing import trickling
from benchmarks.streaming.workers import Bench, check_alive, get, note
from stream.kafka.local.broker import LocalBroker, free_port

CAP_SECONDS = 20
_FIRST_CAP_SECONDS, _LONGEST_WAIT_SECONDS = 120, 600
_ASKINGS, _SECONDS_A_REQUEST = 5, 4
_TRICKLE_ROUNDS = 7


def time_routes(engine, bootstrap=None, cap=CAP_SECONDS, only=""):
    """By name, the times and counts of each request whose name has `only` in it."""
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="polarity-")))
        bootstrap = bootstrap or running.enter_context(LocalBroker(folder / "kafka")).bootstrap
        bench = running.enter_context(Bench(bootstrap, folder, cores=()))
        (kafka, _), port = bench.fresh(), free_port()
        # With an indexer, the page would be working through the stored posts' history meanwhile.
        flags = ["--no-index", "--port", port, "--store", engine.address]
        flags += ["--config", engine.folder.config]
        start = partial(bench.polarity, "web", kafka, *flags, core=None)
        page = running.enter_context(_Page(engine, start, port))
        page.start()

        first = page.ask("overview", period("30d", engine.month), max(cap, _FIRST_CAP_SECONDS))
        timings = {"overview: 30d, first after a start": _summed_up([first])}
        for name, prefix in THEMES.items():
            page.define_theme(name, f"{prefix}*")
        for name, (route, parameters) in requests(engine.month).items():
            if only in name:
                timings[name] = page.time(route, parameters, cap)
                note(f"{engine.name}, {name}: {describe_time(timings[name])}")
        return timings | _time_with_arrivals(page, engine, cap)


def _time_with_arrivals(page, engine, cap):
    askings = {"24h": [], "30d": []}
    with trickling(engine):
        for _, name in itertools.product(range(_TRICKLE_ROUNDS), askings):
            if not any("failure" in asking for asking in askings[name]):
                time.sleep(0.5)
                askings[name].append(page.ask("overview", period(name, engine.month), cap))
    seen = [x["counts"]["all, posts"] for x in askings["30d"] if "counts" in x]
    if len(seen) > 1 and seen[-1] <= seen[0]:
        raise RuntimeError(f"The overview missed the new posts: it counted {seen}")
    # What each store has taken in by now depends on the clock, so the counts are not compared.
    return {
        f"overview: {name}, while posts arrive": _summed_up(each) | {"counts": {}}
        for name, each in askings.items()
    }


class _Page(ExitStack):
    def __init__(self, engine, launch, port):
        super().__init__()
        self._engine, self._launch, self._port = engine, launch, port
        self._blanks = itertools.cycle(" " * count for count in range(1, 100))

    def start(self):
        """Without an indexer, the page never calls itself ready."""
        self._process = self.enter_context(self._launch())
        self._working = (self._process, *self._engine.processes)
        while not get(self._port, "/api/trainer"):
            check_alive(self._process)
            time.sleep(0.2)
        self._wait_until_idle()

    def define_theme(self, name, query):
        status, body = self._call("PUT", f"themes/{name}", 60, json.dumps({"query": query}))
        if status != 200:
            raise RuntimeError(f"The theme {name} was refused: {body}")

    def time(self, route, parameters, cap):
        """A slow request is asked fewer times, and one that fails is not asked again."""
        askings = [self.ask(route, parameters, cap)]
        most = 1 if is_remembered(route, parameters) else _ASKINGS
        while len(askings) < most and "failure" not in askings[-1]:
            if sum(asking["ms"] for asking in askings) > 1000 * _SECONDS_A_REQUEST:
                break
            askings.append(self.ask(route, parameters, cap))
        return _summed_up(askings)

    def ask(self, route, parameters, cap):
        self._engine.forget_answers()
        if "q" in parameters:
            # SQLite's store remembers searches as they were typed, so each is typed anew.
            parameters = parameters | {"q": parameters["q"] + next(self._blanks)}
        cpu, started = cpu_seconds(self._working), time.perf_counter()
        try:
            status, body = self._call("GET", f"{route}?{urlencode(parameters)}", cap)
        except TimeoutError:
            status = body = None
        seconds = time.perf_counter() - started
        if status is None or seconds > cap:
            # The page would go on with the request, perhaps for minutes.
            self.close()
            self.start()
            self._call("GET", "overview?period=15m", _FIRST_CAP_SECONDS)  # It reads the labels.
            return {"failure": f"over {cap:g} s"}
        if status != 200:
            return {"failure": f"status {status}", "error": body.decode()}
        return {
            "ms": 1000 * seconds,
            "cpu_ms": 1000 * (cpu_seconds(self._working) - cpu),
            "counts": {} if "." in route else counts_in(route, json.loads(body)),
        }

    def _call(self, method, route, timeout, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=timeout)
        with closing(connection):
            connection.request(method, f"/api/{route}", body, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            return answer.status, answer.read()

    def _wait_until_idle(self):
        """On a quiet machine work takes a whole core, and following the topics far less."""
        for _ in range(_LONGEST_WAIT_SECONDS):
            before = cpu_seconds(self._working)
            time.sleep(1)
            if cpu_seconds(self._working) - before < 0.5:
                return
        raise RuntimeError(f"The page or its store is still busy after {_LONGEST_WAIT_SECONDS} s")


def _summed_up(askings):
    if "failure" in askings[-1]:
        return askings[-1]
    times = [asking["ms"] for asking in askings]
    return {
        "median_ms": round(statistics.median(times), 1),
        "worst_ms": round(max(times), 1),
        "cpu_ms": round(statistics.mean(asking["cpu_ms"] for asking in askings), 1),
        "askings": len(askings),
        "counts": askings[0]["counts"],
    }
