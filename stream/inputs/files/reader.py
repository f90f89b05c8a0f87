"""Reading files as posts, each with its label from a column, a second file or the path."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ensemble.errors import InputError
from stream.inputs.files.byte_stream import STANDARD_INPUT, ByteStream, open_bytes
from stream.inputs.files.dates import with_times
from stream.inputs.files.formats import promised_format, read_format
from stream.inputs.files.ids import RepeatedIds, with_ids
from stream.inputs.files.input_file import InputFile, Line
from stream.inputs.files.label_spellings import spelled_label
from stream.inputs.files.labels import with_labels
from stream.inputs.files.lines import read_mixed
from stream.inputs.files.log import FileLog
from stream.inputs.files.options import ReadOptions
from stream.inputs.files.rows import Row, RowMaker
from stream.messages import Delete, Labeled, Post

Report = Callable[[str], None]

_TEXT_IN_NAME = re.compile(r"(?<![a-z])(texts?|sentences|tweets)(?![a-z])")
_CLASS_IN_NAME = re.compile(
    r"(?<![a-z])(?:very[-_ ]?)?(?:neg(?:ative)?|neu(?:tral)?|pos(?:itive)?)(?![a-z])"
)


def read_posts(
    paths: Sequence[Path | str],
    options: ReadOptions,
    report: Report,
    on_idle: Callable[[], None] | None = None,
) -> Iterator[Post | Labeled | Delete]:
    """The posts and deletes in these files, in order and in constant memory.

    `-` is standard input. `report` is told how each file is read and which rows are left out.
    `on_idle` is called before waiting on a quiet pipe, so that a caller can finish its batch.
    """
    return (row.item for row in read_rows(paths, options, report, on_idle))


def read_rows(
    paths: Sequence[Path | str],
    options: ReadOptions,
    report: Report,
    on_idle: Callable[[], None] | None = None,
    patient: bool = False,
) -> Iterator[Row]:
    """Like `read_posts`, with each item's line and columns.

    With `patient`, short pauses near the start of a pipe do not call `on_idle`.
    """
    repeats = RepeatedIds()
    for path, label_file in _pair_label_files([Path(path) for path in paths], options):
        log = FileLog("standard input" if path == STANDARD_INPUT else str(path), report)
        with open_bytes(path, log, patient) as raw:
            rows = _read_file(raw, path, label_file, options, log, on_idle or (lambda: None))
            yield from _accounted(repeats.watch(rows, log), log)


def read_standard_input(
    options: ReadOptions, log: FileLog, wanted: Callable[[Row], bool]
) -> Iterator[Row]:
    """The `wanted` rows of a file that is open as standard input, and goes by the log's name."""
    with open_bytes(STANDARD_INPUT, log) as raw:
        rows = _read_file(raw, Path(log.name), None, options, log, lambda: None)
        yield from _accounted(RepeatedIds().watch(filter(wanted, rows), log), log)


def read_records(
    name: str, records: Iterable[Line], options: ReadOptions, report: Report
) -> Iterator[Row]:
    """Like `read_rows`, for numbered records that are each JSON or a plain line, as on a topic.

    A post without an id keeps an empty one, for the caller to fill in.
    """
    log = FileLog(name, report)
    rows = with_times(read_mixed(records, RowMaker(options, log)), options, True, log)
    for row in _accounted(with_labels(rows, options, True, log) if options.labels else rows, log):
        if row.post.id and options.id_prefix:
            row.post.id = options.id_prefix.replace("{file}", name) + row.post.id
        yield row


def _accounted(rows: Iterator[Row], log: FileLog) -> Iterator[Row]:
    posts = deletes = 0
    for row in rows:
        posts += not row.deleted
        deletes += row.deleted
        yield row
    log.finish(posts, deletes)


def _pair_label_files(paths: list[Path], options: ReadOptions) -> list[tuple[Path, Path | None]]:
    if not options.labels:
        return [(path, None) for path in paths]
    if options.label_file:
        if len(options.label_file) != len(paths):
            raise InputError("Give --label-file once for each file of texts, in the same order.")
        return list(zip(paths, options.label_file, strict=True))
    beside = [None if promised_format(path) else _label_file_beside(path) for path in paths]
    # `train val_*` names the label files too.
    return [
        (path, labels) for path, labels in zip(paths, beside, strict=True) if path not in beside
    ]


def _read_file(
    raw: ByteStream,
    path: Path,
    label_file: Path | None,
    options: ReadOptions,
    log: FileLog,
    on_idle: Callable[[], None],
) -> Iterator[Row]:
    named_format = options.input_format or promised_format(path) or options.text_column
    if label_file and not named_format and path.suffix.lower() not in (".xlsx", ".parquet"):
        options = replace(options, input_format="lines")
    file = InputFile(raw, log, options.encoding, on_idle)
    rows = read_format(path, file, RowMaker(options, log))
    rows = with_times(rows, options, raw.live, log)
    if label_file:
        rows = _with_label_file(rows, label_file, options.input_format == "lines", log)
    elif options.labels and (label := _class_in_name(path)):
        rows = _with_class(rows, label, log)
    rows = with_ids(rows, options, path, log)
    yield from with_labels(rows, options, raw.live, log) if options.labels else rows


def _label_file_beside(path: Path) -> Path | None:
    """`val_labels.txt` for `val_text.txt`, if it is there. Either may be gzipped."""
    name = path.name.removesuffix(".gz")
    if not _TEXT_IN_NAME.search(name):
        return None
    siblings = (
        path.with_name(_TEXT_IN_NAME.sub(word, name) + ending)
        for word in ("labels", "label")
        for ending in ("", ".gz")
    )
    return next((sibling for sibling in siblings if sibling.is_file()), None)


def _class_in_name(path: Path) -> str | None:
    """The one class that a name such as `reviews.pos` or `negative/a.txt` gives."""
    named = {spelled_label(word) for word in _CLASS_IN_NAME.findall(path.name.lower())}
    if not named and _CLASS_IN_NAME.fullmatch(folder := path.parent.name.lower()):
        return spelled_label(folder)
    return named.pop() if len(named) == 1 else None


def _with_class(rows: Iterator[Row], label: str, log: FileLog) -> Iterator[Row]:
    """Give the label to the rows that have no label column."""
    for row in rows:
        if not row.label_column:
            log.note(f"every post is {label}, as the path says")
            row.label = label
        yield row


def _with_label_file(rows: Iterator[Row], path: Path, by_line: bool, log: FileLog) -> Iterator[Row]:
    """Pair each row with the label on the same line, or else in the same place in order."""
    log.note(f"labels from {path}")
    own_log = log.about(str(path))
    advice = "The two files must have one label for each text, in the same order."
    with open_bytes(path, own_log) as raw:
        labels = InputFile(raw, own_log).lines()
        for row in rows:
            place = row.line if by_line else row.number
            label = next((label for line, label in labels if line >= place), None)
            if label is None:
                raise log.error(f"{path} ends before the label for line {row.line}. {advice}")
            row.label, row.label_column = label, path.name
            yield row
        last = log.last_skipped_line if by_line else 0
        if spare := next((line for line, label in labels if label.strip() and line > last), None):
            raise log.error(f"{path} has labels left over, from line {spare}. {advice}")
