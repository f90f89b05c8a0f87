"""Whether the model that scorers should serve loads, and whether a trainer is at work."""

from collections.abc import Iterator
from contextlib import closing

from ensemble import Model
from ensemble.errors import ModelFileError
from stream.models.reader import ModelReader, new_starter_for
from stream.models.records import STARTER, TrainerStatus, UnusableModelError
from stream.models.restoring import UNFINISHED_RESTORE
from stream.tools.doctor.survey import Finding, Survey, failure, failure_of, ok, warning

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
        if catalog.restoring:
            yield failure_of(UNFINISHED_RESTORE)
            return
        if error := catalog.pointer_error:
            yield failure(f"The choice of model cannot be read: {error}.", _REPLACE)
        try:
            model = reader.load(catalog.serving, "full")
        except UnusableModelError as error:
            yield failure(
                f"Model {catalog.serving} cannot be used ({error.reason}): {error}. "
                "Scorers keep the one before it.",
                _REPLACE,
            )
        else:
            yield ok(_loads(model, catalog.serving))
            yield from _check_multilingual(model)
            yield from _check_encoders(reader, catalog.serving)
    if catalog.hold:
        yield warning(
            f"A rollback has held scorers on {catalog.hold.version} since {catalog.hold.at}.",
            "When new models may serve again, run: polarity models release",
        )
    if catalog.status:
        yield _trainer(catalog.status)
        if catalog.status.warning:
            yield warning(catalog.status.warning, 'See "Bad labels" in docs/retraining.md.')


def _loads(model: Model, name: str) -> str:
    start = f"Model {model.version}{' (the starter)' if name == STARTER else ''} is to serve, and"
    if model.has_encoder:
        return f"{start} loads at the efforts fast and full."
    loads = f"{start} loads. It has no encoder, so the effort full is the same as fast."
    if new_starter_for(model):
        return f"{loads} It rests on a retired starter; the trainer tries it on the new one."
    return loads


def _check_multilingual(model: Model) -> Iterator[Finding]:
    """Its file is opened only when a post needs it."""
    try:
        if model.routes:
            model.multilingual.predict_proba(["warm up"])
    except ModelFileError as error:
        yield failure_of(f"Posts that are not in English become dead letters. {error}")


def _check_encoders(reader: ModelReader, name: str) -> Iterator[Finding]:
    """A model may have loaded only because this release's starter has the same encoder."""
    manifest = reader.catalog.manifests.get(name)
    for encoder in manifest.encoders if manifest else ():
        try:
            reader.download_encoder(encoder)
        except UnusableModelError as error:
            yield warning(
                f"Model {name} is not whole in the topic: {error}. It will not open under a "
                "release whose starter has another encoder.",
                "Send it again: polarity models export --out FILE && polarity models publish FILE",
            )


def _trainer(status: TrainerStatus) -> Finding:
    if status.is_stale():
        return warning(
            f"The trainer was last heard from at {status.at}, so no labels are being learnt.",
            "Start one with: polarity trainer",
        )
    if status.state == "failed":
        return warning(f"The trainer's last fit failed: {status.detail}", "See the trainer's log.")
    return ok(f"The trainer has {status.labels:,} label(s). {status.detail}")
