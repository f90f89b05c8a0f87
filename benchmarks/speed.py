"""Raw strings to probabilities on one core, beside the peers, and the command's start-up time."""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict

from benchmarks.peers import all_peers
from benchmarks.streaming import corpus

ROUNDS = 7
_TEXTS_FOR_LEXICONS = 4000


def run():
    peers, cores = all_peers(), os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        rates = _posts_per_second(peers)
        start_up = statistics.median(_one_line() for _ in range(ROUNDS))
    finally:
        os.sched_setaffinity(0, cores)
    return {
        "posts_per_second": {name: round(rate) for name, rate in rates.items()},
        "starter_times": {name: round(rates["starter"] / rate, 1) for name, rate in rates.items()},
        "score_one_line_seconds": round(start_up, 2),
    }


def _posts_per_second(peers):
    """The median of some rounds. Peers take turns, so a slow spell falls on all alike."""
    texts = {name: peer.prepare(corpus.texts()) for name, peer in peers.items()}
    for name in ("VADER", "TextBlob"):
        del texts[name][_TEXTS_FOR_LEXICONS:]
    rates = defaultdict(list)
    for _ in range(ROUNDS):
        for name, peer in peers.items():
            started = time.perf_counter()
            peer.timed(texts[name])
            rates[name].append(len(texts[name]) / (time.perf_counter() - started))
    return {name: statistics.median(runs) for name, runs in rates.items()}


def _one_line():
    started = time.perf_counter()
    command = [sys.executable, "-m", "stream", "score"]
    subprocess.run(command, input=b"love it\n", capture_output=True, check=True)
    return time.perf_counter() - started
