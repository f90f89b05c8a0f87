"""The checks of a store on OpenSearch. Importing this needs the extra."""

from collections.abc import Iterator
from contextlib import closing

from stream.settings import Settings
from stream.store import store_address
from stream.store.opensearch.connection import Connection, RefusedError
from stream.tools.doctor.opensearch import cluster, indices
from stream.tools.doctor.opensearch.view import ClusterView
from stream.tools.doctor.survey import Finding, failure_of, warning

_CHECKS = (
    ("store", cluster.check_version),
    ("store", cluster.check_health),
    ("store", cluster.check_disks),
    ("store", cluster.check_switches),
    ("store", cluster.check_shard_limit),
    ("store", cluster.check_open_indices),
    ("indices", indices.check_indices),
)


def check_opensearch(settings: Settings) -> Iterator[tuple[str, Finding]]:
    """Raises `InputError` or `ServiceError` if it cannot be reached, or refuses the login."""
    with closing(Connection(store_address(settings), settings.web, "read")) as connection:
        connection.greet()
        view, told = ClusterView(connection, settings.web), set()
        for name, check in _CHECKS:
            try:
                for finding in check(view):
                    yield name, finding
            except RefusedError as error:
                if error.status != 403 or name != "store":
                    raise
                # The store works without the right to monitor the cluster.
                lack = failure_of(error)
                if lack not in told:
                    told.add(lack)
                    yield name, warning(f"Not checked. {lack.message}", lack.remedy or "")
