"""How fast the preview of a brand's rule answers. `benchmarks.page` calls it on its store."""

import http.client
import json
import statistics
import time
from contextlib import closing

_RULES = {
    "rare word": ["zebra", "zebras", "quokka"],
    "common word": ["the", "you", "flight"],
    "query": [f"united* AND (flight OR bag*) NOT {word}" for word in ("great", "thanks", "love")],
}


def time_previews(port, saved) -> dict:
    """Milliseconds, as edits of the brand `saved`. The first request draws the sample."""
    times = {"first request": _time(port, saved, "first")}
    for name, queries in _RULES.items():
        times[name] = statistics.median(_time(port, saved, query) for query in queries)
    return times


def _time(port, saved, query):
    body = json.dumps({"name": saved, "rule": {"query": query}})
    started = time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", "/api/brand-preview", body, {"Content-Type": "application/json"})
        answer = json.load(connection.getresponse())
    if not answer.get("matches"):
        raise RuntimeError(f"The preview of {query!r} answered {answer}")
    return round(1000 * (time.perf_counter() - started), 1)
