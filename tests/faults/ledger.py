"""What must become of each record, and the audit that compares that with the topics."""

import json
import zlib
from collections import Counter
from dataclasses import dataclass, field

from stream.kafka.topics import Topics
from tests.support.kafka import read_topic

# A dead letter may be cut short, but never to less than this.
_COMPARED_BYTES = 2**20


def scored(post_id, text):
    """The fate of a post. One that came without an id is known by its text."""
    return "scored", post_id, zlib.crc32(text.encode())


def deleted(post_id):
    return "deleted", post_id, None


def dead(key, value, reason):
    return "dead", key, (reason, value and zlib.crc32(value[:_COMPARED_BYTES]))


def skipped(key, reason):
    return "skipped", key, reason


@dataclass
class Account:
    """The records that were sent during one fault."""

    fault: str
    records: int = 0
    lost: list = field(default_factory=list)
    duplicates: int = 0
    seconds: float | None = None
    note: str = ""


class Ledger:
    """A fate includes a checksum, so a record that arrives altered counts as lost."""

    def __init__(self):
        self.accounts = []
        self.strays = []
        """What the topics hold, and no record called for."""
        self._owed = {}

    def open(self, fault):
        self.accounts.append(Account(fault))
        return self.accounts[-1]

    def expect(self, fate):
        assert fate not in self._owed, f"{fate} was sent twice"
        self._owed[fate] = self.accounts[-1]

    def surviving_posts(self):
        """The ids of posts that were not deleted. Those that came without one count under None."""
        posts = (name for kind, name, _ in self._owed if kind == "scored")
        return Counter(name for name in posts if deleted(name) not in self._owed)

    def audit(self, settings):
        """Read the outputs from their beginning, which also shows what a broker has dropped."""
        found = Counter(_fates(settings))
        for account in self.accounts:
            account.records, account.lost, account.duplicates = 0, [], 0
        for fate, account in self._owed.items():
            account.records += 1
            if copies := found.pop(fate, 0):
                account.duplicates += copies - 1
            elif fate[0] != "skipped":
                account.lost.append(fate)
        self.strays = list(found)

    def check(self):
        for account in self.accounts:
            lost = account.lost
            assert not lost, f"{account.fault}: {len(lost)} lost, such as {lost[:5]}"
        assert not self.strays, f"{len(self.strays)} not called for, such as {self.strays[:5]}"


def _fates(settings):
    topics, derived_ids = Topics.named_by(settings), {}
    for record in read_topic(settings, topics.scored, timeout=600):
        post = json.loads(record.value)
        post_id, text = post["id"], post["text"]
        # Readers deduplicate by id, so a repeat under another derived id is a stray.
        if post_id.startswith(topics.raw) and derived_ids.setdefault(text, post_id) == post_id:
            post_id = None
        yield scored(post_id, text)
    for record in read_topic(settings, topics.deleted, timeout=600):
        yield deleted(record.key.decode())
    for record in read_topic(settings, topics.dead, timeout=600):
        yield dead(record.key.decode(), record.value, dict(record.headers)["reason"].decode())
