import argparse
import json
from pathlib import Path

from benchmarks import lstm
from ensemble.errors import InputError
from ensemble.members.bag_options import NETWORK_MEMBERS
from stream.cli.display import progress_bar

PARTS = ("curves", "vectors", "tweets")
# The bundled vectors add lexicon columns to these, which Dao's plain word vectors did not have.
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

parser = argparse.ArgumentParser("python -m benchmarks.lstm", description=lstm.__doc__)
parser.add_argument("--only", action="append", choices=PARTS, help="Run just this part.")
parser.add_argument("--size", type=int, default=50, help="The largest bag of the curves.")
parser.add_argument("--vectors", default=ENCODER, metavar="SOURCE", help="For the curves.")
parser.add_argument("--kind", choices=NETWORK_MEMBERS, default="lstm", help="The bag for tweets.")
parser.add_argument("--plot", type=Path, metavar="FILE.png", help="Draw the curves.")
parser.add_argument(
    "--checkpoints",
    type=Path,
    default=Path("build/lstm"),
    metavar="DIR",
    help="Where a stopped run resumes from (default: %(default)s).",
)
arguments = parser.parse_args()
parts, figures = arguments.only or PARTS, {}
try:
    from benchmarks.lstm import sst, tweets

    if arguments.plot:
        from benchmarks.lstm.plot import draw  # before the long part, in case it is missing
    if not sst.DATA.is_dir():
        raise InputError(f"The data sets are not in {sst.DATA}. See docs/lstm.md.")
    with progress_bar() as progress:
        running = arguments.checkpoints, progress
        if "curves" in parts:
            figures["curves"] = sst.curves(arguments.size, arguments.vectors, *running)
            if arguments.plot:
                draw(figures["curves"], arguments.plot)
        if "vectors" in parts:
            glove = sst.DATA / "glove" / "glove.6B.50d.subset.txt.gz"
            figures["vectors"] = sst.compare_vectors([None, arguments.vectors, glove], progress)
        if "tweets" in parts:
            figures["tweets"] = tweets.with_and_without(arguments.kind, *running)
except InputError as error:
    parser.error(str(error))
print(json.dumps(figures, indent=2))
