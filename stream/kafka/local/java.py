"""Finding Java, and running a JVM that cannot outlive this process."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import IO

from stream.errors import ServiceError

_OLDEST_JAVA = 17
_STOP_SECONDS = 30

# Waits for its standard input to close, which happens however the parent ends. Kafka recovers
# its log after SIGKILL, and with the parent gone nobody is left to wait for a slower stop.
_WATCHDOG = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"


def find_java() -> str:
    """The `java` of JAVA_HOME, or else of PATH."""
    home = os.environ.get("JAVA_HOME")
    java = (home and shutil.which("java", path=Path(home) / "bin")) or shutil.which("java")
    remedy = (
        f"Install Java {_OLDEST_JAVA} or newer (apt install default-jre-headless, or "
        "brew install openjdk), or set JAVA_HOME to one."
    )
    banner = java and subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    # macOS has a `java` even with none installed. Java 8 calls itself 1.8.
    version = re.search(r'version "(?:1\.)?(\d+)', banner or "")
    if not java or not version:
        raise ServiceError(f"The local Kafka broker needs Java, and none was found. {remedy}")
    if int(version[1]) < _OLDEST_JAVA:
        raise ServiceError(f"{java} is Java {version[1]}, too old for Apache Kafka 4. {remedy}")
    return java


class Jvm:
    """A Java process, killed when the process that started it ends."""

    def __init__(self, command: list[str], output: IO[bytes]) -> None:
        # Sessions of their own keep a terminal's Ctrl-C away from both: the owner may have
        # clients to stop before the broker.
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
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
