import argparse
import json
import signal

from benchmarks import streaming

parser = argparse.ArgumentParser("python -m benchmarks.streaming", description=streaming.__doc__)
parser.add_argument(
    "--only",
    action="append",
    choices=streaming.PARTS | streaming.ON_REQUEST,
    help="Run just this part. Only this runs scaling, or soak (20 minutes).",
)
parser.add_argument("--bootstrap", metavar="HOST:PORT", help="Use a broker that is running.")
arguments = parser.parse_args()
# A SIGTERM has to unwind too, or the worker of the moment would be left running.
signal.signal(signal.SIGTERM, signal.default_int_handler)
print(json.dumps(streaming.run(arguments.only or streaming.PARTS, arguments.bootstrap), indent=2))
