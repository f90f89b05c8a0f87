"""Posts from a table of cells, whether it came from a CSV file or a workbook."""

import re
from collections.abc import Iterable, Iterator

from stream.inputs.files.cells import is_prose
from stream.inputs.files.columns import Columns, choose_columns
from stream.inputs.files.label_spellings import spelled_label
from stream.inputs.files.layout import Cells, Layout, asked_positions
from stream.inputs.files.log import quoted
from stream.inputs.files.rows import Row, RowMaker
from stream.inputs.payloads import RejectedRecord
from stream.spreadsheet import original_cell

# A ruled line, or the end of the Markdown fence around a pasted table.
_RULE = re.compile(r"[-=_*+|: ]{3,}|```")
_UNIT = re.compile(r"\([^()]{1,20}\)|\[[^\[\]]{1,20}\]|[-%$€£#]|\{\"ImportId\".*")
_TOTAL = re.compile(r"(?:(?:grand |sub ?)?totals?|sum):?", re.IGNORECASE)
# A CSV file with these columns came from `score` or from the page, which guard against formulas.
_OUR_COLUMNS = frozenset({"predicted_label", "confidence", "model"})


def table_rows(
    records: Iterable[Cells], layout: Layout, maker: RowMaker, kind: str, delimiter: str = ""
) -> Iterator[Row]:
    """The rows below the header. `kind` describes the table to the user."""
    log, header = maker.log, _without_spare_columns(layout)
    is_guarded = bool(delimiter) and _OUR_COLUMNS.issubset(header)
    columns = _columns(layout, list(map(original_cell, header)) if is_guarded else header, maker)
    maker.announce(kind + ("" if layout.has_header else ", no header"), columns)
    width, text = len(header), columns.roles["text"][0]
    is_first = layout.has_header
    for line, raw in records:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if not cells or all(_RULE.fullmatch(cell) for cell in cells if cell):
            log.skip(line, "blank")
        elif line < layout.first_line:
            log.skip(line, "above the table")
        elif layout.has_header and cells == header:
            if line != layout.first_line:
                log.skip(line, "repeated header")
        elif is_first and width > 1 and all(_UNIT.fullmatch(cell) for cell in cells if cell):
            log.skip(line, "row of units")
        elif _TOTAL.fullmatch(cells[0]) and _is_totals(cells, columns):
            log.skip(line, "row of totals")
        elif (
            len(cells) > width and delimiter and text != width - 1 and not _ends_late(cells, layout)
        ):
            problem = f"{len(cells)} cells for {width} columns; quote a text that has {delimiter!r}"
            maker.reject(line, RejectedRecord("invalid", problem))
        else:
            is_first = False
            if len(cells) > width and delimiter and text == width - 1:  # A text without quotes.
                cells[text] = delimiter.join(raw[text : len(cells)]).strip()
            cells = cells[:width] + [""] * (width - len(cells))
            values = list(map(original_cell, cells)) if is_guarded else cells
            if row := maker.from_columns(line, values, columns):
                yield row


def _columns(layout: Layout, header: list[str], maker: RowMaker) -> Columns:
    names, options = _unique(header), maker.options
    if layout.has_header:
        rows = [row for row in layout.first_rows if row != layout.names]
        columns = choose_columns(
            names,
            options,
            lambda at: [row[at] if at < len(row) else "" for row in rows],
            asked_positions(len(names), options),
        )
    else:
        columns = Columns(names, {role: [at] for role, at in layout.roles.items()})
    maker.log.findings.add_table(names, layout.has_header)
    for role, name in options.asked_columns.items():
        if role not in columns.roles:
            raise maker.log.error(
                f"no column {name!r} for --{role}-column. The columns are {quoted(names)}."
            )
    if "text" not in columns.roles:
        maker.log.findings.add_columns(names, columns.roles)
        raise maker.log.error(
            f"{columns.missing_text()}, or read each line as a post with --input-format lines."
        )
    # Only in the page's own export. In another program's, `origin` may be an airport.
    if options.labels and {"origin", "predicted_label"}.issubset(names):
        columns.roles["origin"] = [names.index("origin")]
    return columns


def _is_totals(cells: list[str], columns: Columns) -> bool:
    """Whether only numbers follow the word "Total". A post of that one word has a time or an id."""
    own = [columns.roles[role][0] for role in ("id", "time") if role in columns.roles]
    if columns.roles["text"] == [0] and any(cells[at] for at in own if at < len(cells)):
        return False
    return len(cells) > 1 and not any(is_prose(cell) for cell in cells[1:] if cell)


def _ends_late(cells: list[str], layout: Layout) -> bool:
    """Whether a row's extra cells come after its label, and so cannot be part of its text."""
    label = layout.roles.get("label", -1)
    return (
        not layout.has_header and label > layout.roles["text"] and bool(spelled_label(cells[label]))
    )


def _without_spare_columns(layout: Layout) -> list[str]:
    """Drop the nameless columns that a delimiter at the end of the header makes."""
    names = list(layout.names)
    while not names[-1] and len(names) - 1 not in layout.roles.values():
        names.pop()
    return names


def _unique(names: list[str]) -> list[str]:
    unique: dict[str, None] = {}
    for at, name in enumerate(names, 1):
        while name in unique:
            name = f"{name}_{at}"
        unique[name] = None
    return list(unique)
