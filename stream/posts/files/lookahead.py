"""Reading ahead in constant memory, for what only later rows can settle."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

import msgspec

from stream.errors import ServiceError
from stream.posts.files.rows import Row


def look_ahead(rows: Iterable[Row], settled: Callable[[Row], bool]) -> Iterator[Row]:
    """Show rows to `settled` until it says True, and then give all the rows again."""
    remaining = iter(rows)
    encode = msgspec.json.Encoder().encode
    try:
        spool = tempfile.TemporaryFile()  # noqa: SIM115 (the iterator returned closes it)
        for row in remaining:
            spool.write(encode(row) + b"\n")
            if settled(row):
                break
        spool.seek(0)
    except OSError as error:
        raise ServiceError(
            f"Cannot write a temporary file: {error.strerror}. Point TMPDIR at a disk with room."
        ) from None
    return chain(_reread(spool), remaining)


def _reread(spool: IO[bytes]) -> Iterator[Row]:
    with spool:
        yield from map(msgspec.json.Decoder(Row).decode, spool)
