"""A container's health check: `python probe.py PORT` fails, with the reason, unless it is ready."""

import sys
from http.client import HTTPConnection, HTTPException


def probe(port: int) -> str | None:
    """What is wrong, if anything. Unlike urllib, this ignores the proxy that Docker may set."""
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/readyz")
        response = connection.getresponse()
        return None if response.status == 200 else response.read().decode(errors="replace")
    except (OSError, HTTPException) as error:
        return f"No answer on port {port}: {error}"


if __name__ == "__main__":
    sys.exit(probe(int(sys.argv[1])))
