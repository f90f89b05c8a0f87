"""Writing one export. The file appears whole or not at all."""

import codecs
import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ensemble.errors import InputError
from stream.errors import ServiceError
from stream.outputs import TABLE_WRITERS, JsonLinesTable, OutputFormat
from stream.services.web.filters import iso_time, read_filter
from stream.spreadsheet import EXCEL_ROWS
from stream.store.interface import PostStore
from stream.store.posts import DAY, END_OF_TIME, Period, PostQuery
from stream.store.snapshot import ForgottenCheckpointError, Since, Snapshot, UnknownCheckpointError
from stream.tools.export.bookmarks import (
    BOOKMARK_NAME,
    Bookmark,
    as_flags,
    file_beside,
    read_bookmark,
    write_beside,
)
from stream.tools.export.rows import EXPORT_COLUMNS, export_rows

_START_AGAIN = "Leave out --since, and replace your copy with the whole export."


@dataclass
class Export:
    """`filters` are the page's, by the name of the flag. `report` takes lines for the user."""

    out: Path
    file_format: OutputFormat
    filters: dict[str, str]
    since: Path | None
    report: Callable[[str], None]

    def run(self, store: PostStore, retention_days: float) -> None:
        query, earlier = self._query(store), self._earlier()
        since = Since(earlier.checkpoint, earlier.start, earlier.end) if earlier else None
        now = int(time.time())
        try:
            with store.snapshot(query, since) as snapshot:
                self._check_size(snapshot)
                bookmark = Bookmark(snapshot.checkpoint, now, self.filters, query.start, query.end)
                with _replacing(self.out) as partial:
                    counts = self._write(partial, snapshot, query, bookmark)
        except UnknownCheckpointError:
            raise InputError(
                f"{self.since} was exported from another store than {store.name}, or that has "
                f"since been rebuilt or restored. {_START_AGAIN}"
            ) from None
        except ForgottenCheckpointError:
            raise InputError(
                f"{self.since} is too old: the store has forgotten some of the deletes since then. "
                f"It remembers them for 30 days longer than web.retention_days. {_START_AGAIN}"
            ) from None

        if earlier and now - earlier.exported_at > retention_days * DAY:
            self.report(
                f"warning: {self.since} is older than the {retention_days:g} days for which posts "
                "are kept. Any that came and expired in between are in neither export."
            )
        self._warn_of_unknown_names(store, query)
        self.report(
            f"{self.out}: {counts['posts']:,} new or changed, {counts['deleted']:,} deleted and "
            f"{counts['left']:,} out of the filter since {iso_time(earlier.exported_at)}"
            if earlier
            else f"{self.out}: {counts['posts']:,} post(s)"
        )

    def _query(self, store: PostStore) -> PostQuery:
        parameters = {"period": "all", "q": self.filters.get("search", "")} | self.filters
        parameters["copies_of"] = self.filters.get("copies-of", "")
        if "from" in parameters or "to" in parameters:
            if "period" in self.filters:
                raise InputError("Give either --period, or --from and --to.")
            parameters = {"from": iso_time(0), "to": iso_time(END_OF_TIME - 1)} | parameters
        period, _, query = read_filter(store, parameters)
        if self.since and query.copies_of:
            raise InputError("--since cannot follow the copies of a post. Leave one flag out.")
        # The page's `all` ends at the latest post so far.
        return replace(query, start=0, end=END_OF_TIME) if period == "all" else query

    def _earlier(self) -> Bookmark | None:
        earlier = read_bookmark(self.since) if self.since else None
        if earlier and earlier.filters != self.filters:
            raise InputError(
                f"{self.since} was exported with {as_flags(earlier.filters)}, and this export has "
                f"{as_flags(self.filters)}. Give the same filters, or leave out --since."
            )
        return earlier

    def _check_size(self, snapshot: Snapshot) -> None:
        # Programs read only the first sheet unless told otherwise, so a second would hide posts.
        if self.file_format == "xlsx" and (size := snapshot.size()) >= EXCEL_ROWS:
            raise InputError(
                f"An Excel sheet holds {EXCEL_ROWS - 1:,} posts, and this export has {size:,}. "
                "Choose a shorter period or one brand, or end --out in .parquet, .csv or .jsonl."
            )

    def _warn_of_unknown_names(self, store: PostStore, query: PostQuery) -> None:
        """A scheduled export with a mistyped name would otherwise stay empty in silence."""
        if query.brand:
            self._warn_unless_among(store.summary().brands, "brand", query.brand)
        if query.theme and not store.search(PostQuery(theme=query.theme, status="any"), 1).posts:
            ever = Period(0, END_OF_TIME, END_OF_TIME)
            themes = store.breakdown(ever, PostQuery(status="any"), "theme")
            self._warn_unless_among(themes, "theme", query.theme)

    def _warn_unless_among(self, known: Collection[str], flag: str, given: str) -> None:
        if given not in known:
            meant = [name for name in known if name.casefold() == given.casefold()]
            remedy = f"Did you mean {meant[0]!r}?" if meant else f"Check --{flag}."
            self.report(f"warning: no stored post has the {flag} {given!r}. {remedy}")

    def _write(
        self, path: Path, snapshot: Snapshot, query: PostQuery, bookmark: Bookmark
    ) -> Counter[str]:
        counts: Counter[str] = Counter()
        writer = TABLE_WRITERS.get(self.file_format, JsonLinesTable)
        with path.open("wb") as output:
            if self.file_format == "csv":
                output.write(codecs.BOM_UTF8)  # Without it, Excel takes UTF-8 for Windows-1252.
            with writer(output, EXPORT_COLUMNS, self.report, str(path.parent)) as table:
                for changes in snapshot.pages():
                    table.write(export_rows(changes, query))
                    counts.update({kind: len(each) for kind, each in changes._asdict().items()})
                is_inside = table.describe(self._about(bookmark))
            output.flush()
            os.fsync(output.fileno())
        if not is_inside:
            write_beside(path, bookmark)
        return counts

    def _about(self, bookmark: Bookmark) -> dict[str, str]:
        return {
            "Holds": f"the changes since {self.since.name}" if self.since else "every match",
            "Filter": as_flags(self.filters),
            "Exported": iso_time(bookmark.exported_at),
            "Time zone": "UTC",
            BOOKMARK_NAME: msgspec.json.encode(bookmark).decode(),
        }


@contextmanager
def _replacing(out: Path) -> Iterator[Path]:
    """A file in a folder of its own. If the block ends well, it and its bookmark become `out`."""
    target = out.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".polarity-export-", dir=target.parent) as folder:
            yield (partial := Path(folder, "partial"))
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
            if file_beside(partial).exists():
                file_beside(partial).replace(file_beside(target))
    except OSError as error:
        raise ServiceError(
            f"Cannot write {out}: {error.strerror or error}. Check the disk and the folder."
        ) from None
