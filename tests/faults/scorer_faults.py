"""What can happen to scorers, and what can be sent to them."""

import re
import resource
import signal
from pathlib import Path

_MIB = 2**20
_MEMORY_HEADROOM = 512 * _MIB


def none(rig):
    """No fault."""
    rig.cluster.start()
    rig.have_scorers(1)
    rig.start_load()
    with rig.recovery():
        rig.burst()


def joins(rig):
    """A scorer joins in mid-batch."""
    newcomer = rig.start("scorer")
    rig.wait(lambda: "Scoring with model" in newcomer.log)
    with rig.recovery():
        while not newcomer.has_partitions():
            rig.wait(lambda: rig.burst() or True)


def terminated(rig):
    """SIGTERM of one of two scorers in mid-batch."""
    victim = _busy_victim(rig)
    with rig.recovery():
        assert rig.release(victim).stop() == 0, victim.log


def killed(rig):
    """`kill -9` of one of two scorers in mid-batch."""
    victim = _busy_victim(rig)
    with rig.recovery():
        rig.release(victim).kill()


def all_killed(rig):
    """`kill -9` of every scorer, and a new one started."""
    rig.burst()
    with rig.recovery():
        for scorer in rig.parts("scorer"):
            rig.release(scorer).kill()
        rig.start("scorer")


def frozen(rig):
    """A scorer frozen past its session timeout, then thawed."""
    victim = _busy_victim(rig)
    with rig.recovery():
        victim.process.send_signal(signal.SIGSTOP)
    joined = victim.log.count("Joined the group")
    # It wakes with batches in hand, and offsets that the other has long passed.
    victim.process.send_signal(signal.SIGCONT)
    rig.wait(lambda: victim.log.count("Joined the group") > joined and victim.has_partitions())


def churn(rig):
    """Six joins, stops and kills, with no time to recover between them."""
    rig.have_scorers(2)
    for how in rig.chance.sample([signal.SIGKILL, signal.SIGTERM, signal.SIGINT], 3):
        newcomer = rig.start("scorer")
        rig.wait(lambda part=newcomer: "Scoring with model" in part.log)
        rig.burst()
        victim = rig.release(rig.chance.choice(rig.parts("scorer")[:-1]))
        assert victim.stop(how) == (-how if how == signal.SIGKILL else 0), victim.log
    with rig.recovery():
        pass


def flood(junk, giants):
    def fault(rig):
        """A flood of junk, under a memory cap."""
        scorers = rig.have_scorers(1)
        usual, most = resource.getrlimit(resource.RLIMIT_DATA)
        for scorer in scorers:
            # Past this an allocation fails, and the scorer's end would fail the run.
            cap = _memory(scorer, "VmData") + _MEMORY_HEADROOM
            resource.prlimit(scorer.process.pid, resource.RLIMIT_DATA, (cap, most))
        # Compression is how a record far over the broker's limit gets in.
        packed = {"compression_type": "zstd", "max_request_size": 32 * _MIB}
        rig.load.send(rig.extra.flood(junk, giants), **packed)
        with rig.recovery():
            pass
        peak = max(_memory(scorer, "VmHWM") for scorer in scorers)
        for scorer in scorers:
            resource.prlimit(scorer.process.pid, resource.RLIMIT_DATA, (usual, most))
        rig.account.note = f"peak {peak // _MIB} MiB resident"

    return fault


def _busy_victim(rig):
    victim = rig.chance.choice(rig.have_scorers(2))
    rig.burst()
    return victim


def _memory(part, name):
    status = Path(f"/proc/{part.process.pid}/status").read_text()
    return int(re.search(rf"{name}:\s+(\d+) kB", status)[1]) * 1024
