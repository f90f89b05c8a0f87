"""A table's header and columns, worked out from its first rows."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from stream.posts.files.columns import Roles, asked_positions, find_roles
from stream.posts.files.delimited import Record
from stream.posts.files.options import ReadOptions
from stream.posts.files.vocabulary import looks_like_label, spelled_label
from stream.posts.times import utc_time

_HEADER_WITHIN = 30
_ROWS_JUDGED = 50
_MOST = 0.8
_WHOLE_NUMBER = re.compile(r"\d{1,30}|\d(\.\d+)?[eE]\+\d+", re.ASCII)
_SENTIMENT140 = {"label": 0, "id": 1, "time": 2, "text": 5}


@dataclass(frozen=True, slots=True)
class Layout:
    """Where the data starts, and what its columns are."""

    names: list[str]
    roles: Roles
    header_line: int = 0
    """0 if there is no header."""

    @property
    def evidence(self) -> tuple[bool, bool, int, int]:
        """Higher for a more convincing way to read the same lines."""
        return "text" in self.roles, self.header_line > 0, len(self.roles), len(self.names)


def find_layout(sample: list[Record], options: ReadOptions, is_table: bool) -> Layout | None:
    """The layout, which may lack a text column, or None if the rows are not in columns.

    `is_table` says that the file's name or a flag promises a table. Without that, more evidence
    is needed, since any sentence may have a comma in it.
    """
    rows = [
        (line, [cell.strip() for cell in cells])
        for line, cells in sample
        if any(map(str.strip, cells))
    ][:_ROWS_JUDGED]
    if not rows:
        return None
    if not options.no_header and (layout := _by_header(rows, options, is_table)):
        return layout

    width, agreeing = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    if width == 1 or agreeing < _MOST * len(rows):
        return None
    line, first = next(row for row in rows if len(row[1]) == width)
    guessed = _by_content([cells for _, cells in rows if len(cells) == width], options)
    positions = asked_positions(width, options)
    if guessed or options.no_header:
        free = {role: at for role, at in guessed.items() if at not in positions.values()}
        return Layout([f"column {at + 1}" for at in range(width)], free | positions)
    return Layout(first, positions, line)


def _by_header(rows: list[Record], options: ReadOptions, is_table: bool) -> Layout | None:
    best = None
    for index, (line, cells) in enumerate(rows[:_HEADER_WITHIN]):
        named = find_roles(cells, options)
        roles = named | asked_positions(len(cells), options)
        if "text" not in roles or not named:
            continue
        certain = len(find_roles(cells, options, exact=True))
        if certain < 2 and not _heads_the_rest(rows, index, certain, is_table):
            continue
        # A title such as "Reviews" has fewer names than the header below it.
        strength = (len(named), sum(map(bool, cells)) > 1, certain)
        if best is None or strength > best[0]:
            best = strength, Layout(cells, roles, line)
    return best[1] if best else None


def _heads_the_rest(rows: list[Record], index: int, certain: int, is_table: bool) -> bool:
    """Whether a row with at most one familiar name is a header, and not a post like "feedback"."""
    cells = rows[index][1]
    if any(_WHOLE_NUMBER.fullmatch(cell) or spelled_label(cell) for cell in cells):
        return False
    below = [len(other) for _, other in rows[index + 1 :]]
    if len(cells) == 1:
        if not is_table:
            return index == 0 and cells[0].casefold() == "text"
        # "great review" is a post, and "review_text" a header.
        return index < 5 and bool(certain or (index == 0 and " " not in cells[0]))
    if not below:
        return is_table or " " not in "".join(cells)
    aligned = below.count(len(cells)) >= _MOST * len(below)
    return (is_table and index == 0) or (aligned and (is_table or index == 0))


def _by_content(rows: list[list[str]], options: ReadOptions) -> Roles:
    """The roles in a table without a header; empty unless the first row is like the others."""
    columns = dict(enumerate(zip(*rows, strict=True)))

    def holding(test: Callable[[str], object]) -> list[int]:
        return [
            at
            for at, cells in columns.items()
            if test(cells[0]) and sum(bool(test(cell)) for cell in cells) >= _MOST * len(cells)
        ]

    numbers = holding(_WHOLE_NUMBER.fullmatch)
    labels = holding(spelled_label) or [
        at for at in holding(looks_like_label) if not _counts_rows(columns[at])
    ]
    times = [at for at in holding(utc_time) if at not in numbers]
    ids = [at for at in numbers if at not in labels and len(set(columns[at])) >= _MOST * len(rows)]
    words = {
        at: sum(len(cell.split()) for cell in cells)
        for at, cells in columns.items()
        if at not in numbers + labels + times
    }
    if not words or len(words) == len(columns):
        return {}
    found = {"label": labels, "id": ids, "time": times}
    roles = {role: positions[0] for role, positions in found.items() if positions}
    if not options.text_column:
        roles["text"] = max(words, key=lambda at: (words[at], at))
    if len(columns) == 6 and all(roles.get(role) == _SENTIMENT140[role] for role in found):
        roles |= {"text": _SENTIMENT140["text"], "author": 4}
    return roles


def _counts_rows(cells: tuple[str, ...]) -> bool:
    """Whether a column goes 1, 2, 3..., as ids do and labels do not. 0, 1, 2 may be either."""
    if not all(map(str.isdecimal, cells)) or len(cells) < (4 if cells[0] == "0" else 3):
        return False
    return all(later == earlier + 1 for earlier, later in pairwise(map(float, cells)))
