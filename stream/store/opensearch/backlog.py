"""The queues of the background steps. One process at a time works through them.

Rewriting an entry indexes its text again, and most steps leave most posts as they are. So a queue
is mainly the ranges that are still to do: of arrivals, and of keys after `queue_all`. Only a post
that a step sends on to another is marked itself.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from stream.messages import Scored
from stream.store.backlog import Backlog, Outcome, QueuedPost, Remaining, Step
from stream.store.opensearch import spans
from stream.store.opensearch.batch import RetiringError, derive_with, minding_retirement
from stream.store.opensearch.catalogue import Catalogue
from stream.store.opensearch.clauses import all_of, among, any_of, between
from stream.store.opensearch.documents import Documents, Found, Json, Place, found_in
from stream.store.opensearch.entries import KEY_BITS, Draft, Entry
from stream.store.opensearch.indices import STATE
from stream.store.opensearch.spans import EVERY_NUMBER, Span
from stream.store.opensearch.state import Head, State
from stream.store.opensearch.view import View
from stream.watch.brand_checks import name_key

QUEUES: Place = (STATE, "queues")


class Sweep(msgspec.Struct):
    """The posts that arrived below a serial, and have one of these keys."""

    below: int
    keys: list[Span]


class Queues(msgspec.Struct):
    """A post that is marked `ARRIVED` waits only while its serial is in `arrivals`."""

    arrivals: list[Span] = msgspec.field(default_factory=lambda: [EVERY_NUMBER])
    sweeps: dict[Step, Sweep] = {}

    @classmethod
    def read(cls, documents: Documents) -> "Queues":
        return documents.get(cls, [QUEUES]).get(QUEUES) or cls()

    def steps_of(self, entry: Entry) -> tuple[Step, ...]:
        """Those that it waits for."""
        arrived, steps = entry.arrived or 0, set(entry.waits)
        if not _has(self.arrivals, arrived):
            steps.discard(Step.ARRIVED)
        for step, sweep in self.sweeps.items():
            if arrived < sweep.below and _has(sweep.keys, entry.key or 0):
                steps.add(step)
        return tuple(sorted(steps))


class Stamp(NamedTuple):
    """A post's entry as it was read, and the part of its queue that ends with it."""

    found: Found[Entry]
    done: list[Span]
    sweep_below: int | None


class OpenSearchBacklog(Backlog):
    """`ARRIVED` gives the latest to arrive, wherever they are on the time axis."""

    def __init__(self, documents: Documents, state: State) -> None:
        self._documents, self._state = documents, state

    def queue_all(self, step: Step) -> None:
        with self._state.turn() as turn:
            turn.changes_posts = False

            def begin(queues: Queues | None) -> Queues:
                (queues := queues or Queues()).sweeps[step] = Sweep(turn.serial, [EVERY_NUMBER])
                return queues

            self._documents.change_one(Queues, QUEUES, begin)

    def remaining(self, step: Step) -> Remaining:
        view, queues = View(self._documents, *self._state.read()), Queues.read(self._documents)
        newest = {"newest": {"max": {"field": "key"}}}
        answer = view.search(_waiting(step, queues, []), aggs=newest, track_total_hits=True)
        if not (posts := answer["hits"]["total"]["value"]):
            return Remaining(0, None)
        return Remaining(posts, int(answer["aggregations"]["newest"]["value"]) >> KEY_BITS)

    def peek(self, step: Step, limit: int, with_vectors: bool = False) -> list[QueuedPost]:
        view, queues = View(self._documents, *self._state.read()), Queues.read(self._documents)
        sweep = queues.sweeps.get(step)
        by_arrival = step is Step.ARRIVED and not sweep
        unsettled = _unsettled(view.head) if by_arrival else []
        order = [{"arrived" if by_arrival else "key": "desc"}]
        hits = view.page(_waiting(step, queues, unsettled), order, limit, seq_no_primary_term=True)
        # Each post takes with it the gap above it, and the last of all takes the gap below too.
        edges = [EVERY_NUMBER[1], *(hit["sort"][0] for hit in hits)]
        if len(hits) < limit and not view.is_full(hits):
            edges[-1] = 0
        posts = []
        for hit, end, start in zip(hits, edges, edges[1:], strict=False):
            found, done = found_in(hit, Entry), spans.without([(start, end)], unsettled)
            stamp = Stamp(
                found, done if by_arrival or sweep else [], sweep.below if sweep else None
            )
            place = hit["_index"].removeprefix(self._documents.indices.name("")), hit["_id"]
            vectors = found.value.vectors if with_vectors else None
            posts.append(QueuedPost(found.value.post, vectors, place, stamp, found.value.themes))
        return posts

    def finish(self, step: Step, posts: Sequence[QueuedPost], outcomes: Sequence[Outcome]) -> None:
        pairs = zip(posts, outcomes, strict=True)
        if changing := {post.key: (post, new) for post, new in pairs if _changes(step, post, new)}:
            try:
                self._rewrite(step, changing)
            except RetiringError:
                return  # The next `peek` leaves that day out.
        if done := [span for post in posts for span in post.stamp.done]:
            below = posts[0].stamp.sweep_below
            self._documents.change_one(Queues, QUEUES, lambda x: _shortened(x, step, below, done))

    def forget_brand(self, name: str, heir: str) -> None:
        def bequeath(catalogue: Catalogue) -> None:
            key, heirs = name_key(name), catalogue.heirs
            heirs |= {number: name_key(heir) for number in heirs if heirs[number] == key}
            if (number := catalogue.brand_numbers.get(name)) is not None:
                del catalogue.brands[number]
                heirs |= {number: name_key(heir)} if number in catalogue.in_totals else {}

        with self._state.turn():
            self._state.change_catalogue(bequeath)

    def recall_brand(self, name: str) -> None:
        def inherit(catalogue: Catalogue) -> None:
            if name_key(name) in catalogue.heirs.values() and name not in catalogue.brand_numbers:
                catalogue.brands[catalogue.new_brand()] = name

        with self._state.turn():
            self._state.change_catalogue(inherit)

    def note(self, facts: Mapping[str, str], changes_figures: bool = False) -> None:
        def add(head: Head) -> None:
            head.facts |= facts
            head.revision += changes_figures

        self._state.change_head(add)

    def _rewrite(self, step: Step, changing: dict[Place, tuple[QueuedPost, Outcome]]) -> None:
        with self._state.turn() as turn:
            turn.changes_posts = False

            def decide(present: dict[Place, Entry | None]) -> dict[Place, Entry]:
                wanted, drafts = {}, list[Draft]()
                for place, old in present.items():
                    queued, outcome = changing[place]
                    read = queued.stamp.found.value
                    if old and (old.arrived, old.message) == (read.arrived, read.message):
                        new, post = _finished(old, queued.post, step, outcome)
                        wanted[place] = new
                        if (new.message, new.themes) != (old.message, old.themes):
                            new.changed, turn.changes_posts = turn.serial, True
                            turn.changes_labels |= old.has_label
                            drafts.append((new, post, old))
                derive_with(self._state, self._state.read()[1], turn, drafts)
                turn.check()
                return wanted

            as_read = {place: queued.stamp.found for place, (queued, _) in changing.items()}
            with minding_retirement(self._state, Catalogue()):
                self._documents.change(Entry, changing, decide, as_read, refresh=True)


