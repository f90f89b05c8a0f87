"""Surges in a brand's volume, negative share and themes, from the store's counts to an incident."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream.insight.comparable import breaks
from stream.insight.spikes import counts, describing, signals
from stream.insight.spikes.changes import Circumstances, intake_changes, model_switches
from stream.insight.spikes.counts import MINUTE, Frame, sides
from stream.insight.spikes.signals import Bar, Episode, Scanner, Signal
from stream.insight.spikes.usual import Hourly, Usual, usual_by_minute
from stream.insight.spikes.words import rising_words
from stream.settings.brands import Brand
from stream.store.posts import PostQuery
from stream.watch.alerts import AlertKind, AlertRule, Sensitivity
from stream.watch.incidents import Finding, Incident, ThemeCount

SURGE_KINDS: frozenset[AlertKind] = frozenset(["negative", "volume", "theme"])

_MOST_THEME_FINDINGS = 3
_SHARE_OF_A_NEW_THEME = 0.01
_POSTS_TO_QUOTE_A_SHARE = 10
_LATE_SECONDS = 15 * MINUTE


class Part(NamedTuple):
    """Some of a brand's posts."""

    kind: AlertKind
    name: str | None
    bar: Bar
    query: PostQuery


class Surge(NamedTuple):
    """An episode in seconds."""

    start: int
    fired: int
    end: int
    is_over: bool
    findings: list[Finding]
    query: PostQuery
    """The posts of the first finding, by their times on the axis, which a backlog puts later."""
    posts: int
    negative: int


