"""Real OpenSearch nodes on loopback, for the tests, the fault run and the benchmarks.

They come from conda-forge's package, whose `opensearch` must be on PATH.
"""

import json
import os
import pwd
import shutil
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

from stream.children import LoggedChild
from stream.kafka.local.broker import HOST, free_port

_START_SECONDS = 240
_MODULES = ("analysis-common", "lang-painless", "mapper-extras", "reindex", "transport-netty4")

# What OpenSearch's start script passes. It is not used, because it starts four more JVMs.
_JVM_OPTIONS = (
    "-Xss1m",
    "-XX:-UsePerfData",
    "-XX:+UseCompactObjectHeaders",
    "-Dio.netty.noUnsafe=true",
    "-Dio.netty.noKeySetOptimization=true",
    "-Dio.netty.recycler.maxCapacityPerThread=0",
    "-Dio.netty.allocator.numDirectArenas=0",
    "-Djava.locale.providers=SPI,CLDR",
    "-Djna.nosys=true",
    "-Dlog4j.shutdownHookEnabled=false",
    "-Dlog4j2.disable.jmx=true",
    "-Dopensearch.bundled_jdk=true",
    "-Dopensearch.distribution.type=tar",
    "-Dorg.apache.lucene.store.MMapDirectory.sharedArenaMaxPermits=1",
)
_AS_SHIPPED = (
    "-XX:+UseG1GC",
    "-XX:G1ReservePercent=25",
    "-XX:InitiatingHeapOccupancyPercent=30",
    "--add-modules=jdk.incubator.vector",
)
_QUICK_TO_START = (
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
)

_SETTINGS = {
    "network.host": HOST,
    # In bytes, since the usual percentages trip on a big disk that others have nearly filled.
    "cluster.routing.allocation.disk.watermark.low": "100mb",
    "cluster.routing.allocation.disk.watermark.high": "75mb",
    "cluster.routing.allocation.disk.watermark.flood_stage": "50mb",
}
_LOGGING = """\
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d{ISO8601}][%p][%c{1}] %m%n
rootLogger.level = info
rootLogger.appenderRef.console.ref = console
"""


def installation():
    """OpenSearch's own folder, or None."""
    script = shutil.which("opensearch")
    return Path(script).resolve().parents[1] if script else None


def call(address, method, path, body=None):
    """The decoded answer to one request, made without the product's client."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"content-type": "application/json"}
    request = urllib.request.Request(address + path, data, headers, method=method)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=120) as answer:
        return json.load(answer)


class Node:
    """One JVM, which keeps its data and its ports when it is killed and started again."""

    def __init__(self, home, jvm_options):
        self.name, self.home, self.log_file = home.name, home, home.with_suffix(".log")
        self.port, self.transport_port = free_port(), free_port()
        self.address = f"http://{HOST}:{self.port}"
        self._jvm_options, self._jvm = jvm_options, None

    @property
    def pid(self):
        return self._jvm.process.pid

    def prepare(self, settings):
        for folder in ("config", "data", "logs", "modules", "plugins", "tmp"):
            (self.home / folder).mkdir(parents=True)
        for part in ("bin", "lib", *(f"modules/{name}" for name in _MODULES)):
            (self.home / part).symlink_to(installation() / part)
        ports = {"http.port": self.port, "transport.port": self.transport_port}
        own = {**_SETTINGS, "node.name": self.name, **ports, **settings}
        (self.home / "config/opensearch.yml").write_text(json.dumps(own))
        (self.home / "config/log4j2.properties").write_text(_LOGGING)
        if os.getuid() == 0:
            for folder in ("config", "data", "logs", "tmp"):
                shutil.chown(self.home / folder, "nobody")

    def launch(self):
        """Start the process, without waiting for it to serve."""
        installed = installation()
        agent = next(installed.glob("agent/opensearch-agent-bootstrap-*.jar"))
        command = [
            *_not_as_root(),
            str(installed.parents[1] / "lib/jvm/bin/java"),
            *_JVM_OPTIONS,
            *self._jvm_options,
            f"-Xbootclasspath/a:{agent}",
            f"-Djava.io.tmpdir={self.home / 'tmp'}",
            f"-Duser.dir={self.home}",
            f"-Dopensearch.path.home={self.home}",
            f"-Dopensearch.path.conf={self.home / 'config'}",
            f"--class-path={installed}/lib/*",
            "org.opensearch.bootstrap.OpenSearch",
        ]
        self._jvm = LoggedChild(command, self.log_file)

    def wait_until_ready(self, nodes=1):
        """Until it is in a cluster of at least so many, in which every index can be read."""
        health = f"/_cluster/health?wait_for_status=yellow&wait_for_nodes=ge({nodes})&timeout=2s"
        deadline = time.monotonic() + _START_SECONDS
        while self._jvm.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                return call(self.address, "GET", f"{health}&cluster_manager_timeout=2s")
            time.sleep(0.1)
        raise RuntimeError(f"OpenSearch did not start:\n{self.log_file.read_text()[-4000:]}")

    def start(self):
        self.launch()
        self.wait_until_ready()

    def kill(self):
        """End the node as a crash would."""
        if self._jvm:
            self._jvm.stop(gracefully=False)
            self._jvm = None


class LocalCluster:
    """Nodes whose data is removed at the end of the `with` block.

    Of two nodes only the first may be the cluster's manager: two voters cannot lose either one.
    Losing the second is survived, and losing the first leaves no manager. Of three, all vote.

    `settings` go into each opensearch.yml. `for_speed` keeps the usual compiler and collector,
    which cost more at the start. The data goes in a new folder in `parent`, or else the temporary
    one. Under root the nodes run as `nobody`, who must be able to reach it.
    """

    def __init__(self, nodes=1, *, heap="512m", settings=None, for_speed=False, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix="polarity-opensearch-", dir=parent))
        self.folder.chmod(0o755)
        options = [f"-Xms{heap}", f"-Xmx{heap}", *(_AS_SHIPPED if for_speed else _QUICK_TO_START)]
        self.nodes = [Node(self.folder / f"node{number}", options) for number in range(nodes)]
        self.address = "http://" + ",".join(f"{HOST}:{node.port}" for node in self.nodes)
        self._settings = settings or {}

    def __enter__(self):
        voters = self.nodes[:1] if len(self.nodes) < 3 else self.nodes
        discovery = {
            "cluster.name": self.folder.name,
            "cluster.initial_cluster_manager_nodes": [node.name for node in voters],
            "discovery.seed_hosts": [f"{HOST}:{node.transport_port}" for node in voters],
        }
        try:
            for node in self.nodes:
                roles = ["data", "cluster_manager"] if node in voters else ["data"]
                node.prepare({**discovery, "node.roles": roles, **self._settings})
                node.launch()
            for node in self.nodes:
                node.wait_until_ready(len(self.nodes))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *failure):
        for node in self.nodes:
            node.kill()
        shutil.rmtree(self.folder)

    def call(self, method, path, body=None):
        """Ask the first node."""
        return call(self.nodes[0].address, method, path, body)


def _not_as_root():
    if os.getuid() != 0:
        return []
    nobody = pwd.getpwnam("nobody")
    return ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]


if __name__ == "__main__":
    # Prints the address of a node, and keeps it for as long as the given process runs.
    owner = psutil.Process(int(sys.argv[1]))
    with LocalCluster(heap="768m", settings={"cluster.max_shards_per_node": 5000}) as cluster:
        print(cluster.address, flush=True)
        with suppress(psutil.NoSuchProcess):
            while owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
