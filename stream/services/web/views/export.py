"""Matching posts as CSV, in constant memory."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator

from stream.services.web.calls import Call, Pieces, Route
from stream.services.web.filters import read_filter
from stream.services.web.service import WebService
from stream.services.web.views.posts import present
from stream.spreadsheet import safe_cell
from stream.store.posts import StoredPost

_COLUMNS = (
    *("id", "time", "author", "text", "url", "predicted_label", "confidence", "brands"),
    *("label", "brand_labels", "origin", "created_at", "received_at", "lang", "source", "mode"),
    *("model", "followers", "likes", "reposts", "replies"),
)


def download(service: WebService, call: Call) -> Pieces:
    """Newest first."""
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": 'attachment; filename="posts.csv"',
    }
    return Pieces(_csv_chunks(service, call), headers)


def _csv_chunks(service: WebService, call: Call) -> Iterator[bytes]:
    query = read_filter(service.store, call.parameters).query
    # Without the byte order mark, Excel takes UTF-8 for Windows-1252.
    yield codecs.BOM_UTF8 + _lines([_COLUMNS])
    for posts in service.store.scan(query):
        yield _lines(_cells(service, each) for each in posts)


def _cells(service: WebService, stored: StoredPost) -> list[str]:
    """`label` is a person's, so that training on an export never learns the model's guesses."""
    fields = present(service, stored)
    correction = fields["correction"]
    by_brand = {
        "brands": stored.post.brands,
        "brand_labels": correction.brands if correction else [],
    }
    fields |= {
        "predicted_label": stored.post.label,
        "label": correction and correction.label,
        "origin": correction and correction.origin,
    } | {
        column: "; ".join(f"{brand.name}: {brand.label}" for brand in brands)
        for column, brands in by_brand.items()
    }
    return ["" if fields[name] is None else safe_cell(str(fields[name])) for name in _COLUMNS]


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


ROUTES = [Route("GET", "/api/posts.csv", "viewer", download)]
