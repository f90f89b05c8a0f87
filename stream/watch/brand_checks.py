"""Checking a brand that was not read from the settings file, and saying where it is wrong."""

import unicodedata
from functools import lru_cache
from typing import Any

import msgspec
from pydantic import ValidationError

from ensemble.errors import InputError
from stream.settings.brands import Brand
from stream.watch.brands.query_rules import compile_queries
from stream.watch.brands.rules import TermError, brand_rules
from stream.watch.query import QueryError

LONGEST_NAME = 100
MOST_TERMS = 200
"""In `match`, and again in `exclude`."""


class BrandRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A brand without its name, as the API takes it and `watch` holds it."""

    match: tuple[str, ...] = ()
    query: str | None = None
    exclude: tuple[str, ...] = ()


class RuleError(InputError):
    """What is wrong with one field of a brand: `name`, `match` or `exclude`."""

    def __init__(self, problem: str, field: str, term: str | None = None) -> None:
        super().__init__(f"In `{field}`: {problem}")
        self.problem, self.field, self.term = problem, field, term


def plain_name(name: str) -> str:
    """Without spare blanks, and with each accent in the one form that keyboards type."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def name_key(name: str) -> str:
    """Names with the same key are one brand, since nobody could tell them apart in a list."""
    return plain_name(name).casefold()


def name_problem(name: str, kind: str, longest: int = LONGEST_NAME) -> str | None:
    """Why a plain name will not do for a brand, a theme, an alert or a report."""
    if not 0 < len(name) <= longest:
        return f"Give the {kind} a name of up to {longest} characters."
    if any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        return "The name has a control character. Type it again."
    return None


def stored_brand(name: str, rule: dict[str, Any]) -> Brand:
    """From an entry of `watch`. Raises InputError."""
    try:
        return checked_brand(name, msgspec.convert(rule, BrandRule))
    except msgspec.ValidationError as error:
        raise InputError(f"This is not the rule of a brand: {error}.") from None


@lru_cache(maxsize=1024)  # Every brand is checked again whenever one changes.
def checked_brand(name: str, rule: BrandRule) -> Brand:
    """One that compiles, alone or with any of other names. Raises RuleError or QueryError."""
    name = plain_name(name)
    _check_shape(name, rule)
    try:
        brand = Brand.model_validate({"name": name, **msgspec.structs.asdict(rule)})
        compile_queries([brand])
        brand_rules(0, brand)
    except ValidationError as error:
        first = error.errors()[0]
        field, problem = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_too_long":
            problem = f"A term may have {LONGEST_NAME} characters. Shorten it"
        raise RuleError(f"{problem}.", field, first["input"]) from None
    except TermError as error:
        raise RuleError(str(error), error.field, error.term) from None
    except QueryError as error:
        problem = error.problem.removeprefix(f"The query of brand {name!r}: ")
        raise QueryError(problem, error.query, error.position) from None
    return brand


def _check_shape(name: str, rule: BrandRule) -> None:
    if problem := name_problem(name, "brand"):
        raise RuleError(problem, "name")
    if not rule.match and rule.query is None:
        raise RuleError("Give a word that posts use for the brand, or a query.", "match")
    for field, terms in (("match", rule.match), ("exclude", rule.exclude)):
        if len(terms) > MOST_TERMS:
            problem = f"A list may have {MOST_TERMS} terms. Shorten it, or use a query with *."
            raise RuleError(problem, field, terms[MOST_TERMS])
