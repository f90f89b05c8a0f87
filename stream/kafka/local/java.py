"""Finding a Java that can run Apache Kafka."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from stream.errors import ServiceError

_OLDEST_JAVA = 17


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
