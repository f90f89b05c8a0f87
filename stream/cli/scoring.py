"""Scoring files: in batches for speed, but never holding a post while the input is quiet."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from ensemble import Model
from ensemble.errors import InputError
from ensemble.progress import Progress
from stream.cli.display import messages, progress_bar
from stream.cli.reading import report
from stream.cli.verdicts import Verdicts
from stream.posts.brands import Brands
from stream.posts.files import ReadOptions, Row, read_rows
from stream.posts.scoring import score_posts
from stream.posts.times import spell_time

_BATCH_POSTS = 2000
_BATCH_CHARACTERS = 1_000_000


def score_files(
    paths: Sequence[Path],
    reading: ReadOptions,
    model: Model,
    brands: Brands,
    verdicts: Verdicts,
    explain: bool,
) -> None:
    """Write a verdict for each post in the files."""
    batch: list[Row] = []
    characters = done = 0

    def flush() -> None:
        nonlocal batch, characters, done
        rows, batch, characters = batch, [], 0
        if not rows:
            return
        posts = [row.post for row in rows]
        now = spell_time(datetime.now(UTC), "milliseconds")
        scored = score_posts(model, brands, posts, [now] * len(posts)).messages
        texts = (brands.mask(post.text) for post in posts)
        verdicts.write(rows, scored, list(map(model.explain, texts)) if explain else None)
        done += len(rows)

    if Path("-") in paths and sys.stdin and sys.stdin.isatty():
        report("Type one post a line, and Ctrl-D to end.")
    # A bar would fight with verdicts that go to the same screen.
    wants_bar = messages.is_terminal and not verdicts.output.isatty()
    progress: Progress | None = None
    with ExitStack() as stack:
        try:
            for row in read_rows(paths, reading, report, on_idle=flush):
                if row.deleted:
                    continue
                batch.append(row)
                characters += len(row.post.text) + sum(map(len, row.cells.values()))
                if len(batch) >= _BATCH_POSTS or characters >= _BATCH_CHARACTERS:
                    flush()
                    if wants_bar:
                        progress = progress or stack.enter_context(progress_bar())
                        progress("Scoring", done, 0)
        except InputError:
            flush()  # The posts before the fault are sound.
            raise
        flush()
