"""Rows from an Excel workbook.

openpyxl streams a sheet's rows. python-calamine is faster, but holds the whole sheet as a grid,
so one stray cell far from the table costs gigabytes or has the file refused.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO, Any

from ensemble.errors import InputError
from stream.inputs.files.byte_stream import check_expansion, seekable
from stream.inputs.files.cells import cell_text
from stream.inputs.files.input_file import InputFile
from stream.inputs.files.layout import ONE_COLUMN, Cells, Layout, find_layout
from stream.inputs.files.log import FileLog, quoted
from stream.inputs.files.rows import Row, RowMaker
from stream.inputs.files.tables import table_rows
from stream.inputs.limits import MAX_RECORD_BYTES, MAX_ROW_TAGS, MAX_WORKBOOK_BYTES, MIB
from stream.spreadsheet import EXCEL_COLUMNS, EXCEL_ROWS

_SAMPLE_ROWS = 200
_SCANNED_BYTES = 64 * 1024
_SHEET_OR_STRINGS = re.compile(rb"<(?:\w+:)?(?:worksheet|sst)\b")
_NEXT_ITEM = re.compile(rb"<(?:\w+:)?(?:row|si|hyperlink|mergeCell)\b")
_ESCAPES = re.compile(r"(?:_x[0-9A-F]{4}_)+")


def is_workbook(file: InputFile) -> bool:
    """Whether this is a zip archive, as every workbook is."""
    return file.raw.head.startswith(b"PK\x03\x04")


def read_workbook(file: InputFile, maker: RowMaker) -> Iterator[Row]:
    """The rows of the sheet that was asked for, or else of the one most like a table of posts."""
    import openpyxl

    log = maker.log
    with seekable(file.raw, log) as stored:
        with _refusing_damage(log):
            _check_archive(stored, log)
            workbook = openpyxl.load_workbook(stored, read_only=True, data_only=True)
        with closing(workbook):
            sheet, layout = _choose_sheet(workbook.worksheets, maker)
            kind = f"sheet {quoted([sheet.title])}"
            yield from table_rows(_records(sheet, log), layout, maker, kind)


@contextmanager
def _refusing_damage(log: FileLog) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            yield
    except InputError:
        raise
    # openpyxl lets through whatever its zip, XML and value parsers raise.
    except Exception as error:
        raise log.error(
            f"not a sound xlsx workbook ({type(error).__name__}). Save it again as xlsx or CSV."
        ) from None


def _check_archive(file: IO[bytes], log: FileLog) -> None:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise log.error(
                "a zip archive, but not an xlsx workbook. Unzip it, or save it as xlsx."
            )
        expanded = sum(member.file_size for member in members)
        if expanded > MAX_WORKBOOK_BYTES:
            limit = f"{MAX_WORKBOOK_BYTES // MIB:,} MiB"
            raise log.error(f"the workbook holds more than the limit of {limit}. Save it as CSV.")
        check_expansion(sum(member.compress_size for member in members), expanded, log)
        for member in members:
            with archive.open(member) as part:
                _check_rows(part, log)


def _check_rows(part: IO[bytes], log: FileLog) -> None:
    """Refuse an enormous row from its XML, since openpyxl builds a whole row before giving it."""
    chunk, tags, size = part.read(_SCANNED_BYTES), 0, 0
    if not _SHEET_OR_STRINGS.search(chunk):
        return
    while chunk:
        if _NEXT_ITEM.search(chunk):
            tags = size = 0
        tags, size = tags + chunk.count(b"<"), size + len(chunk)
        if tags > MAX_ROW_TAGS or size > MAX_RECORD_BYTES:
            raise _row_too_long(log)
        chunk = part.read(_SCANNED_BYTES)


def _row_too_long(log: FileLog) -> InputError:
    return log.error(
        f"a row is past the limit of {EXCEL_COLUMNS:,} cells or {MAX_RECORD_BYTES // MIB} MiB. "
        "Save it again as xlsx or CSV."
    )


def _choose_sheet(sheets: list[Any], maker: RowMaker) -> tuple[Any, Layout]:
    log, wanted = maker.log, maker.options.sheet
    titles = [sheet.title for sheet in sheets]
    log.findings.sheets = titles.copy()
    if wanted:
        sheets = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
    if not sheets:
        raise log.error(f"no sheet {wanted!r} for --sheet. The sheets are {quoted(titles)}.")

    candidates = []
    for sheet in sheets:
        sample = list(islice(_records(sheet, log), _SAMPLE_ROWS))
        width = max((len(cells) for _, cells in sample), default=0)
        sample = [(line, cells + [""] * (width - len(cells))) for line, cells in sample]
        layout = find_layout(sample, maker.options, is_table=True)
        shown = sheet.sheet_state == "visible"
        rank = (layout.evidence[:3] if layout else (), shown, width > 0)
        candidates.append((rank, sheet, layout or ONE_COLUMN))
    _, chosen, layout = max(candidates, key=lambda candidate: candidate[0])
    log.findings.sheet = chosen.title
    if not wanted and len(titles) > 1:
        titles.remove(chosen.title)
        log.note(f"not reading the other sheets ({quoted(titles)}); --sheet picks one")
    return chosen, layout


def _records(sheet: Any, log: FileLog) -> Iterator[Cells]:
    # Some programs write the sheet's size wrongly, which would cut rows off.
    sheet.reset_dimensions()
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    while True:
        with _refusing_damage(log):
            batch = list(islice(rows, _SAMPLE_ROWS))
        if not batch:
            return
        if batch[-1][0] > EXCEL_ROWS:
            raise log.error(f"more than Excel's limit of {EXCEL_ROWS:,} rows. Save it as CSV.")
        for line, values in batch:
            if len(values) > EXCEL_COLUMNS:
                raise _row_too_long(log)
            cells = ["" if value is None else _unescaped(cell_text(value)) for value in values]
            while cells and not cells[-1]:
                cells.pop()
            yield line, cells


def _unescaped(cell: str) -> str:
    """Undo the UTF-16 escapes that openpyxl leaves, such as `_x000D_` for a carriage return.

    Its own `unescape` splits an emoji in two, and takes a handle such as @_xbabe_ for an escape.
    """

    def characters(escapes: re.Match[str]) -> str:
        units = bytes.fromhex(escapes[0].replace("_x", "").replace("_", ""))
        return units.decode("utf-16-be", "replace")

    return _ESCAPES.sub(characters, cell).replace("\r\n", "\n")
