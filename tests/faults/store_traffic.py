"""Seeded records for the topics that fill a store: posts, repeats, labels and deletes."""

import json
import random
import time
from typing import NamedTuple

from stream.store.posts import DAY, SIDES
from tests.faults.store_ledger import Row
from tests.support.web import iso, scored

_HOUR, _DAYS, _SECONDS_APART = 3600, 20, 211
_BRANDS = ("Acme", "Globex", "Initech")


class Item(NamedTuple):
    role: str
    key: str
    value: bytes | None
    fate: tuple


class StoreTraffic:
    """Its posts were written from `start` up to `end`, so they fill hundreds of hourly sums.

    A change to a post has its hour summed again, which would hide a wrong sum. So the posts of
    every other hour are never changed.
    """

    def __init__(self, seed):
        self.end = int(time.time()) // DAY * DAY - DAY
        self.start = self.end - _DAYS * DAY
        self._chance = random.Random(f"{seed} store")
        self._messages, self._rows, self._changeable = [], {}, []

    def mixed(self, count):
        kinds = {
            self.post: 66,
            self.repeat: 8,
            self.received_again: 6,
            self.label: 12,
            self.withdrawal: 3,
            self.delete: 5,
        }
        chosen = self._chance.choices([*kinds], [*kinds.values()], k=count)
        return [kind() if self._changeable else self.post() for kind in chosen]

    def post(self, is_reserved=False):
        """Half were received a day ago. The mix leaves one that `is_reserved` to its caller."""
        number, chance = len(self._rows), self._chance
        written = self.start + number * _SECONDS_APART % (_DAYS * DAY)
        post_id, side, brand = f"post-{number:06}", chance.choice(SIDES), chance.choice(_BRANDS)
        message = scored(
            post_id,
            f"This is what I think of {brand}, for the {number}th time",
            side,
            ago=chance.choice([0, DAY]),
            brands={brand: side},
            mode="replay",
            created_at=iso(written),
            lang="en",
        )
        self._rows[post_id] = message, Row(post_id, written, brand, side, None)
        if not is_reserved:
            self._messages.append(message)
            if written // _HOUR % 2 == 0:
                self._changeable.append(post_id)
                if chance.random() < 0.2:
                    del message["lang"]  # History then rewrites the post, beside the other writers.
        return self._copy(message)

    def repeat(self):
        return self._copy(self._recent(self._messages))

    def received_again(self, post_id=None):
        """One that was received a day ago then moves to today's index."""
        message, _ = self._rows[post_id or self._recent(self._changeable)]
        return self._copy(message | {"received_at": iso(time.time())})

    def label(self, post_id=None, side=None):
        post_id = post_id or self._recent(self._changeable)
        side, text = side or self._chance.choice(SIDES), self._rows[post_id][0]["text"]
        value = _json({"id": post_id, "text": text, "label": side, "origin": "targeted"})
        return Item("labeled", post_id, value, ("label", post_id, side))

    def withdrawal(self, post_id=None):
        post_id = post_id or self._recent(self._changeable)
        return Item("labeled", post_id, None, ("label", post_id, None))

    def delete(self, post_id=None):
        """Repeats and labels of the post go on coming afterwards."""
        post_id = post_id or self._recent(self._changeable)
        value = _json({"id": post_id, "deleted": True})
        return Item("deleted", post_id, value, ("delete", post_id, None))

    def _copy(self, message):
        post_id = message["id"]
        return Item("scored", post_id, _json(message), ("post", post_id, self._rows[post_id][1]))

    def _recent(self, some):
        return self._chance.choice(some[-200:])


def _json(fields):
    return json.dumps(fields).encode()
