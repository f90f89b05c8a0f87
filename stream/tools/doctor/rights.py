"""The ACLs that each command needs. docs/operations.md has the same table."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from stream.settings.kafka import KafkaSettings
from stream.tools.doctor.survey import Finding, Survey, failure, ok, warning


class Needs(NamedTuple):
    """The roles of the topics that a command reads and writes, and whether it joins a group."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    group: bool = False

    @property
    def roles(self) -> set[str]:
        return {*self.read, *self.write}


class Right(NamedTuple):
    kind: str
    name: str
    operation: str

    def is_missing(self, survey: Survey) -> bool:
        return survey.resource(self.kind, self.name).forbids(self.operation)

    def __str__(self) -> str:
        return f"{self.operation} on {self.kind} {self.name}"


NEEDS = {
    "scorer": Needs(("raw", "models"), ("scored", "deleted", "dead"), group=True),
    "trainer": Needs(("labeled", "deleted", "models"), ("labeled", "models", "dead"), group=True),
    "web": Needs(("scored", "labeled", "deleted", "models"), ("labeled",)),
    "indexer": Needs(("scored", "labeled", "deleted")),
    "alerter": Needs(("watch", "alerts"), ("alerts",), group=True),
    "ingest": Needs(("labeled", "ingested"), ("raw", "ingested")),
    "replay": Needs((), ("raw", "labeled")),
    "models": Needs(("models",), ("models",)),
    "dead": Needs(("dead", "resent", "labeled"), ("raw", "labeled", "resent")),
}
EXTRAS = {
    "scorer": Needs(("watch",)),
    "trainer": Needs(("watch",)),
    "web": Needs(
        ("watch", "people", "actions", "health", "alerts", "pages"),
        ("watch", "people", "actions", "alerts", "pages"),
        group=True,
    ),
    "alerter": Needs(("health",)),
    "indexer": Needs(("watch", "actions")),
    "ingest": Needs(("watch",), ("health",)),
}
"""What each command can do without, at the cost of the features below."""
FEATURES = {
    "watch": "brands and sources edited on the page",
    "people": "invitations",
    "actions": "assignments, notes and muting",
    "health": "the state of sources on the page",
    "alerts": "alerts and mailed reports",
    "pages": "copies of the page that take each other's requests",
}
# Those that can do nothing while `raw` is read-only.
_SENDERS = ("ingest", "replay")


def rights_for(command: str, settings: KafkaSettings, extras: bool = False) -> list[Right]:
    """Those that it cannot run without, or else its `EXTRAS`."""
    needs = EXTRAS.get(command, Needs()) if extras else NEEDS[command]
    names = settings.topic_names()
    group = "alerter" if command == "web" else command  # The page runs an alerter.
    return [
        *(Right("topic", names[role], "Read") for role in needs.read),
        *(
            Right("topic", names[role], "Write")
            for role in needs.write
            if role not in settings.read_only
        ),
        *([Right("group", f"{settings.prefix}.{group}", "Read")] if needs.group else []),
    ]


def check_rights(survey: Survey, commands: Collection[str], has_copies: bool) -> Iterator[Finding]:
    """A right is a failure only if its command was named: a user may be meant for just one.

    `has_copies` says whether several pages may serve one store.
    """
    allowed = []
    for command in commands or NEEDS:
        rights = rights_for(command, survey.settings)
        if command in _SENDERS and survey.settings.read_only:
            if commands:
                yield failure(
                    f"`polarity {command}` writes to {survey.names['raw']}, which is read-only.",
                    "Use `polarity replay --rescore`, or settings with a raw topic of your own.",
                )
        elif lacking := [str(right) for right in rights if right.is_missing(survey)]:
            yield (failure if commands else warning)(
                f"This user lacks rights that `polarity {command}` needs.",
                f"Ask the cluster's administrator for {', '.join(lacking)}.",
            )
        else:
            allowed.append(command)
    if allowed:
        yield ok(f"Kafka reports no missing right for {', '.join(allowed)}.")
    elif not commands:
        yield failure("This user can run no command.", "Check the user and --prefix.")
    yield from _check_extras(survey, allowed, has_copies)


def _check_extras(survey: Survey, commands: Collection[str], has_copies: bool) -> Iterator[Finding]:
    """A user who is denied a topic altogether was set up without its feature, which is no fault."""
    rights = dict.fromkeys(
        right for command in commands for right in rights_for(command, survey.settings, extras=True)
    )
    for role, feature in FEATURES.items():
        if role == "pages" and not has_copies:
            continue
        name = survey.names[role]
        own = (name, f"{survey.settings.prefix}.alerter" if role == "alerts" else name)
        if lacking := [
            str(each) for each in rights if each.name in own and each.is_missing(survey)
        ]:
            message = f"This user goes without {feature}."
            remedy = f"To change that, ask the cluster's administrator for {', '.join(lacking)}."
            is_denied = survey.topic(role).is_forbidden
            yield ok(f"{message} {remedy}") if is_denied else warning(message, remedy)
