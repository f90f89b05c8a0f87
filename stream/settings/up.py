"""The `[up]` table."""

from typing import ClassVar

from pydantic import Field

from stream.settings.section import Section


class UpSettings(Section):
    """`polarity up` itself, which reports on its parts."""

    usual_metrics_port: ClassVar[int] = 9364

    metrics_port: int | None = Field(
        default=None,
        ge=0,
        le=65535,
        description="Port of `polarity up`'s own /metrics, on scorer.metrics_host. Left out: the "
        "first free one from {usual_metrics_port}.",
    )
