"""The `[log]` table."""

from typing import Literal

from pydantic import Field, field_validator

from stream.settings.section import Section


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least severe messages to log."
    )
    format: Literal["text", "json"] = Field(
        default="text", description="Lines of text, or one JSON object a line, on standard error."
    )

    @field_validator("level", "format", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value
