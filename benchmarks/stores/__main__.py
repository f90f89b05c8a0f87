"""One step of the stores' benchmark, for the stores and sizes that are named."""

import argparse
import itertools
import signal
from pathlib import Path

from benchmarks import stores
from benchmarks.stores import report
from benchmarks.stores.engines import ENGINES
from benchmarks.stores.folder import Folder
from benchmarks.stores.reading import CAP_SECONDS


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.stores", description=stores.__doc__)
    add = parser.add_argument
    add("step", choices=("fill", "measure", "report"))
    add("--folder", type=Path, default=stores.FOLDER, help="Keep the stores and figures here.")
    add("--stores", nargs="+", choices=ENGINES, default=list(ENGINES))
    add("--sizes", nargs="+", type=int, default=stores.SIZES, metavar="POSTS")
    add("--bootstrap", metavar="HOST:PORT", help="Use a broker that is running.")
    add("--cap", type=float, default=CAP_SECONDS, help="Give up on a request after these seconds.")
    add("--only", default="", metavar="TEXT", help="Time only requests with this in their name.")
    given = parser.parse_args()
    if min(given.sizes) < 100:
        parser.error("each size must be at least 100")
    if given.step == "report" and not given.folder.is_dir():
        parser.error(f"there is no folder {given.folder}; give --folder the one that was measured")
    # A SIGTERM has to unwind too, or the node would be left running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Folder(given.folder)
    for size, name in itertools.product(given.sizes, given.stores):
        if given.step == "fill":
            stores.fill(folder, name, size)
        elif given.step == "measure":
            asking = {"bootstrap": given.bootstrap, "cap": given.cap, "only": given.only}
            stores.measure(folder, name, size, **asking)
    if given.step != "fill":
        print(report.tables(folder, given.sizes))
        stores.check_counts(folder, given.sizes)


if __name__ == "__main__":
    main()
