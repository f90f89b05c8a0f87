"""Matching posts as CSV or an Excel workbook, in constant memory."""

import codecs
import io
import logging
import tempfile
from collections.abc import Iterator
from datetime import UTC, tzinfo
from functools import partial
from zoneinfo import ZoneInfo

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.insight.figures import Figures
from stream.insight.post_table import POST_COLUMNS, post_row
from stream.insight.post_workbook import PostWorkbook
from stream.outputs import CsvTable
from stream.services.web.calls import Call, Pieces, Route
from stream.services.web.filters import RequestFilter, read_filter
from stream.services.web.service import WebService
from stream.services.web.views.overview import figures_asked
from stream.spreadsheet import EXCEL_ROWS
from stream.store.posts import PostQuery, StoredPost

log = logging.getLogger(__name__)

_EXCEL_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_CHUNK_BYTES = 1 << 20


def download_csv(service: WebService, call: Call) -> Pieces:
    """Newest first."""
    query = read_filter(service.store, call.parameters, call.person.name).query
    return _attachment(_csv_chunks(service, query), "posts.csv", "text/csv; charset=utf-8")


def download_workbook(service: WebService, call: Call) -> Pieces:
    """Newest first, with times in the zone that `tz` names."""
    asked = read_filter(service.store, call.parameters, call.person.name)
    zone = _zone(call.parameters.get("tz"))
    matches = service.store.search(asked.query, 1, count_up_to=EXCEL_ROWS).total or 0
    if matches >= EXCEL_ROWS:
        raise InputError(
            f"An Excel sheet holds {EXCEL_ROWS - 1:,} posts, and more than that match. Choose a "
            "shorter period or one brand, or export CSV."
        )
    return _attachment(_workbook_chunks(service, asked, zone), "posts.xlsx", _EXCEL_TYPE)


def _attachment(chunks: Iterator[bytes], name: str, kind: str) -> Pieces:
    headers = {"Content-Type": kind, "Content-Disposition": f'attachment; filename="{name}"'}
    return Pieces(chunks, headers)


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (KeyError, OSError, ValueError):
        raise InputError("tz must be the name of a time zone, such as Europe/London.") from None


def _pages(service: WebService, query: PostQuery) -> Iterator[list[StoredPost]]:
    """With the labels that were given a moment ago, and have yet to reach the store."""
    for posts in service.store.scan(query):
        yield [each._replace(correction=service.corrections.latest(each)) for each in posts]


def _csv_chunks(service: WebService, query: PostQuery) -> Iterator[bytes]:
    output = io.BytesIO()
    output.write(codecs.BOM_UTF8)  # Without it, Excel takes UTF-8 for Windows-1252.
    table = CsvTable(output, POST_COLUMNS, log.warning)
    for posts in _pages(service, query):
        table.write([post_row(each, query) for each in posts])
        yield output.getvalue()
        output.seek(0)
        output.truncate()


def _workbook_chunks(service: WebService, asked: RequestFilter, zone: tzinfo) -> Iterator[bytes]:
    figures: dict[str | None, Figures] = {}
    if not asked.query.side:  # The page's figures are of every sentiment.
        found, _ = figures_asked(service, asked)
        figures = {name: row.current for name, row in found.brands.items()}
        figures[None] = found.headline.current
    try:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile(dir=folder) as file:
            book = PostWorkbook(file, asked.query, zone, folder)
            for posts in _pages(service, asked.query):
                book.write(posts)
                yield b""  # Nothing is ready yet, but the download starts, and can be cancelled.
            book.close(figures)
            file.seek(0)
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")
    except OSError as error:
        raise ServiceError(
            f"The workbook cannot be put together in {tempfile.gettempdir()}: {error.strerror}. "
            "Make room there, or export CSV."
        ) from error


ROUTES = [
    Route("GET", "/api/posts.csv", "viewer", download_csv),
    Route("GET", "/api/posts.xlsx", "viewer", download_workbook),
]
