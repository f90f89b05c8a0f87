"""What posts say once the brands' names are taken out, so that no theme is really a brand."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from ensemble.errors import InputError
from ensemble.meaning.vectors import meanings
from stream.inputs.query_fields import fields_of
from stream.messages import Scored
from stream.settings.brands import Brand
from stream.watch.brand_checks import BrandRule, checked_brand, name_key
from stream.watch.brands import Brands

_CHARACTERS_READ = 1500


def without_brands(rules: Sequence[Brand], posts: Sequence[Scored]) -> list[str]:
    """The start of each text, masked. A post's brand that has no rule is looked for by name."""
    ruled = {name_key(rule.name) for rule in rules}
    names = {brand.name for post in posts for brand in post.brands}
    unruled = {name for name in names if name_key(name) not in ruled}
    texts = [post.text[:_CHARACTERS_READ] for post in posts]
    apart = [any(each.name in unruled for each in post.brands) for post in posts] if unruled else []
    masked = list(_ruled(rules).find(texts, map(fields_of, posts)).masked())
    if rows := np.flatnonzero(apart).tolist():
        by_name = _compiled((), frozenset(unruled)).find([masked[row] for row in rows])
        for row, text in zip(rows, by_name.masked(), strict=True):
            masked[row] = text
    return masked


def meanings_of(rules: Sequence[Brand], posts: Sequence[Scored]) -> np.ndarray:
    """(posts, dimensions)."""
    return meanings(without_brands(rules, posts))


def described(rules: Sequence[Brand], description: str) -> np.ndarray:
    """(1, dimensions). "Acme's lost bags" means lost bags, since no post has the name."""
    return meanings(list(_ruled(rules).find([description]).masked()))


def _ruled(rules: Sequence[Brand]) -> Brands:
    return _compiled(tuple(rule.model_dump_json() for rule in rules), frozenset())


@lru_cache(maxsize=16)
def _compiled(rules: tuple[str, ...], names: frozenset[str]) -> Brands:
    brands = {name_key(each.name): each for each in map(Brand.model_validate_json, rules)}
    for name in sorted(names):
        with suppress(InputError):  # Another writer's name for a brand may be no valid term.
            brands.setdefault(name_key(name), checked_brand(name, BrandRule(match=(name,))))
    return Brands(list(brands.values()), warn=False)