@dataclass
class BrandSurges:
    """One brand in a frame, or all posts. What it reads serves all the rules for the brand."""

    frame: Frame
    brand: str | None
    known: Circumstances
    _backlogs: list[tuple[int, int]] = field(default_factory=list)
    """Minutes whose posts have been moved to when they were written."""
    _punctual: set[tuple[int, int]] = field(default_factory=set)

    def surges(self, rule: AlertRule) -> list[Surge]:
        """Those that reach into the frame, oldest first."""
        if not self._sides[self._query].any():
            return []
        while True:
            found = list(signals.episodes(self._signals(rule.on, rule.sensitivity)))
            found = [each for each in found if self.frame.time_of(each.end) > self.frame.start]
            if not sum(self._retime(each.start, each.end) for each in found):
                return [self._surge(each) for each in found]

    def is_learning(self, rule: AlertRule) -> bool:
        """Whether the rule could not fire at the frame's end, for want of comparable history."""
        if not self.frame.desk_by_hour.any():
            return True
        kinds = SURGE_KINDS.intersection(rule.on)
        usuals = (self._usual if kind == "volume" else self._usual_verdicts for kind in kinds)
        return any(np.isnan(usual.rate[-1]) for usual in usuals)

    def incident(self, surge: Surge, rule: str, fired: int) -> Incident:
        return Incident(
            id="",
            rule=rule,
            brand=self.brand,
            start=surge.start,
            fired=fired,
            end=surge.end if surge.is_over else None,
            findings=surge.findings,
            filter=describing.page_filter(surge.query),
            posts=surge.posts,
            negative=surge.negative,
            is_late=fired - surge.fired > _LATE_SECONDS,
        )

    def described(self, surge: Surge, rule: str, fired: int, brands: Sequence[Brand]) -> Incident:
        """With its themes and typical posts, which take a moment to find."""
        # An alerter that has nothing to tell does without the word vectors.
        from stream.insight.themes.emerging import main_subjects
        from stream.insight.themes.typical import typical_posts

        incident, store = self.incident(surge, rule, fired), self.frame.store
        query = self.frame.firing(surge.query)
        subjects = main_subjects(store, brands, query, describing.THEMES_KEPT)
        typical = typical_posts(store, brands, query, describing.POSTS_KEPT)
        incident.themes = [ThemeCount(each.name, each.posts) for each in subjects]
        incident.post_ids = [each.post.id for each in typical]
        return incident

    @property
    def _query(self) -> PostQuery:
        return PostQuery(brand=self.brand)

    @cached_property
    def _sides(self) -> dict[PostQuery, np.ndarray]:
        """By minute, for the brand and then each theme that has been read."""
        return {self._query: self.frame.by_minute(self._query)}

    @cached_property
    def _hourly(self) -> Hourly:
        by_hour = self.frame.by_hour(self._query)
        return Hourly(self.frame.desk_by_hour, by_hour.sum(axis=0), by_hour[:1])

    @cached_property
    def _changes(self) -> list[int]:
        return intake_changes(self.frame, self.brand, self._hourly.whole, self.known)

    @cached_property
    def _restarts(self) -> dict[str, list[int]]:
        found = [each for each in breaks(self.frame.facts) if each.brand in (None, self.brand)]
        return {
            reason: [self.frame.hour_of(each.time) for each in found if each.reason == reason]
            for reason in ("rule", "model")
        }

    @cached_property
    def _usual(self) -> Usual:
        return self._fit(self._hourly, self._restarts["rule"])

    @cached_property
    def _usual_verdicts(self) -> Usual:
        """The same, as far back as the model is the same."""
        if models := [*self._restarts["model"], *self.frame.once(model_switches)]:
            return self._fit(self._hourly, [*self._restarts["rule"], *models])
        return self._usual

    @cached_property
    def _themes(self) -> tuple[list[Part], Usual] | None:
        """The themes and new words that have enough posts to fire, and their usual shares."""
        frame, query, store = self.frame, self._query, self.frame.store
        parts, by_hour = [], []
        if not self.known.themes_unsettled:
            hours = store.breakdown(frame.hours, replace(query, originals=True), "theme")
            minutes = store.breakdown(frame.minutes, frame.firing(query), "theme") if hours else {}
            for name in sorted(minutes.keys() & hours.keys()):
                parts.append(Part("theme", name, signals.THEME, replace(query, theme=name)))
                self._sides[parts[-1].query] = sides(minutes[name])
                by_hour.append(sides(hours[name]).sum(axis=0))
        words = [*self.known.words.get(self.brand, []), *rising_words(frame, query)]
        for word in dict.fromkeys(words):
            parts.append(Part("theme", word, signals.NEW_WORD, replace(query, search=word)))
            self._sides[parts[-1].query] = frame.by_minute(parts[-1].query)
            by_hour.append(frame.by_hour(parts[-1].query).sum(axis=0))
        if not parts:
            return None
        for part in parts:
            for backlog in self._backlogs:
                self._move(part.query, *backlog)
        hourly = self._hourly._replace(parts=np.array(by_hour))
        return parts, self._fit(hourly, self._restarts["rule"])

    def _fit(self, hourly: Hourly, restarts: list[int]) -> Usual:
        first = self.frame.hour_of(self.frame.minutes.start)
        usual = usual_by_minute(hourly, first, restarts, self._changes)
        return Usual(*(each[..., : self._sides[self._query].shape[1]] for each in usual))

    def _signals(self, kinds: Collection[AlertKind], sensitivity: Sensitivity) -> list[Signal]:
        by_side = self._sides[self._query]
        whole, found = by_side.sum(axis=0), []
        if "negative" in kinds:
            scanner, bar = Scanner(whole, self._usual_verdicts), signals.NEGATIVE.at(sensitivity)
            found.append(scanner.part("negative", None, by_side[0], 0, bar))
        if "volume" in kinds:
            found.append(Scanner(whole, self._usual).volume(signals.VOLUME.at(sensitivity)))
        if "theme" in kinds and self._themes:
            parts, usual = self._themes
            scanner = Scanner(whole, usual)
            for row, (kind, name, bar, query) in enumerate(parts):
                posts = self._sides[query].sum(axis=0)
                found.append(scanner.part(kind, name, posts, row, bar.at(sensitivity)))
        return found

    def _retime(self, first: int, end: int) -> bool:
        """Move any backlog in these minutes to its true time. Returns whether there was one."""
        fresh = np.zeros(self._sides[self._query].shape[1] + 2, int)
        fresh[1 + first : 1 + end] = 1
        for done_first, done_end in (*self._backlogs, *self._punctual):
            fresh[1 + done_first : 1 + done_end] = 0
        before = len(self._backlogs)
        for span in np.flatnonzero(np.diff(fresh)).reshape(-1, 2).tolist():
            if not counts.has_backlog(self.frame, self._query, *span):
                self._punctual.add((span[0], span[1]))
                continue
            self._backlogs.append((span[0], span[1]))
            for query in self._sides:
                self._move(query, *span)
        return len(self._backlogs) > before

    def _move(self, query: PostQuery, first: int, end: int) -> None:
        self._sides[query] += counts.retimed(self.frame, query, first, end)

    def _surge(self, episode: Episode) -> Surge:
        first, end = episode.start, episode.end
        start, last = self.frame.time_of(first), self.frame.time_of(end)
        # Posts that were written in the episode may have come with the next backlog.
        came = next((until for _, until in sorted(self._backlogs) if until > first), end)
        themes = [each for each in episode.signals if each.kind == "theme"]
        themes.sort(key=lambda each: -each.excess[first:end].sum())
        chosen = [each for each in episode.signals if each.kind != "theme"]
        chosen += themes[:_MOST_THEME_FINDINGS]
        by_side = self._sides[self._query][:, first:end]
        query = replace(self._query, side="negative" if chosen[0].kind == "negative" else None)
        if chosen[0].kind == "theme" and self._themes:
            query = next(each.query for each in self._themes[0] if each.name == chosen[0].theme)
        return Surge(
            start,
            self.frame.time_of(episode.fired + 1),
            last,
            episode.is_over,
            [self._finding(each, *each.span) for each in chosen],
            replace(query, start=start, end=self.frame.time_of(max(end, came))),
            round(by_side.sum()),
            round(by_side[0].sum()),
        )

    def _finding(self, signal: Signal, first: int, end: int) -> Finding:
        posts, whole = signal.counts[first:end].sum(), self._sides[self._query][:, first:end].sum()
        share = float(signal.share[first:end].mean())
        observed, usual = round(posts), np.nansum(self._usual.rate[first:end]) * share
        is_known = True
        if signal.kind == "negative":
            observed, usual = round(posts / max(whole, 1), 3), share
            # With next to no earlier posts, the share is the prior's half, which nobody has seen.
            earlier = self._hourly.whole[: self.frame.hour_of(self.frame.time_of(first))]
            is_known = earlier.sum() >= _POSTS_TO_QUOTE_A_SHARE
        return Finding(
            kind=signal.kind,
            start=self.frame.time_of(first),
            end=self.frame.time_of(end),
            observed=float(observed),
            usual=round(float(usual), 3) if is_known else None,
            posts=round(posts),
            theme=signal.theme,
            is_new=signal.kind == "theme" and share < _SHARE_OF_A_NEW_THEME,
            is_word=any(query.search == signal.theme for query in self._sides),
        )
