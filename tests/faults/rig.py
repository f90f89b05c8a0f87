"""The product's processes on a cluster of their own, under load, with every record in a ledger."""

import random
import time

from kafka.admin import ConfigResource

from tests.faults.ledger import Ledger
from tests.faults.load import Load
from tests.faults.parts import Parts
from tests.faults.traffic import Traffic

_BURST = 4000


class Rig(Parts):
    """Scorers, and whatever else a fault starts, with the load on `raw`."""

    def __init__(self, folder, cluster, models, *, seed, rate, env):
        # The traffic has posts in French, which the ledger expects to be skipped.
        env = env | {"POLARITY_SCORER__LANGUAGES": '["en"]'}
        super().__init__(folder, cluster.bootstrap, Ledger(), "scorer", env)
        self.cluster, self.models = cluster, models
        self.chance = random.Random(seed)
        self.extra = Traffic(seed, "extra")
        self.rate, self._seed = rate, seed

    def run(self, *faults):
        """Inflict each in turn. The first must start the cluster, a scorer and the load."""
        for fault in faults:
            self.inflict(fault)
        self.load.stop()
        self.wait_for_commits()
        self.stop_all()
        self.ledger.audit(self.kafka)
        self.ledger.check()
        self.check_logs()

    def start_load(self):
        self.load = Load(self.kafka, self.ledger, Traffic(self._seed, "steady"), self.rate)

    def have_scorers(self, count):
        """At least so many, and all at work."""
        for _ in range(count - len(self.parts("scorer"))):
            self.start("scorer")
        self.wait(lambda: all(part.has_partitions() for part in self.parts("scorer")))
        return self.parts("scorer")

    def burst(self):
        """Returns while the scorers have full batches under way."""
        # Held back until all of it is there, or they would keep pace with the one writer.
        self.load.send(self.extra.mixed(_BURST), linger_ms=10_000, batch_size=900_000)
        time.sleep(self.chance.uniform(0, 0.02))

    def configure(self, topic, **configs):
        """Change a topic's settings. Write their dots as underscores."""
        configs = {name.replace("_", "."): str(value) for name, value in configs.items()}
        result = self.ask(
            lambda admin: admin.alter_configs([ConfigResource("topic", topic, configs)])
        )
        assert result["topic"][topic] == "OK", result
