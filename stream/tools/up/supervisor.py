"""Keeps parts running: watches each from a thread, restarts it, and stops them all in order."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ensemble.errors import InputError
from stream.children import LoggedChild
from stream.errors import ServiceError
from stream.monitoring.probe import NO_ANSWER
from stream.terminal import escaped
from stream.tools.up.parts import Part

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_BAD_INPUT = 2
_TRIES_TO_START = 3


@dataclass(frozen=True)
class RestartPolicy:
    """Times are in seconds. The wait doubles with each failure, until a run lasts `stable`."""

    restarts: bool = True
    first_wait: float = 1
    longest_wait: float = 30
    # A refused token is not mended in seconds, and services dislike being asked again and again.
    longest_wait_if_optional: float = 300
    stable: float = 60
    probe_every: float = 2
    unhealthy_for: float = 60
    # A broker that crashed first checks its logs, and a first start compiles code.
    silent_at_start: float = 600


class Supervisor:
    """Parts start in stages, and stop in the reverse order."""

    def __init__(self, policy: RestartPolicy) -> None:
        self._policy = policy
        self._stages: list[list[Keeper]] = []

    @property
    def keepers(self) -> list["Keeper"]:
        return [keeper for stage in self._stages for keeper in stage]

    def start(self, parts: Sequence[Part]) -> None:
        """Launch the next stage."""
        stage = [Keeper(part, self._policy) for part in parts]
        self._stages.append(stage)
        for keeper in stage:
            keeper.begin()

    def wait_until_ready(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Return once the essential parts are ready, or raise if one cannot start."""
        while any(keeper.problem and keeper.part.essential for keeper in self.keepers):
            self.check()
            meanwhile()
            time.sleep(_POLL_SECONDS)

    def check(self) -> None:
        """Raise if a part has failed in a way that must stop the rest."""
        for keeper in self.keepers:
            if keeper.failure:
                raise keeper.failure

    def problems(self) -> dict[str, str]:
        """Why each part that is not ready is not, by its name."""
        return {each.part.name: problem for each in self.keepers if (problem := each.problem)}

    def stop(self, kill: Collection[str] = ()) -> None:
        """The parts named in `kill` get no time to finish their work."""
        for keeper in self.keepers:
            keeper.stop_restarting()
        for stage in reversed(self._stages):
            for keeper in stage:
                keeper.ask_to_stop(gracefully=keeper.part.name not in kill)
            for keeper in stage:
                keeper.wait()


class Keeper:
    """Looks after one part. Its public fields may be read from any thread."""

    def __init__(self, part: Part, policy: RestartPolicy) -> None:
        self.part = part
        self.problem: str | None = "Starting."
        self.failure: Exception | None = None
        self.restarts = 0
        self._policy = policy
        self._child: LoggedChild | None = None
        self._thread = threading.Thread(target=self._run, name=part.name, daemon=True)
        self._closing, self._stopping = threading.Event(), threading.Event()
        self._gracefully = True
        self._was_ready = False
        self._failures = 0

    def begin(self) -> None:
        # An essential part is first launched on the caller's thread, where Ctrl-C can interrupt
        # a download and an error needs no passing on.
        if self.part.essential:
            self._child = self.part.launch()
        self._thread.start()

    def stop_restarting(self) -> None:
        self._closing.set()

    def ask_to_stop(self, gracefully: bool) -> None:
        self._gracefully = gracefully
        self._stopping.set()

    def wait(self) -> None:
        if self._thread.is_alive():
            self._thread.join()
        if self._child:
            self._child.stop(gracefully=False)

    def _run(self) -> None:
        try:
            while self._run_once():
                pass
        except Exception as error:
            self.failure = error

    def _run_once(self) -> bool:
        """See one process to its end, and return whether another is to follow."""
        started, status = time.monotonic(), None
        try:
            child = self._child = self._child or self.part.launch()
        except (InputError, ServiceError, OSError) as error:
            what = f"could not be started. {error}"
        else:
            illness = self._watch(child)
            status = child.process.poll()
            self.problem = "Stopped."
            child.stop(gracefully=self._gracefully and not illness)
            self._child = None
            if status == 1 and self.part.lost_its_port():
                return not self._closing.is_set()
            what = illness or self._describe_end(child)
        if self._closing.is_set():
            return False
        if time.monotonic() - started > self._policy.stable:
            self._failures = 0
        self._failures += 1
        return self._recover(what, status)

    def _watch(self, child: LoggedChild) -> str | None:
        """Return when the process has ended or is to be stopped; if for ill health, say so."""
        policy, next_probe = self._policy, 0.0
        healthy_at, starting = time.monotonic(), True
        announce = bool(self._failures) or not self.part.essential
        while child.process.poll() is None and not self._stopping.wait(_POLL_SECONDS):
            if time.monotonic() < next_probe:
                continue
            problem, illness = self.part.not_ready(), self.part.unhealthy()
            starting = starting and bool(problem)
            self.problem = "Starting." if starting and problem == NO_ANSWER else problem
            is_excused = starting and illness == NO_ANSWER
            patience = policy.silent_at_start if is_excused else policy.unhealthy_for
            now = time.monotonic()
            if not illness:
                healthy_at = now
            elif now - healthy_at > patience:
                return f"was unhealthy for {now - healthy_at:.0f} s, and was killed. {illness}"
            if not self.problem:
                if announce and policy.restarts:
                    log.info("%s is ready%s", self.part.name, " again" if self._was_ready else "")
                self._was_ready, announce = True, False
            next_probe = now + policy.probe_every / (5 if self.problem else 1)
        return None

    def _recover(self, what: str, status: int | None) -> bool:
        part, policy = self.part, self._policy
        message = f"{part.name} {what}"
        # A part that gave an error before it was ever ready would only give it again.
        refused = (status or 0) > 0 or self._failures >= _TRIES_TO_START
        if not policy.restarts or (part.essential and not self._was_ready and refused):
            raise (InputError if status == _BAD_INPUT else ServiceError)(message)
        if not part.essential and status == _BAD_INPUT:
            log.error("%s The rest go on without it until `polarity up` is started again.", message)
            return False
        longest = policy.longest_wait if part.essential else policy.longest_wait_if_optional
        wait = min(policy.first_wait * 2 ** min(self._failures - 1, 30), longest)
        self.problem = "Restarting."
        log.error("%s Restarting it in %g s.", message, wait, extra={"part": part.name})
        if self._closing.wait(wait):
            return False
        self.restarts += 1
        return True

    def _describe_end(self, child: LoggedChild) -> str:
        status = child.process.returncode
        if status < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})."
        if complaint := self.part.complaint():
            return f"{'stopped' if self._was_ready else 'could not start'}: {escaped(complaint)}"
        ending = " | ".join(map(escaped, child.last_lines())).rstrip(".") or "nothing"
        return f"stopped with status {status}. Its log ends: {ending}."
