"""The files that Grafana is provisioned with."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.brands import brands
from deploy.grafana.operations import operations

_FOLDER = Path(__file__).with_name("dashboards")


def rendered() -> dict[Path, str]:
    """What each file should hold."""
    encoder = JSONEncoder(sort_keys=True, indent=1)
    return {
        _FOLDER / f"{make.__name__}.json": encoder.encode(make().build()) + "\n"
        for make in (brands, operations)
    }
