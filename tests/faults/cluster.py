"""Apache Kafka nodes that belong to one test, so that it may do anything to them."""

from concurrent.futures import ThreadPoolExecutor

from stream.kafka.local.broker import HOST, LocalBroker, free_port, new_cluster_id


class Cluster:
    """Each node is both a broker and a controller. Node ids are positions in `nodes`."""

    def __init__(self, folder, size, **properties):
        cluster_id, ports = new_cluster_id(), set()
        while len(ports) < 2 * size:
            ports.add(free_port())
        controllers = [f"{HOST}:{ports.pop()}" for _ in range(size)]
        common = {
            "controller.quorum.voters": ",".join(f"{n}@{at}" for n, at in enumerate(controllers)),
            "offsets.topic.replication.factor": str(size),
            "log.cleaner.backoff.ms": "500",
            **{name.replace("_", "."): str(value) for name, value in properties.items()},
        }
        self.nodes = []
        for number, (port, controller) in enumerate(zip(ports, controllers, strict=True)):
            listeners = f"PLAINTEXT://{HOST}:{port},CONTROLLER://{controller}"
            own = common | {"node.id": str(number), "listeners": listeners}
            data = folder / f"kafka-{number}"
            self.nodes.append(LocalBroker(data, port, properties=own, cluster_id=cluster_id))
        self.bootstrap = ",".join(node.bootstrap for node in self.nodes)
        self._down = list(self.nodes)

    def start(self):
        """Start the nodes that are down."""
        with ThreadPoolExecutor() as threads:
            list(threads.map(LocalBroker.launch, self._down))
        while self._down:
            self._down.pop().wait_until_ready()

    def kill(self, number):
        self.nodes[number].kill()
        self._down.append(self.nodes[number])

    def close(self):
        for node in self.nodes:
            node.kill()
