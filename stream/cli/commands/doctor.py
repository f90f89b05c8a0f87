"""`polarity doctor`."""

import json
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from ensemble.errors import InputError
from stream.cli import options


def command(
    commands: Annotated[
        list[str] | None,
        typer.Option(
            "--for",
            metavar="COMMAND",
            help="Check only that this command can start, such as scorer. May be repeated.",
        ),
    ] = None,
    max_lag: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a post may wait to be scored.")
    ] = 60,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Show losses from this time.", show_default="a week ago"),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on warnings too.")] = False,
    as_json: options.Json = False,
    store: options.Store = None,
    bootstrap: options.Bootstrap = None,
    prefix: options.Prefix = None,
    config: options.Config = None,
) -> None:
    """Check the settings, broker, topics, rights, model, store, lag and losses, with remedies.

    It creates and changes nothing. It exits 1 if a check fails, and 2 if the settings do not load.
    """
    from stream.tools.doctor import check_up
    from stream.tools.doctor.survey import format_finding

    if not 0 <= max_lag < float("inf"):
        raise InputError("--max-lag must be a number of seconds from 0 up.")
    start = options.moment("--since", since) or datetime.now(UTC) - timedelta(days=7)
    settings = options.settings_from(config, bootstrap, prefix, web={"store": store})
    findings = []
    for check, finding in check_up(settings, config, commands or (), max_lag, start):
        findings.append({"check": check, **asdict(finding)})
        if not as_json:
            print(format_finding(check, finding), flush=True)

    counts = Counter(finding["status"] for finding in findings)
    if as_json:
        status = next((status for status in ("failure", "warning") if counts[status]), "ok")
        print(json.dumps({"status": status, "findings": findings}, indent=2))
    else:
        print(f"\n{counts['failure']} failure(s), {counts['warning']} warning(s).")
    if counts["failure"] or (strict and counts["warning"]):
        raise typer.Exit(1)
