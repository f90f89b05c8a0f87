"""The languages of some posts, and the random labels that each needs before a figure is checked.

The model errs in each language in ways of its own, and a reviewer labels only those they can read.
So a label says nothing of any language but its own.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ensemble.language.codes import ENGLISH
from stream.inputs.languages import scored_language
from stream.store.interface import PostStore
from stream.store.posts import END_OF_TIME, Period, PostQuery

FEWEST_RANDOM_LABELS, FEWEST_IN_A_LANGUAGE = 30, 10

MOSTLY = 0.8
"""A figure is checked once the languages, and the brands, that have this share of its posts are."""


def in_language(query: PostQuery, code: str) -> PostQuery:
    """The query's posts whose `scored_language` is this."""
    return replace(query, lang=code, or_no_lang=code == ENGLISH)


def mix_of(store: PostStore, span: Period, query: PostQuery, stored: int | None) -> dict[str, int]:
    """The stored posts of each language that any brand has in a period of one step, most first.

    The counts are of the query's brand, plus one so that none is zero. Where no post is stored, as
    when all have expired, the mix is that of the whole store. `stored` is how many posts of any
    brand there are, if that is known.
    """
    if query.lang:
        return {scored_language(query.lang): 1}
    everyone = replace(query, brand=None)
    mix = _counted(store, span, everyone, stored)
    if len(mix) > 1 and query.brand:
        own = _counted(store, span, query)
        mix = {code: own.get(code, 0) + 1 for code in mix}
    mix = mix or _counted(store, Period(0, END_OF_TIME, END_OF_TIME), PostQuery()) or {ENGLISH: 1}
    return dict(sorted(mix.items(), key=lambda each: -each[1]))


def _counted(
    store: PostStore, span: Period, query: PostQuery, stored: int | None = None
) -> dict[str, int]:
    mix = {code: one.posts for code, (one,) in store.breakdown(span, query, "lang").items()}
    if stored is None:
        stored = store.tallies(span, replace(query, stored_only=True))[0].posts
    if (without := stored - sum(mix.values())) > 0:
        mix[ENGLISH] = mix.get(ENGLISH, 0) + without
    return mix


class Needs(NamedTuple):
    """The arrays are (languages, rows).

    Attributes:
        labels: the fewest more that would check each row.
        backed: whether the language has all that it needs.
    """

    languages: list[str]
    labels: np.ndarray
    backed: np.ndarray

    def corrects(self, code: str) -> np.ndarray:
        """Whether a language is corrected in each row. None is in a row that is unchecked."""
        return self.backed[self.languages.index(code)] & ~self.labels.any(axis=0)

    def of_row(self, row: int) -> dict[str, int]:
        lacking = zip(self.languages, self.labels[:, row].tolist(), strict=True)
        return {code: labels for code, labels in lacking if labels}


def labels_needed(
    known: Mapping[str, np.ndarray],
    rest: np.ndarray,
    mix: Mapping[str, int],
    backing: Mapping[str, np.ndarray],
) -> Needs:
    """What each row lacks, given its random labels in each language.

    Args:
        known: the posts of some languages: (rows, 2), in this period and the one before.
        rest: the same for the others together, which are taken to share them as in `mix`.
    """
    usual = np.array([*mix.values()])[:, None] / sum(mix.values())
    others = usual[:, 0] * [code not in known for code in mix]
    spans = np.array([known.get(code, 0 * rest) for code in mix])
    spans += np.maximum(rest, 0) * (others / (others.sum() or 1))[:, None, None]
    volumes = np.where(spans[..., 0].any(axis=0), spans[..., 0], spans[..., 1])
    volumes = np.where(volumes.any(axis=0), volumes, usual)
    shares = volumes / volumes.sum(axis=0)

    # Languages that check a row together have as many labels as one would need alone.
    quotas = np.ceil((FEWEST_RANDOM_LABELS * shares / MOSTLY).round(6))
    quotas = quotas.clip(FEWEST_IN_A_LANGUAGE, FEWEST_RANDOM_LABELS).astype(int)
    has = np.array([backing.get(code, np.zeros(len(rest), int)) for code in mix])
    lacking = np.maximum(quotas - has, 0)

    order = np.argsort(lacking / np.maximum(shares, 1e-9), axis=0, kind="stable")
    ordered = np.take_along_axis(shares, order, axis=0)
    is_wanted = np.empty(shares.shape, bool)
    np.put_along_axis(is_wanted, order, (ordered.cumsum(0) - ordered).round(6) < MOSTLY, axis=0)
    return Needs(list(mix), lacking * is_wanted, lacking == 0)
