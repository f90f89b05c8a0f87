"""Whether the model that scorers should serve loads, and whether a trainer is at work."""

from collections.abc import Iterator
from contextlib import closing

from stream.doctor.findings import Finding, failure, ok, warning
from stream.doctor.survey import Survey
from stream.models.reader import ModelReader
from stream.models.records import STARTER, TrainerStatus, UnusableModelError

_REPLACE = "Publish another, or run: polarity models rollback"


def check_model(survey: Survey) -> Iterator[Finding]:
    topic = survey.topic("models")
    if topic.forbids("Read"):
        yield warning("Not checked.", f"That needs Read on topic {survey.names['models']}.")
        return
    if not topic.exists:
        yield ok("Nothing is published, so scorers use the starter.")
        return
    with closing(ModelReader(survey.settings)) as reader:
        catalog = reader.catch_up()
        if error := catalog.pointer_error:
            yield failure(f"The choice of model cannot be read: {error}.", _REPLACE)
        try:
            model = reader.load(catalog.serving)
        except UnusableModelError as error:
            yield failure(
                f"Model {catalog.serving} cannot be used ({error.reason}): {error}. "
                "Scorers keep the one before it.",
                _REPLACE,
            )
        else:
            model.predict_proba(["a first post"])
            kind = " (the starter)" if catalog.serving == STARTER else ""
            yield ok(f"Model {model.version}{kind} is to serve, and loads.")
    if catalog.hold:
        yield warning(
            f"A rollback has held scorers on {catalog.hold.version} since {catalog.hold.at}.",
            "When new models may serve again, run: polarity models release",
        )
    if catalog.status:
        yield _trainer(catalog.status)


def _trainer(status: TrainerStatus) -> Finding:
    if status.is_stale():
        return warning(
            f"The trainer was last heard from at {status.at}, so no labels are being learnt.",
            "Start one with: polarity trainer",
        )
    if status.state == "failed":
        return warning(f"The trainer's last fit failed: {status.detail}", "See the trainer's log.")
    return ok(f"The trainer has {status.labels:,} label(s). {status.detail}")
