"""What a scorer makes of the brands in force."""

import logging

from ensemble.errors import InputError
from stream.pipeline import Pipeline
from stream.settings.scorer import ScorerSettings
from stream.watch.brands import Brands

log = logging.getLogger(__name__)

NO_BRANDS = (
    "scorer.only_brands would skip every post, because no brands are set. "
    "Add a brand on the page or as [[brands]] in the settings file, or turn it off."
)


def scorer_pipeline(settings: ScorerSettings, brands: Brands) -> Pipeline:
    """`only_brands` waits for a first brand: a post that is skipped cannot be matched later."""
    if settings.only_brands and not brands.names:
        log.warning("There is no brand yet, so scorer.only_brands skips no post until there is.")
    return Pipeline(brands, settings.languages, settings.only_brands and bool(brands.names))


def require_brands(settings: ScorerSettings, brands: Brands) -> None:
    """For where no brand can be added later, so that `only_brands` would never take effect."""
    if settings.only_brands and not brands.names:
        raise InputError(NO_BRANDS)