def _has(some: list[Span], number: int) -> bool:
    return any(start <= number < end for start, end in some)


def _unsettled(head: Head) -> list[Span]:
    """The serials of posts that may not be searchable yet."""
    turns = [(turn.start, turn.end) for turn in head.turns.values()]
    return [*turns, (head.next_serial, EVERY_NUMBER[1])]


def _waiting(step: Step, queues: Queues, unsettled: list[Span]) -> Json:
    marked = among("waits", [int(step)])
    if step is Step.ARRIVED:
        arrivals = spans.without(queues.arrivals, unsettled)
        marked = all_of(marked, any_of(*(between("arrived", *span) for span in arrivals)))
    if not (sweep := queues.sweeps.get(step)):
        return marked
    keys = any_of(*(between("key", *span) for span in sweep.keys))
    return any_of(marked, all_of(keys, between("arrived", end=sweep.below)))


def _changes(step: Step, queued: QueuedPost, outcome: Outcome) -> bool:
    """Whether the post's entry must be written."""
    stamp: Stamp = queued.stamp
    is_by_arrival = step is Step.ARRIVED and stamp.sweep_below is None
    return bool(
        (step in stamp.found.value.waits and not is_by_arrival)
        or outcome.post not in (None, queued.post)
        or (outcome.themes is not None and set(outcome.themes) != set(queued.themes))
        or outcome.vectors
        or (outcome.then is not None and outcome.then not in stamp.found.value.waits)
    )


def _finished(old: Entry, post: Scored, step: Step, outcome: Outcome) -> tuple[Entry, Scored]:
    entry = replace(old, vectors=outcome.vectors or old.vectors)
    if outcome.post and outcome.post != post:
        post, entry.message = outcome.post, msgspec.json.encode(outcome.post).decode()
    if outcome.themes is not None:
        entry.themes = tuple(sorted(set(outcome.themes)))
    waits = set(old.waits) - ({step, Step.ENCODE} if outcome.vectors else {step})
    entry.waits = tuple(sorted(waits if outcome.then is None else waits | {outcome.then}))
    return entry, post


def _shortened(queues: Queues | None, step: Step, below: int | None, done: list[Span]) -> Queues:
    queues = queues or Queues()
    if below is None:
        queues.arrivals = spans.without(queues.arrivals, done)
    elif (sweep := queues.sweeps.get(step)) and sweep.below == below:
        sweep.keys = spans.without(sweep.keys, done)
        if not sweep.keys:
            del queues.sweeps[step]
    return queues
