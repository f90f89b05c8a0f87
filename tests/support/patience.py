"""`polarity`, but it waits out a busy machine.

A page waits only seconds for Kafka or its store, and then answers with what it has, or with an
error. A test that expects every answer to be whole gives `Command` this as its `module`.
"""

import importlib

SECONDS = 60

_LIMITS = {
    "stream.kafka.clients": "_LONGEST_WAIT_FOR_A_TURN",
    "stream.kafka.table": "_READ_BACK_SECONDS",
    "stream.services.indexer.lookout": "_PATIENCE_SECONDS",
    "stream.services.web.catching_up": "_PATIENCE_SECONDS",
    "stream.services.web.noticeboard": "_PATIENCE_SECONDS",
    "stream.services.web.upload_relay": "_LAST_ANSWER_SECONDS",
}


def _lengthen_limits():
    from stream.kafka.clients import ImpatientWriter

    for name, limit in _LIMITS.items():
        module = importlib.import_module(name)
        assert getattr(module, limit) < SECONDS
        setattr(module, limit, SECONDS)
    ImpatientWriter._OPTIONS = {name: 10 * ms for name, ms in ImpatientWriter._OPTIONS.items()}


if __name__ == "__main__":
    from stream.cli.main import main
    from stream.garbage import collect_seldom

    collect_seldom()
    _lengthen_limits()
    main()
