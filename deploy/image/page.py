"""The page in a container, where it listens beyond loopback and so needs a token.

python page.py serve [FLAG...]   runs `polarity web`, with a random token unless you set one
python page.py up [FLAG...]      runs `polarity up` in the same way
python page.py link              prints an address that signs you in
"""

import os
import secrets
import sys
from pathlib import Path
from urllib.parse import quote

from ensemble.errors import InputError
from stream.settings import load_settings
from stream.store import is_shared

VOLUME = Path("/var/lib/polarity")


def token() -> str:
    """The user's own token, or else one that is made once and kept in the page's volume."""
    if given := os.environ.get("PAGE_TOKEN"):
        return given
    config = os.environ.get("POLARITY_CONFIG")
    settings = load_settings(Path(config) if config else None)
    web = settings.web
    if web.token:
        return web.token.get_secret_value()
    if not web.store:
        raise InputError("There is nowhere to keep a token. Set POLARITY_WEB__STORE or PAGE_TOKEN.")
    file = (VOLUME if is_shared(settings) else Path(web.store).parent) / "token"
    # Creating it apart from filling it keeps it private from its first byte.
    file.touch(mode=0o600)
    if not file.read_text().strip():
        file.write_text(secrets.token_hex(24))
    return file.read_text().strip()


def main(arguments: list[str]) -> None:
    address = os.environ.get("PAGE_URL", "http://localhost:8080").rstrip("/")
    match arguments:
        case ["link"]:
            print(f"{address}/#token={quote(token(), safe='')}")
        case ["serve" | "up" as way, *flags]:
            command, service = ("up", "desk") if way == "up" else ("web", "web")
            environment = {**os.environ, "POLARITY_WEB__TOKEN": token()}
            # Logs get copied around, so the token stays out of them.
            print(
                f"To sign in at {address}, run: docker compose exec {service} python page.py link"
            )
            sys.stdout.flush()
            os.execve(
                sys.executable, [sys.executable, "-m", "stream", command, *flags], environment
            )
        case _:
            raise InputError(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
