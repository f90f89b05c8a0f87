"""What a caller can say about a file, where detection is not enough."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """None means "find it out". A column is a name, or a position counted from 1."""

    input_format: str | None = None
    """A name in `formats.FORMATS`."""
    encoding: str | None = None
    delimiter: str | None = None
    no_header: bool = False
    sheet: str | None = None
    text_column: str | None = None
    id_column: str | None = None
    id_prefix: str | None = None
    """Put before every id. `{file}` stands for the file's name."""
    replace_short_ids: bool = False
    """Make an id from the post in place of one such as `7` or `row-7`, which any file may have."""
    author_column: str | None = None
    url_column: str | None = None
    time_column: str | None = None
    time_zone: str | None = None
    """For times that name none. Left out: UTC."""
    date_order: DateOrder | None = None
    label_column: str | None = None
    label_file: tuple[Path, ...] = ()
    label_map: str | Mapping[str, str] | None = None
    without: tuple[str, ...] = ()
    """The roles, such as `author`, for which no column is to be taken."""

    labels: bool = False
    """Read labels, and leave out the rows that have none."""
    keep_unlabeled: bool = False
    """With `labels`, give those rows as plain posts instead."""
    labels_only: bool = False
    """With `labels`, the caller has found the posts already, and wants no other column."""
    keep_cells: bool = False
    """Keep each row's own columns in `Row.cells`."""

    @property
    def asked_columns(self) -> dict[str, str]:
        """The columns that flags name, by role."""
        asked = {
            "text": self.text_column,
            "label": self.label_column,
            "id": self.id_column,
            "time": self.time_column,
            "author": self.author_column,
            "url": self.url_column,
        }
        return {role: name for role, name in asked.items() if name}
