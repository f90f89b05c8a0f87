"""One `[[brands]]` entry."""

from stream.settings.section import Section


class Brand(Section):
    name: str
    match: list[str] = []
    exclude: list[str] = []
