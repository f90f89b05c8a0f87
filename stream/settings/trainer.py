"""The `[trainer]` table."""

from stream.settings.section import Section


class TrainerSettings(Section):
    every: float = 300
    min_labels: int = 200
