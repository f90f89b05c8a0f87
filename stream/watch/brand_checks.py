"""Checking a brand that was not read from the settings file, and saying where it is wrong."""

import unicodedata
from typing import Any

from pydantic import ValidationError

from ensemble.errors import InputError
from stream.settings.brands import Brand
from stream.watch.brands.query_rules import compile_queries
from stream.watch.brands.rules import brand_rules


def name_key(name: str) -> str:
    """Names with the same key are one brand, since nobody could tell them apart in a list."""
    return unicodedata.normalize("NFC", name).casefold()


def checked_brand(name: str, rule: dict[str, Any]) -> Brand:
    """A brand that compiles, alone or beside any others of different names."""
    try:
        brand = Brand.model_validate(rule | {"name": name})
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"]) from None
    compile_queries([brand])
    brand_rules(0, brand)
    return brand
