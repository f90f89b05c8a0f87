import argparse
from pathlib import Path

from benchmarks import study
from benchmarks.study.summary import summarise
from ensemble import InputError

parser = argparse.ArgumentParser("python -m benchmarks.study", description=study.__doc__)
parser.add_argument("--data", type=Path, default="../shared/data", help="The data sets' folder.")
parser.add_argument(
    "--saved",
    type=Path,
    default="build/study",
    help="Where finished experiments are kept. Delete it to measure again.",
)
parser.add_argument("--runs", type=int, default=10, help="Bagging runs; the paper makes 10.")
parser.add_argument(
    "--only",
    default="",
    metavar="REGEX",
    help="Run just the experiments that match, such as paper-books, ^nested or criterion.",
)
arguments = parser.parse_args()
if arguments.runs < 1:
    parser.error("--runs must be 1 or more.")
try:
    print(summarise(study.run(arguments.data, arguments.saved, arguments.runs, arguments.only)))
except (FileNotFoundError, InputError) as error:
    parser.error(f"{error}. docs/published.md says what --data must hold.")
