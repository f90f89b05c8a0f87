import os
from contextlib import ExitStack, closing

import pytest

from tests.support import needs

_ACCOUNTS = pytest.StashKey[list]()
_SEED = int(os.environ.get("FAULTS_SEED") or 0)


@pytest.fixture
def new_rig(request, tmp_path, small_models, caplog):
    """Make a rig on brokers of its own. `rate` is in records a second."""
    from tests.faults.cluster import Cluster
    from tests.faults.rig import Rig

    # The harness's own clients log every failed reconnection.
    caplog.set_level("CRITICAL", "kafka")
    with ExitStack() as stack:

        def make(*, rate, brokers=1, env=None, **properties):
            # Recovery is timed by a scorer that keeps up, which an encoder at these rates may not.
            env = {"POLARITY_SCORER__EFFORT": "fast"} | (env or {})
            cluster = stack.enter_context(closing(Cluster(tmp_path, brokers, **properties)))
            rig = Rig(tmp_path, cluster, small_models, seed=_SEED, rate=rate, env=env)
            stack.callback(_report, request.config, rig)
            return stack.enter_context(closing(rig))

        yield make


@pytest.fixture(scope="module")
def store_rig(request, tmp_path_factory, broker):
    """The faults of the store share its two nodes, since those are slow to start."""
    from tests.faults.store_rig import StoreRig
    from tests.support.opensearch_cluster import LocalCluster

    needs.library("opensearchpy")
    needs.program("opensearch")
    # Disks are looked at every 30 seconds otherwise.
    with LocalCluster(nodes=2, settings={"cluster.info.update.interval": "10s"}) as nodes:
        rig = StoreRig(tmp_path_factory.mktemp("store"), broker, nodes, seed=_SEED, rate=10)
        with closing(rig):
            yield rig
        _report(request.config, rig)


def _report(config, rig):
    audited = [account for account in rig.ledger.accounts if account.records and account.seconds]
    config.stash.setdefault(_ACCOUNTS, []).extend(audited)
    # pytest shows this only when the test fails.
    for part in rig.started:
        print(f"--- {part.log_file}\n{part.log[-3000:]}")


def pytest_terminal_summary(terminalreporter, config):
    if accounts := config.stash.get(_ACCOUNTS, None):
        write = terminalreporter.write_line
        terminalreporter.section(f"faults, with seed {_SEED} and load {os.getloadavg()[2]:.1f}")
        write("| fault | records | lost | duplicates | seconds to recover |")
        write("|---|--:|--:|--:|--:|")
        for each in accounts:
            name = f"{each.fault} ({each.note})" if each.note else each.fault
            counts = f"{each.records:,} | {len(each.lost):,} | {each.duplicates:,}"
            write(f"| {name} | {counts} | {each.seconds:.1f} |")
