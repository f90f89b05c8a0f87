"""Labels from the page, written to `labeled`."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Literal, NamedTuple

import msgspec
from aiohttp import web
from prometheus_client import CollectorRegistry, Counter

from stream.errors import ServiceError
from stream.insight.labellers import BY_A_MODEL
from stream.kafka.clients import ImpatientWriter, in_turn
from stream.kafka.topics import Topics
from stream.messages import BrandLabel, Draw, Labeled, Scored
from stream.services.web.noticeboard import Noticeboard
from stream.services.web.unstored import Records, Unstored
from stream.settings.kafka import KafkaSettings
from stream.store.interface import PostStore
from stream.store.posts import Correction, PostQuery, StoredPost, text_digest

_UNDOABLE_CHANGES, _UNDOABLE_SECONDS = 10_000, 86_400

ChangeName = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]


class _Change(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    replaces: Correction | msgspec.UnsetType | None = msgspec.UNSET
    """The labels that the person saw. If the post has others by now, nothing is written."""
    change: ChangeName | None = None
    """The caller's own name for this change, by which it can be sent again or undone."""


class Withdrawal(_Change):
    """Takes back all of a post's labels."""


class LabelChange(_Change):
    """A label for a post, or for one brand in it. Only a random pick is a `sample`."""

    id: str
    label: str
    brand: str | None = None
    origin: Literal["sample", "targeted"] = "targeted"
    text_digest: str | None = None
    """That of the text which the person read."""
    draw: Draw | None = None


def merged(post: Scored, earlier: Correction | None, change: LabelChange, by: str) -> Correction:
    """All of the post's labels after one change: only its latest record counts."""
    if earlier and earlier.by == BY_A_MODEL:
        earlier = None  # A person's choice of post is no fair draw, nor are the others theirs.
    brands = {brand.name: brand.label for brand in earlier.brands} if earlier else {}
    label = earlier.label if earlier and not earlier.guessed else None
    only_brand = post.brands[0].name if len(post.brands) == 1 else None
    if change.brand is None:
        if only_brand in brands and brands[only_brand] == label:
            brands[only_brand] = change.label  # Its old label would overrule the new one.
        label = change.label
    else:
        brands[change.brand] = change.label
        if only_brand and label is None:
            label = change.label
    given = [BrandLabel(*pair) for pair in brands.items()]
    if label is None:
        # Readers of the topic need a label for the whole post.
        return Correction(post.label, "targeted", given, by, guessed=True)
    if earlier and earlier.origin == "sample":
        # A post that was drawn at random stays a fair draw, whoever amends its label later.
        return Correction(label, "sample", given, by, draw=earlier.draw)
    if change.origin == "sample":
        return Correction(label, "sample", given, by, draw=change.draw)
    return Correction(label, "targeted", given, by)


class _Step(NamedTuple):
    """What one change did to the labels of one text."""

    post_id: str
    digest: str
    before: Correction | None
    after: Correction | None


class _Given(NamedTuple):
    """The labels of one text."""

    digest: str
    correction: Correction | None


