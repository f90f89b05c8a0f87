"""`polarity alerter`."""

from stream.cli import options
from stream.cli.commands.indexer import StoreAddress
from stream.stopping import until_stopped


def command(
    store: StoreAddress = None,
    metrics_port: options.MetricsPort = None,
    bootstrap: options.Bootstrap = None,
    prefix: options.Prefix = None,
    config: options.Config = None,
) -> None:
    """Send the alerts and reports that are set up on the page, until Ctrl-C.

    `polarity web` does this too, unless alerter.in_web is off. However many run, one is active.
    """
    with until_stopped():
        from stream.services.alerter.service import run_alerter

        settings = options.settings_from(
            config, bootstrap, prefix, web={"store": store}, alerter={"metrics_port": metrics_port}
        )
        run_alerter(settings)
