"""The bundled sample: a week of model-written, model-labelled posts about three fictional airlines.

Its people, places and figures are invented too, so no accuracy measured on it says anything about
real posts. The story in it, which an edit to sample.tsv should keep:

    day 1    Quillwing Air announces paper bag tags.
    day 2    A few bags go missing, unnoticed beside a viral joke about Voltmoth, which is harmless.
    day 3    More go missing, and a baggage handler names the cause.
    day 4    A famous cellist's instrument is lost. Quillwing blames its passengers.
    day 5    Happy Brindle makes an offer, and wins customers.
    day 6    Quillwing apologises properly, and starts to recover.
    day 7    The cello comes home.

All week, people talk of Quillwing's crews, wifi and points; Voltmoth's fares, fees and app; and
Happy Brindle's dogs, delays and noise.
"""

import csv
from collections.abc import Iterator
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from stream.insight.labellers import BY_A_MODEL
from stream.messages import BrandLabel, Labeled

BRAND_RULES = Path(__file__).with_name("brands.toml")


def sample_week() -> list[tuple[timedelta, Labeled]]:
    """Every post in order, each with its time since the start of the week."""
    with Path(__file__).with_name("sample.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [(_offset(row), _post(number, row)) for number, row in enumerate(rows, start=1)]


def sample_posts(count: int) -> Iterator[Labeled]:
    """`count` posts with no times. After the last, the week starts again under new ids."""
    posts = [post for _, post in sample_week()]
    for number, post in enumerate(islice(cycle(posts), count)):
        lap = number // len(posts)
        yield replace(post, id=f"{post.id}-{lap}") if lap else post


def _offset(row: dict[str, str]) -> timedelta:
    hours, minutes = map(int, row["time"].split(":"))
    return timedelta(days=int(row["day"]) - 1, hours=hours, minutes=minutes)


def _post(number: int, row: dict[str, str]) -> Labeled:
    return Labeled(
        id=f"sample-week-{number}",
        text=row["text"],
        lang="en",
        # A reserved domain, so that no handle can be a real person's.
        author=f"{row['author']}.example",
        source=f"model-written-{row['source']}",
        followers=int(row["followers"]),
        likes=int(row["likes"]),
        reposts=int(row["reposts"]),
        replies=int(row["replies"]),
        label=row["label"],
        by=BY_A_MODEL,
        brands=[BrandLabel(*pair.split("=")) for pair in row["brands"].split("; ") if pair],
    )