class CorrectionWriter:
    """Writes labels, and remembers each until the indexer has brought it back to the store."""

    def __init__(
        self,
        settings: KafkaSettings,
        board: Noticeboard,
        read_through: Callable[[], float | None],
        registry: CollectorRegistry,
    ) -> None:
        self._saved = Counter(
            "polarity_web_labels",
            "Labels from the page that Kafka confirmed.",
            ["origin"],
            registry=registry,
        )
        for origin in ("sample", "targeted"):
            self._saved.labels(origin)
        self._settings, self._board = settings, board
        self._read_through = read_through
        self._unstored = Unstored(board, "labeled", lambda: read_through() or 0, 2, _given)
        self._writer = ImpatientWriter(settings)
        self._one_at_a_time = threading.Lock()

    def latest(self, stored: StoredPost) -> Correction | None:
        """The post's label, counting what Kafka has confirmed and the store may lack."""
        if given := self._unstored.pending().get(stored.post.id):
            return given.correction if given.digest == text_digest(stored.post.text) else None
        return stored.correction

    def save(
        self, find: Callable[[], StoredPost], change: LabelChange | Withdrawal, by: str
    ) -> Correction | None:
        """Apply a change, and return the post's labels once Kafka has them."""
        with self._turn():
            stored = find()
            post, present = stored.post, self.latest(stored)
            step = self._step(post, by, change.change)
            if not (step and present in (step.before, step.after)):
                after = (
                    merged(post, present, change, by) if isinstance(change, LabelChange) else None
                )
                if change.replaces not in (msgspec.UNSET, present) and after != present:
                    raise _overtaken(present, "Choose again if yours should replace it.")
                step = _Step(post.id, text_digest(post.text), present, after)
            if change.change:
                # Before the write, which may arrive even though it is never confirmed.
                oldest = list(self._board.notes("change"))[: 1 - _UNDOABLE_CHANGES]
                steps = {**dict.fromkeys(oldest), f"{by}\n{change.change}": step}
                self._board.pin("change", steps, _UNDOABLE_SECONDS)
            self._write([(post, step.after)])
            if step.after:
                self._saved.labels(step.after.origin).inc()
            return step.after

    def undo(self, find: Callable[[], StoredPost], change: str, by: str) -> Correction | None:
        """Put back the labels that a change replaced, in the name of whoever gave them."""
        with self._turn():
            stored = find()
            step, present = self._step(stored.post, by, change), self.latest(stored)
            if not step:
                raise web.HTTPConflict(
                    text="It is too late to undo that. Open the post to change its label."
                )
            if present not in (step.before, step.after):
                raise _overtaken(present, "It stays as it is now.")
            self._write([(stored.post, step.before)])
            return step.before

    def rename_brand(self, store: PostStore, old: str, new: str) -> None:
        """Save again, under the new name, the stored posts' labels that have the old one."""
        with self._turn():
            unstored = store.get_many(list(self._unstored.pending()))
            labelled = [*store.labelled(PostQuery(status="any")), *unstored.values()]
            if changes := [
                (stored.post, after)
                for stored in labelled
                if (before := self.latest(stored))
                and (after := _renamed(before, old, new)) != before
            ]:
                self._write(changes)

    def close(self) -> None:
        self._writer.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with in_turn(self._one_at_a_time):
            if self._read_through() is None:
                raise ServiceError("The earlier labels are still loading. Try again in a moment.")
            yield

    def _step(self, post: Scored, by: str, change: str | None) -> _Step | None:
        step = self._board.read("change", f"{by}\n{change or ''}", _Step)
        return step if step and step[:2] == (post.id, text_digest(post.text)) else None

    def _write(self, changes: Sequence[tuple[Scored, Correction | None]]) -> None:
        records = {post.id: _record(post, new) if new else None for post, new in changes}
        self._writer.write(Topics.named_by(self._settings).labeled, records)
        given = {post.id: _Given(text_digest(post.text), new) for post, new in changes}
        self._unstored.remember({key: msgspec.json.encode(each) for key, each in given.items()})


def _given(records: Records) -> dict[str, _Given]:
    return {key: msgspec.json.decode(it, type=_Given) for key, it in records.items() if it}


def _record(post: Scored, correction: Correction) -> bytes:
    labeled = Labeled(**msgspec.structs.asdict(post.bare()), **msgspec.structs.asdict(correction))
    # Spelt out even where it is the default, for readers of the topic.
    return msgspec.json.encode(msgspec.to_builtins(labeled) | {"origin": labeled.origin})


def _renamed(correction: Correction, old: str, new: str) -> Correction:
    labels = {new if each.name == old else each.name: each.label for each in correction.brands}
    draw = correction.draw
    return msgspec.structs.replace(
        correction,
        brands=[BrandLabel(*pair) for pair in labels.items()],
        draw=msgspec.structs.replace(draw, brand=new) if draw and draw.brand == old else draw,
    )


def _overtaken(present: Correction | None, advice: str) -> web.HTTPConflict:
    deed = f"{present.by or 'Somebody'} labelled this post" if present else "Its label was removed"
    return web.HTTPConflict(text=f"{deed} in the meantime. {advice}")
