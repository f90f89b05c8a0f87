"""What an export records of itself, so that a later one can give the changes since.

Parquet and Excel hold it inside. CSV and JSON Lines have no place for it, least of all when they
have no rows, so theirs is in a file beside them.
"""

import hashlib
import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated
from zipfile import BadZipFile

import msgspec

from ensemble.errors import InputError, needing_extra
from stream.outputs import ABOUT_SHEET
from stream.store.posts import END_OF_TIME

BOOKMARK_NAME = "polarity export"


class Bookmark(msgspec.Struct, omit_defaults=True):
    """Users keep these, so a field may be added, with a default, but none changed."""

    checkpoint: str
    exported_at: Annotated[int, msgspec.Meta(ge=0, lt=END_OF_TIME)]
    filters: dict[str, str]
    """By the name of the flag."""
    start: int
    end: int
    sha256: str | None = None
    """Of the export, when this is kept beside it."""


def as_flags(filters: dict[str, str]) -> str:
    """
    >>> as_flags({"brand": "Acme Air"}), as_flags({})
    ("--brand 'Acme Air'", 'no filter')
    """
    flags = (f"--{name} {shlex.quote(value)}" for name, value in filters.items())
    return " ".join(flags) or "no filter"


def file_beside(export: Path) -> Path:
    return export.with_name(f"{export.name}.since")


def write_beside(export: Path, bookmark: Bookmark) -> None:
    signed = msgspec.structs.replace(bookmark, sha256=_sha256(export))
    file_beside(export).write_bytes(msgspec.json.encode(signed) + b"\n")


def read_bookmark(export: Path) -> Bookmark:
    """Raises `InputError` unless the file is an export, as it was written."""
    try:
        if not export.is_file():
            raise InputError(f"{export} is not a file. Give --since the previous export.")
        with export.open("rb") as file:
            read = _READERS.get(file.read(4))
        if read:
            return msgspec.json.decode(read(export), type=Bookmark)
        return _read_beside(export)
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot read {export}: {error.strerror or error}. Check the file given to --since."
        ) from None
    except (ValueError, KeyError, TypeError, SyntaxError, BadZipFile):
        raise InputError(
            f"{export} was not written by `polarity export`, or is damaged. Give --since another "
            "file, or leave it out to export everything."
        ) from None


def _read_beside(export: Path) -> Bookmark:
    if not (beside := file_beside(export.resolve())).is_file():
        raise InputError(
            f"{export} has no {beside.name} beside it, which `polarity export` writes with a CSV "
            "or JSON Lines file. Keep the two together, or leave out --since to export everything."
        )
    bookmark = msgspec.json.decode(beside.read_bytes(), type=Bookmark)
    if bookmark.sha256 != _sha256(export):
        raise InputError(
            f"{export} has been changed or replaced since {beside.name} was written. Give --since "
            "the export as it was, or leave it out to export everything."
        )
    return bookmark


def _in_parquet(export: Path) -> bytes:
    with needing_extra("Reading Parquet", "parquet"):
        import pyarrow.parquet as pq
    return bytes(pq.read_metadata(export).metadata[BOOKMARK_NAME.encode()])


def _in_workbook(export: Path) -> bytes:
    from openpyxl import load_workbook

    # Given a name and not a file, openpyxl would go by its ending.
    with export.open("rb") as file, closing(load_workbook(file, read_only=True)) as book:
        about = dict(book[ABOUT_SHEET].iter_rows(max_col=2, max_row=100, values_only=True))
    return str(about[BOOKMARK_NAME]).encode()


_READERS = {b"PAR1": _in_parquet, b"PK\3\4": _in_workbook}


def _sha256(export: Path) -> str:
    with export.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
