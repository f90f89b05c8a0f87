"""The `[log]` table."""

from stream.settings.section import Section


class LogSettings(Section):
    level: str = "info"
