"""The `[alerter]` table."""

from pydantic import Field

from stream.settings.section import ServiceSection


class AlerterSettings(ServiceSection):
    """The alerter reads the store that `[web]` names."""

    usual_metrics_port = 9864

    in_web: bool = Field(
        default=True,
        description="Have `polarity web` run an alerter too. Turn it off if `polarity alerter` "
        "should be the one that sends.",
    )
