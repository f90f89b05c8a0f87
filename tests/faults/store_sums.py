"""The little that the faults must know of the OpenSearch store's insides."""

import time

from stream.store.opensearch import hourly


def lapse_turns(store, taken_before):
    """A dead writer's turn holds the hourly sums back for ten minutes. This skips that wait."""

    def age(head):
        for turn in head.turns.values():
            if turn.taken < taken_before:
                turn.taken = 0

    store._state.change_head(age)


def next_serial(store):
    return store._state.read()[0].next_serial


def summed_below(store):
    return store._state.read()[1].sums.below


def sum_everything(store):
    """For a store that no indexer maintains, and no live writer is in the middle of."""
    lapse_turns(store, time.time())
    sum_settled(store)
    assert summed_below(store) == next_serial(store)


def sum_settled(store):
    assert hourly.bring_up_to_date(store._documents, store._state)
