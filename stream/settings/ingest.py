"""The `[ingest]` table."""

from stream.settings.section import Section


class IngestSettings(Section):
    track: list[str] = []
