"""A post store in plain Python, with rules of its own, and random events for it and a real one."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec

from stream.messages import BrandLabel, Scored
from stream.store.backlog import Outcome, Step
from stream.store.handling import Assignment, Mark, Mute, Note
from stream.store.interface import StoreUpdate
from stream.store.posts import Correction, LabelRecord, PostQuery, text_digest
from tests.support.queries import random_post, random_query
from tests.support.web import iso, scored

DAY = 86400
SIDES = ["negative", "neutral", "positive"]
BRANDS, THEMES, PEOPLE = ["Acme", "Rival", "Third"], ["bags", "delays"], ["kim", "lee"]
AUTHORS, SOURCES, LANGS = ["ann", "bob", "cy"], ["x", "survey"], ["en", "de"]
GROUPS = {"brand": BRANDS, "theme": THEMES, "source": SOURCES, "lang": LANGS, "assignee": PEOPLE}
RETENTION_DAYS = 4
AT = datetime(2030, 1, 1, tzinfo=UTC)


@dataclass
class Held:
    post: Scored
    received: int
    time: int
    original: str
    themes: tuple = ()

    @property
    def reach(self):
        return (self.post.followers or 0) + 50 * (self.post.reposts or 0)


class Oracle:
    def __init__(self, chance):
        # Rounded, so that a slow start gives the same events.
        self.chance, self.now = chance, int(time.time()) // 1000 * 1000
        self.first = self.now // DAY * DAY - 12 * DAY
        # No two posts share a second, and none is near the end of its retention.
        ages = [*range(0, 3 * DAY, 97), *range(5 * DAY, 8 * DAY, 97)]
        self.seconds = iter(chance.sample([self.now - age for age in ages], len(ages)))
        self.originals = [f"{random_post(chance, 0).text} n{n}" for n in range(12)]
        self.posts, self.labels, self.marks, self.assignees = {}, {}, {}, {}
        self.notes, self.muted, self.deleted = defaultdict(set), set(), set()
        self.totals, self.sent = {}, {}

    def random_update(self):
        """One or two kinds of event, which this store has then taken in too."""
        update = StoreUpdate()
        kinds = [self._post] * 5 + [self._label] * 2 + [self._act] * 3 + [self._theme, self._delete]
        # A store takes an update's posts before its themes, whatever their order here.
        for kind in sorted(self.chance.sample(kinds, 2), key=kinds.index):
            for _ in range(1 if kind == self._delete else 4):
                kind(update, str(self.chance.randrange(70)))
        return update

    def rejudge_some(self, backlog):
        backlog.queue_all(Step.OUTDATED)
        queued = backlog.peek(Step.OUTDATED, 15)
        outcomes = [Outcome(self._rejudge(each.post.id)) for each in queued]
        backlog.finish(Step.OUTDATED, queued, outcomes)

    def _rejudge(self, post_id):
        held = self.posts[post_id]
        lang = self.chance.choice([held.post.lang, *LANGS])
        held.post = msgspec.structs.replace(held.post, lang=lang, **self._verdicts())
        return held.post

    def _verdicts(self):
        pick = self.chance.choice
        brands = self.chance.sample(BRANDS, pick([0, 1, 1, 2]))
        message = scored(0, label=pick(SIDES), brands={name: pick(SIDES) for name in brands})
        post = msgspec.convert(message, Scored)
        return {name: getattr(post, name) for name in ("label", "probabilities", "brands")}

    def expire(self):
        for post_id, held in list(self.posts.items()):
            if held.received < self.now - RETENTION_DAYS * DAY:
                if self._has_status(held, None):
                    both = {whose: self.sides(held, whose) for whose in ("corrected", "model")}
                    self.totals[post_id, held.post.text] = held.time // DAY * DAY + DAY // 2, both
                self._forget(post_id)

    def random_query(self):
        """The query, and the meaning of its search."""
        chance = self.chance
        choices = {
            "brand": BRANDS, "side": SIDES, "source": SOURCES, "author": AUTHORS, "lang": LANGS,
            "theme": THEMES, "mode": ["live", "replay"], "assignee": PEOPLE, "labels": ["model"],
            "status": ["open", "assigned", "handled", "irrelevant", "muted", "any", "any"],
            "originals": [True], "copies_of": [*self.posts, "absent"], "or_no_lang": [True],
            "start": [self.now - 6 * DAY], "end": [self.now - DAY],
        }  # fmt: skip
        names = chance.choices(
            [*choices, "brand", "side", "labels", "status"], k=chance.randrange(4)
        )
        search, holds = random_query(chance, 1) if chance.random() < 0.25 else ("", bool)
        names += ["lang"] * ("or_no_lang" in names)
        return PostQuery(search=search, **{n: chance.choice(choices[n]) for n in names}), holds

    def matches(self, query, holds):
        """Oldest first."""
        model = self.posts.get(query.copies_of)
        found = [
            held
            for held in sorted(self.posts.values(), key=lambda held: held.time)
            if query.start <= held.time < query.end
            and (verdict := self.sides(held, query.labels).get(query.brand))
            and query.side in (None, verdict[0])
            and all(
                getattr(query, name) in (None, getattr(held.post, name))
                for name in ("source", "author", "mode")
            )
            and (query.lang in (None, held.post.lang) or (query.or_no_lang and not held.post.lang))
            and query.theme in (None, *held.themes)
            and query.assignee in (None, self.assignees.get(held.post.id))
            and self._has_status(held, query.status)
            and (not query.copies_of or (model and model.original == held.original))
            and holds(held.post)
        ]
        return [copies[0] for copies in by_original(found)] if query.originals else found

    def listing(self, query, holds, order, fold):
        """Each row's id and copies."""
        found = self.matches(query, holds)
        reach = (lambda held: held.reach) if order == "reach" else (lambda held: 0)
        groups = by_original(found) if fold else [[held] for held in found]
        rows = [(max(copies, key=reach), len(copies)) for copies in groups]
        rows.sort(key=lambda row: (reach(row[0]), row[0].time), reverse=True)
        return [(held.post.id, copies) for held, copies in rows]

    def tallies(self, period, query, holds):
        query = replace(query, start=period.start, end=period.end)
        verdicts = [(held.time, self.verdict(held, query)) for held in self.matches(query, holds)]
        plain = PostQuery(period.start, period.end, query.brand, query.side, labels=query.labels)
        if period.step >= DAY and query == plain:
            for noon, both in self.totals.values():
                verdict = both[query.labels].get(query.brand)
                if verdict and query.side in (None, verdict[0]):
                    verdicts.append((noon, verdict))
        return [
            tally(
                [
                    each
                    for at, each in verdicts
                    if start <= at < min(start + period.step, period.end)
                ]
            )
            for start in range(period.start, period.end, period.step)
        ]

    def correction(self, held):
        correction, text = self.labels.get(held.post.id, (None, None))
        return correction if text == held.post.text else None

    def verdict(self, held, query):
        return self.sides(held, query.labels)[query.brand]

    def sides(self, held, whose):
        post = held.post
        said = {None: post.label} | {brand.name: brand.label for brand in post.brands}
        found = {name: (side, 0.7 * (SIDES.index(side) - 1)) for name, side in said.items()}
        if whose == "corrected" and (correction := self.correction(held)):
            given = {brand.name: brand.label for brand in correction.brands}
            for name in found:
                whole = not correction.guessed and (name is None or len(post.brands) == 1)
                if side := given.get(name, whole and correction.label):
                    found[name] = side, SIDES.index(side) - 1
        return found

    def _has_status(self, held, status):
        mark, muted = self.marks.get(held.post.id) or "open", held.post.author in self.muted
        return {
            None: not muted and mark != "irrelevant",
            "open": not muted and mark == "open",
            "assigned": not muted and mark == "open" and self.assignees.get(held.post.id),
            "handled": not muted and mark == "handled",
            "irrelevant": mark == "irrelevant",
            "muted": muted,
            "any": True,
        }[status]

    def _post(self, update, post_id):
        pick = self.chance.choice
        original = pick(self.originals)
        text = pick(["{}", "{}", "RT @someone: {}", "{} https://t.co/1"]).format(original)
        if self.chance.random() < 0.7:
            original, text = self.sent.get(post_id, (original, text))
        self.sent[post_id] = original, text
        received, mode = next(self.seconds), pick(["live", "replay"])
        written = received - 2 * DAY - 1
        fields = {
            "author": pick([*AUTHORS, None]), "source": pick([*SOURCES, None]),
            "lang": pick([*LANGS, None]), "followers": pick([None, 5, 100]),
            "reposts": pick([None, 2]), "mode": mode, "created_at": iso(written),
            "extra": pick([None, {"ticket": 2**70 + received, "tier": {"name": "=gold"}}]),
        }  # fmt: skip
        post = msgspec.convert(scored(post_id, text, at=received, **fields), Scored)
        post = msgspec.structs.replace(post, **self._verdicts())
        if post_id in self.deleted or any(each.id == post_id for each, _ in update.posts):
            update.posts += [(post, received)] * (post_id in self.deleted)
            return
        update.posts.append((post, received))
        held = Held(post, received, written if mode == "replay" else received, original)
        if old := self.posts.get(post_id):
            held = replace(old if old.received > received else held, time=min(old.time, held.time))
            held.themes = old.themes if old.post.text == held.post.text else ()
        self.posts[post_id] = held
        self.totals.pop((post_id, held.post.text), None)

    def _label(self, update, post_id):
        pick = self.chance.choice
        text = self.sent.get(post_id, [pick(self.originals)])[-1]
        brands = [
            BrandLabel(name, pick(SIDES)) for name in self.chance.sample(BRANDS, pick([0, 1]))
        ]
        correction = Correction(pick(SIDES), brands=brands, by="kim", guessed=pick([0, 0, 1]) == 1)
        correction = pick([correction] * 5 + [None])
        update.corrections[post_id] = LabelRecord(correction, self.now, text_digest(text))
        self.labels[post_id] = correction, text

    def _act(self, update, post_id):
        pick, actions = self.chance.choice, update.actions
        kind = pick(["mark", "mark", "assignment", "assignment", "note", "mute"])
        if kind == "mark":
            status = self.marks[post_id] = pick(["open", "handled", "irrelevant", None])
            actions.marks[post_id] = status and Mark(status, "kim", AT)
        elif kind == "assignment":
            person = self.assignees[post_id] = pick([*PEOPLE, None])
            actions.assignments[post_id] = pick(
                [Assignment(person, "kim", AT)] + [None] * (not person)
            )
        elif kind == "note":
            note_id, kept = pick("ab"), pick([True, True, False])
            actions.notes[post_id, note_id] = Note(note_id, "kim", AT, "seen") if kept else None
            (self.notes[post_id].add if kept else self.notes[post_id].discard)(note_id)
        else:
            author, muted = pick(AUTHORS), pick([True, False, False])
            actions.mutes[author] = Mute("kim", AT) if muted else None
            (self.muted.add if muted else self.muted.discard)(author)

    def _theme(self, update, post_id):
        update.themes[post_id] = self.chance.sample(THEMES, self.chance.randrange(3))
        if held := self.posts.get(post_id):
            held.themes = tuple(sorted(update.themes[post_id]))

    def _delete(self, update, post_id):
        # A store never takes in a post that comes with its delete, but this one already has.
        if not any(post.id == post_id for post, _ in update.posts):
            update.deletes[post_id] = self.now
            self.deleted.add(post_id)
            self._forget(post_id)

    def _forget(self, post_id):
        for table in (self.posts, self.marks, self.assignees, self.notes):
            table.pop(post_id, None)


def by_original(posts):
    groups = defaultdict(list)
    for held in posts:
        groups[held.original].append(held)
    return list(groups.values())


def tally(verdicts):
    sides, nets = [side for side, _ in verdicts], [net for _, net in verdicts]
    return (*map(sides.count, SIDES), sum(nets), sum(net**2 for net in nets))
