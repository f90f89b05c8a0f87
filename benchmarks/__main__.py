"""Measure the parts named, or all, and print the figures. Each is kept in build/benchmarks/."""

import argparse
import importlib
import json
import signal
from pathlib import Path

PARTS = (
    "accuracy",
    "languages",
    "detectors",
    "targets",
    "members",
    "speed",
    "retraining",
    "streaming",
    "page",
    "stores",
    "http_posts",
    "export",
    "history",
    "intervals",
    "themes",
    "themes_across_languages",
    "alerts",
)
ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "build" / "benchmarks"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    # A SIGTERM has to unwind too, or the worker of the moment would be left running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    RESULTS.mkdir(parents=True, exist_ok=True)
    figures = {}
    for part in parts:
        figures[part] = importlib.import_module(f"benchmarks.{part}").run()
        (RESULTS / f"{part}.json").write_text(json.dumps(figures[part], indent=2))
    print(json.dumps(figures, indent=2))
    if {"accuracy", "speed"} <= set(parts):
        from benchmarks.plot import draw

        draw(figures["accuracy"], figures["speed"], ROOT / "docs/images/accuracy-speed.png")


if __name__ == "__main__":
    main()
