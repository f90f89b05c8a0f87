"""The little that the faults must know of the OpenSearch store's insides."""

import time

from stream.store.opensearch import hourly
from tests.support.kafka import wait_until


def sum_settled(store):
    """Bring the hourly sums up to date now. Returns the serial below which they hold posts."""
    hourly.bring_up_to_date(store._documents, store._state)
    return store._state.read()[1].sums.below


def sum_everything(store, taken_before=None):
    """A dead writer's turn holds the sums back for ten minutes. This skips that wait.

    Every open turn counts as dead, or only those `taken_before` a time.
    """
    taken_before = taken_before or time.time()

    def age(head):
        for turn in head.turns.values():
            if turn.taken < taken_before:
                turn.taken = 0

    serial = store._state.change_head(age).next_serial
    wait_until(lambda: sum_settled(store) >= serial)
