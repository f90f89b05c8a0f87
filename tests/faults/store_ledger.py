"""What a store must hold after the records that were sent, and the audit of what it shows."""

from collections import Counter
from typing import NamedTuple

from tests.faults.ledger import Account

BAR = 6 * 3600


class Row(NamedTuple):
    """A post in the list. `verdict` is the model's, and `label` a person's."""

    id: str
    time: int
    brand: str
    verdict: str
    label: str | None

    @property
    def side(self):
        return self.label or self.verdict


class Shown(NamedTuple):
    """`bars` counts posts by the start of their bar and side, and `brands` by brand and side."""

    rows: list[Row]
    totals: dict[str, int]
    bars: Counter
    brands: Counter


class StoreLedger:
    """It goes by the records alone: the last label of a post holds, and a delete always wins."""

    def __init__(self):
        self.accounts = []
        self.received_again = set()
        self._posts, self._labels, self._deleted = {}, {}, set()

    def open(self, fault):
        self.accounts.append(Account(fault))
        return self.accounts[-1]

    def expect(self, fate):
        kind, post_id, what = fate
        self.accounts[-1].records += 1
        if kind == "post":
            if post_id in self._posts:
                self.received_again.add(post_id)
            self._posts[post_id] = what
        elif kind == "label":
            self._labels[post_id] = what
        else:
            self._deleted.add(post_id)

    def audit(self, shown):
        """What is wrong, by kind. Figures give how far each is out."""
        due = {
            post_id: row._replace(label=self._labels.get(post_id))
            for post_id, row in self._posts.items()
            if post_id not in self._deleted
        }
        listed = Counter(row.id for row in shown.rows)
        bars = Counter((row.time - row.time % BAR, row.side) for row in due.values())
        brands = Counter((row.brand, row.side) for row in due.values())
        found = {
            "lost": sorted(due.keys() - listed.keys()),
            "listed twice": sorted(post_id for post_id, count in listed.items() if count > 1),
            "deleted or never sent": sorted(listed.keys() - due.keys()),
            "altered": sorted({row.id for row in shown.rows if due.get(row.id, row) != row}),
            "totals": _errors(shown.totals, dict.fromkeys(shown.totals, len(due))),
            "bars": _errors(shown.bars, bars),
            "brands": _errors(shown.brands, brands),
        }
        self.accounts[-1].lost = found["lost"]
        self.accounts[-1].duplicates = len(found["listed twice"])
        return {kind: wrong for kind, wrong in found.items() if wrong}

    def check(self, shown):
        wrong = self.audit(shown)
        assert not wrong, f"{self.accounts[-1].fault}: {str(wrong)[:2000]}"


def _errors(shown, due):
    return {key: shown[key] - due[key] for key in {*shown, *due} if shown[key] != due[key]}
