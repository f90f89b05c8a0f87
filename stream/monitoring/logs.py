"""Logs on standard error, as text or as JSON."""

import json
import logging
from datetime import UTC, datetime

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
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if settings.format == "json" else _TextFormatter())
    handler.addFilter(_LibraryRepeats())
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("stream", "ensemble"):
        logging.getLogger(package).setLevel(level)
    for library, least in _LIBRARY_LEVELS.items():
        logging.getLogger(library).setLevel(max(level, least))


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
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
