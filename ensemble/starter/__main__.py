"""`python -m ensemble.starter DATA` rebuilds the starter model in place."""

import argparse
import sys
import time
from pathlib import Path

from ensemble.combine.trace import format_trace
from ensemble.encoder.reuse import reusing_vectors
from ensemble.encoder.runtime import Encoder
from ensemble.errors import InputError, needing_extra
from ensemble.model import STARTER_FILE, Model
from ensemble.progress import Progress
from ensemble.starter.assembly import assemble_starter
from ensemble.starter.curriculum import subjects
from ensemble.starter.meanings import rebuild_meanings
from ensemble.starter.vectors import build_vectors
from ensemble.storage.archive import Archive
from ensemble.text.vectors import BUNDLED_VECTORS

_SECONDS_BETWEEN_REPORTS = 30


def build_starter(data: Path, work: Path, progress: Progress) -> Model:
    """Train the encoder on the sets in `data`, with checkpoints in `work`, and then the rest."""
    with needing_extra("Rebuilding the starter", "train"):
        from ensemble.starter.teaching import Teacher
    taught = subjects(data)
    work.mkdir(parents=True, exist_ok=True)
    network, heads = Teacher(taught, work, progress).encoder()
    with reusing_vectors():
        contents = assemble_starter(Encoder.of(network), heads, taught, data, progress)
    return Model(Archive.of(contents))


def _reporter() -> Progress:
    due: dict[str, float] = {}

    def report(stage: str, done: int, total: int) -> None:
        if time.monotonic() >= due.get(stage, 0):
            due[stage] = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            print(f"{stage} ({done:,} of {total:,})", file=sys.stderr)

    return report


def main() -> None:
    """Rebuild the model, and print its version."""
    parser = argparse.ArgumentParser("python -m ensemble.starter", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that the model card describes")
    parser.add_argument(
        "--work",
        type=Path,
        default=Path("build/starter"),
        help="where checkpoints are kept, so that a stopped run resumes (default: %(default)s)",
    )
    parser.add_argument("--vectors", action="store_true", help="rebuild the word vectors first")
    parser.add_argument(
        "--meanings", action="store_true", help="rebuild only the table that themes use"
    )
    arguments = parser.parse_args()
    try:
        if arguments.meanings:
            rebuild_meanings(arguments.data)
            return
        if arguments.vectors:
            build_vectors(arguments.data / "opinion_lexicon").save(BUNDLED_VECTORS)
        model = build_starter(arguments.data, arguments.work, _reporter())
    except InputError as error:
        parser.error(str(error))
    model.save(STARTER_FILE)
    for effort in ("fast", "full"):
        print(effort, format_trace(model.archive.contents.at(effort).selection), sep="\n")
    print(model.version)


if __name__ == "__main__":
    main()
