"""The `[scorer]` table."""

from stream.settings.section import Section


class ScorerSettings(Section):
    languages: list[str] = ["en"]
    only_brands: bool = False
