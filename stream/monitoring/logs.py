"""Logs on standard error, as text or as JSON."""

import io
import json
import logging
import sys
import threading
from datetime import UTC, datetime
from typing import Any

from stream.posts.times import spell_time
from stream.settings.log import LogSettings

# Their debug output holds whole requests, passwords included, so no setting turns it on.
# They also log every retry of what ends as a success, or as an error of our own.
_LIBRARY_LEVELS = {
    "aiokafka": logging.WARNING,
    "faust": logging.WARNING,
    "mode": logging.ERROR,
    "kafka": logging.CRITICAL,
}
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_CONTROL_CHARACTERS = {code: f"\\x{code:02x}" for code in [*range(32), *range(127, 160)]}
_REPEAT_SECONDS = 30


def configure_logging(settings: LogSettings) -> None:
    """Send this process's logs to standard error. A call's `extra` fields appear in JSON."""
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    handler = logging.StreamHandler(getattr(sys.stderr, "target", sys.stderr))
    handler.setFormatter(_JsonFormatter() if settings.format == "json" else _TextFormatter())
    handler.addFilter(_LibraryRepeats())
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("stream", "ensemble"):
        logging.getLogger(package).setLevel(level)
    for library, least in _LIBRARY_LEVELS.items():
        logging.getLogger(library).setLevel(max(level, least))
    if settings.format == "json":
        sys.stderr = _JsonLines(handler)
        sys.excepthook = _log_crash
        threading.excepthook = lambda crash: _log_crash(*crash[:3])


def report_failure(message: str) -> None:
    """The last words of a command, in the format of its logs."""
    if isinstance(sys.stderr, _JsonLines):
        logging.getLogger("stream").error("%s", message)
    else:
        print(f"error: {message}", file=sys.stderr)


def _log_crash(*exc_info: Any) -> None:
    logging.getLogger("stream").critical("Unexpected error", exc_info=exc_info)


class _JsonLines(io.TextIOBase):
    """Stands in for standard error, so that progress and notices reach it as JSON too."""

    def __init__(self, handler: logging.StreamHandler) -> None:
        self.target = handler.stream
        self._handler = handler
        self._unfinished = ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in filter(None, lines):
            record = logging.LogRecord("stderr", logging.INFO, "", 0, line, None, None)
            # Not through emit, which reports a failed write on standard error: here again.
            self.target.write(self._handler.format(record) + "\n")
        self.target.flush()
        return len(text)


class _LibraryRepeats(logging.Filter):
    """With the broker away, the client logs ten times a second. One in a while says as much."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        if "GroupCoordinatorNotAvailable" in record.getMessage():
            # The first group of a new cluster always meets this, and it passes in a moment.
            return False
        line = (record.pathname, record.lineno)
        if record.created - self._last.get(line, 0) < _REPEAT_SECONDS:
            return False
        self._last[line] = record.created
        return True


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # A message may quote a post, which must not forge a line or drive the terminal.
        message = record.message.translate(_CONTROL_CHARACTERS)
        return f"{_time(record)} {record.levelname:<7} {message}"


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(
            {
                "time": _time(record),
                "level": record.levelname.lower(),
                "logger": record.name,
                "message": record.getMessage(),
                **entry,
            },
            default=str,
        )


def _time(record: logging.LogRecord) -> str:
    return spell_time(datetime.fromtimestamp(record.created, UTC), "milliseconds")
