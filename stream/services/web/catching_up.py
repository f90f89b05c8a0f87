"""Before it answers, a page reads what its copies have just saved."""

import threading
import time
from collections.abc import Sequence

from stream.kafka.table import TopicTable

_PATIENCE_SECONDS = 3


class CatchingUp:
    """Any thread may use it. Requests that come together share one look at each topic."""

    def __init__(self, tables: Sequence[TopicTable]) -> None:
        self._tables = tables
        self._overdue: dict[TopicTable, threading.Event] = {}

    def wait(self) -> None:
        """Posts can be read with Kafka away, so a table that is late is not waited for again."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        looks = {
            table: table.look_again()
            for table in self._tables
            if table not in self._overdue or self._overdue[table].is_set()
        }
        for table, look in looks.items():
            if not look.wait(deadline - time.monotonic()):
                self._overdue[table] = look
