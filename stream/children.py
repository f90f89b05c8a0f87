"""Child processes that cannot outlive this one."""

import subprocess
import sys
from collections.abc import Mapping
from typing import IO

_STOP_SECONDS = 30

# Waits for its standard input to close, which happens however the parent ends. Kafka recovers
# its log after SIGKILL, and with the parent gone nobody is left to wait for a slower stop.
_WATCHDOG = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"


class Child:
    """A process, killed when the process that started it ends."""

    def __init__(
        self, command: list[str], output: IO[bytes], env: Mapping[str, str] | None = None
    ) -> None:
        # Sessions of their own keep a terminal's Ctrl-C away from both: the owner may have
        # clients to stop before the broker.
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            start_new_session=True,
        )
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def stop(self, *, gracefully: bool = True) -> None:
        try:
            if gracefully:
                self.process.terminate()
                self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.process.kill()
            self.process.wait()
            self._watchdog.kill()
            self._watchdog.communicate()
