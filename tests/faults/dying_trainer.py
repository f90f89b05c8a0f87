"""`polarity`, but killed once Kafka has a `models` record whose key starts with DIE_AFTER.

Publishing takes milliseconds, which a signal from outside would hit only by luck.
"""

import os
import signal

from stream.cli.main import main
from stream.models.store import ModelStore

_send = ModelStore._send


def _send_and_die(store, key, value):
    _send(store, key, value)
    if value and key.startswith(os.environ["DIE_AFTER"]):
        store._writer.flush()
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    ModelStore._send = _send_and_die
    main()
