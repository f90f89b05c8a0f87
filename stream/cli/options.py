"""The options that many commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", envvar="POLARITY_CONFIG", help="TOML settings file."),
]
Bootstrap = Annotated[
    str | None,
    typer.Option(
        "--bootstrap", metavar="HOST:PORT", help="Kafka brokers.", show_default="127.0.0.1:9092"
    ),
]
Prefix = Annotated[
    str | None,
    typer.Option("--prefix", metavar="NAME", help="Start of topic names.", show_default="polarity"),
]
ModelFile = Annotated[
    Path | None,
    typer.Option("--model", metavar="FILE", help="Model file.", show_default="the starter"),
]
MetricsPort = Annotated[
    int | None,
    typer.Option("--metrics-port", metavar="N", help="Port of /metrics, /healthz and /readyz."),
]
