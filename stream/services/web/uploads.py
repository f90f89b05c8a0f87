"""The files that people have uploaded, while they are checked and imported.

A file has no name on disk, so it goes with this process, however that ends.
"""

import logging
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Literal

import msgspec

from ensemble.errors import InputError
from stream.children import Child
from stream.inputs.upload.job import JOB_VARIABLE, Account, Choices, Destination, Job, Report
from stream.messages import Post
from stream.settings import Settings

log = logging.getLogger(__name__)

_WORKER = [sys.executable, "-P", "-m", "stream.inputs.upload"]
_MOST_HELD = 10
_IDLE_SECONDS = 3600
_CANCEL_SECONDS = 5
_CHUNK_BYTES = 2**19  # Small enough to pass through Kafka to another copy of the page.
_BROKE_OFF = "Reading the file broke off unexpectedly. Try again, or save it as CSV first."

State = Literal[
    "receiving",
    "checking",
    "ready",
    "refused",
    "importing",
    "sent",
    "cancelled",
    "failed",
    "closed",
]


class Upload:
    """One file. Its public fields may be read from any thread."""

    def __init__(self, name: str, owner: str, languages: list[str]) -> None:
        self.id, self.name, self.owner = secrets.token_urlsafe(12), name, owner
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        self.state: State = "receiving"
        self.choices = Choices()
        self.account: Account | None = None
        self.error: str | None = None
        self.read = self.sent = 0
        self.marks: list[Post] = []
        self.marks_seen: set[str] = set()
        self.added_at, self.used_at = time.time(), time.monotonic()
        self._languages = languages
        self._skipped = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._child: Child | None = None
        self._follower: threading.Thread | None = None
        self._is_cancelled = self._labels_are_random = False
        self._lock = threading.Lock()

    def check(self, choices: Choices) -> None:
        """Start reading the whole file without sending it, so that a bad one changes nothing."""
        with self._lock:
            if self.state not in ("receiving", "checking", "ready", "refused"):
                raise InputError(
                    "The import has begun. To read the file otherwise, upload it again."
                )
            self._end_worker()
            self.choices, self.state = choices, "checking"
            self._start_worker(None)

    def start_import(self, kafka: dict[str, object], labels_are_random: bool | None) -> None:
        """One that failed or was cancelled starts over, by default as it was first asked."""
        with self._lock:
            if self.state not in ("ready", "cancelled", "failed") or not self.account:
                raise InputError(
                    "Only a file that has passed its check can be imported, one import at a time."
                )
            self._end_worker()
            if labels_are_random is not None:
                self._labels_are_random = labels_are_random
            self.state, self.read, self.sent, self.marks = "importing", 0, 0, []
            self._start_worker(
                Destination(kafka, self.owner, self._labels_are_random, self.account.posts)
            )

    def cancel(self) -> None:
        with self._lock:
            if self.state == "importing" and self._child and self._follower:
                self._is_cancelled = True
                self._child.process.terminate()
                self._follower.join(_CANCEL_SECONDS)
                self._end_worker()

    def share_read(self) -> float:
        """The worker's standard input is this file, and so moves its position."""
        with self._lock:
            if self.file.closed:
                return 1
            number = self.file.fileno()
            return os.lseek(number, 0, os.SEEK_CUR) / max(os.fstat(number).st_size, 1)

    def skipped_rows(self, position: int) -> bytes:
        """The next bytes of the rows that give no post, as lines of CSV."""
        return os.pread(self._skipped.fileno(), _CHUNK_BYTES, position)

    def close(self) -> None:
        with self._lock:
            self._end_worker()
            self.state = "closed"
            self.file.close()
            self._skipped.close()

    def _start_worker(self, destination: Destination | None) -> None:
        job = Job(self.name, self.choices, self._languages, destination)
        self.error, self._is_cancelled = None, False
        self.file.flush()
        os.lseek(self.file.fileno(), 0, os.SEEK_SET)
        environment = os.environ | {JOB_VARIABLE: msgspec.json.encode(job).decode()}
        self._child = Child(_WORKER, subprocess.PIPE, environment, self.file.fileno(), stderr=2)
        follow = self._follow_import if destination else self._follow_check
        self._follower = threading.Thread(target=follow, args=[self._child], daemon=True)
        self._follower.start()

    def _end_worker(self) -> None:
        if self._child and self._follower:
            self._is_cancelled = True
            self._child.process.kill()
            self._follower.join()

    def _follow_check(self, child: Child) -> None:
        report = None
        self._skipped.seek(0)
        self._skipped.truncate()
        for report in _reports(child):
            self.account = report.account
            self._skipped.write(report.skipped_rows.encode())
        if report and report.is_complete:
            self.state = "ready"
        elif not self._is_cancelled:
            self.error, self.state = (report and report.error) or _BROKE_OFF, "refused"

    def _follow_import(self, child: Child) -> None:
        report = None
        for report in _reports(child):
            self.read, self.sent = report.account.posts, report.sent
            self.marks = self.marks + report.marks
            self.used_at = time.monotonic()
        if report and report.is_complete:
            self.state = "sent"
            self.file.truncate(0)
        elif self._is_cancelled:
            self.state = "cancelled"
        else:
            self.error, self.state = (report and report.error) or _BROKE_OFF, "failed"
        log.info("%s imported %d posts from %r: %s", self.owner, self.sent, self.name, self.state)


def _reports(child: Child) -> Iterator[Report]:
    assert child.process.stdout
    try:
        with child.process.stdout as lines:
            # A worker that is killed may leave half a line.
            yield from (msgspec.json.decode(it, type=Report) for it in lines if it.endswith(b"\n"))
    finally:
        child.stop(gracefully=False)


class Uploads:
    """Each is its uploader's alone, and goes once nobody has looked at it for an hour."""

    def __init__(self, settings: Settings) -> None:
        self._languages = list(settings.scorer.languages)
        self._held: dict[str, Upload] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        threading.Thread(target=self._expire, name="uploads", daemon=True).start()

    def add(self, name: str, owner: str) -> Upload:
        for upload in self._all():
            if upload.state == "sent" and len(self._held) >= _MOST_HELD:
                self.remove(upload)
        with self._lock:
            if len(self._held) >= _MOST_HELD:
                raise InputError(
                    f"{_MOST_HELD} files are waiting or being imported, which is the limit. "
                    "Import or discard one first."
                )
            upload = Upload(name, owner, self._languages)
            self._held[upload.id] = upload
        return upload

    def received(self) -> list[Upload]:
        return [upload for upload in self._all() if upload.state != "receiving"]

    def of(self, owner: str) -> list[Upload]:
        """Oldest first. Asking keeps them from expiring."""
        found = [it for it in self.received() if it.owner == owner]
        for upload in found:
            upload.used_at = time.monotonic()
        return found

    def remove(self, upload: Upload) -> None:
        with self._lock:
            self._held.pop(upload.id, None)
        upload.close()

    def close(self) -> None:
        self._closing.set()
        for upload in self._all():
            self.remove(upload)

    def _all(self) -> list[Upload]:
        with self._lock:
            return list(self._held.values())

    def _expire(self) -> None:
        while not self._closing.wait(60):
            for upload in self._all():
                if time.monotonic() - upload.used_at > _IDLE_SECONDS:
                    self.remove(upload)
