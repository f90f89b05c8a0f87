"""`polarity train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ensemble.errors import InputError
from stream.cli.options import Config
from stream.cli.reading import LabeledFiles, file_options
from stream.posts.files import ReadOptions


@file_options
def command(
    files: LabeledFiles,
    out: Annotated[Path, typer.Option("--out", metavar="MODEL", help="Where to save the model.")],
    preset: Annotated[
        Literal["default", "paper"],
        typer.Option("--preset", help="paper: the five members of Fersini et al., on plain words."),
    ] = "default",
    members: Annotated[
        str | None,
        typer.Option(
            "--members", metavar="NAME,...", help="Members to choose from.", show_default="preset's"
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--base",
            metavar="MODEL",
            help="Adapt this model, or 'starter', instead of starting from nothing.",
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option("--seed", metavar="N", min=0, max=2**32 - 1, help="Fixes the folds.")
    ] = 0,
    config: Config = None,
    *,
    reading: ReadOptions,
) -> None:
    """Fit the members on labelled posts, select among them, and save the model."""
    import ensemble
    from stream.cli.display import progress_bar
    from stream.cli.output import check_writable
    from stream.cli.reading import in_classes, read_examples
    from stream.cli.reports import print_training
    from stream.settings import load_settings

    if base and preset != "default":
        raise InputError("--base keeps that model's way of reading text. Leave out --preset.")
    names = [name.strip() for name in members.split(",")] if members else None
    settings = load_settings(config)
    check_writable(out, inputs=[*files, *reading.label_file, config])
    base_model = ensemble.load(None if base == "starter" else base) if base else None
    examples = read_examples(files, reading, settings)

    with progress_bar() as progress:
        if base_model:
            from ensemble.adaptation import adapt

            labels = in_classes(examples.labels, base_model.classes_.tolist())
            model = adapt(
                base_model, examples.texts, labels, examples.sampled, seed, progress, members=names
            )
        else:
            classifier = ensemble.BMAClassifier(preset=preset, members=names, random_state=seed)
            model = classifier.fit(examples.texts, examples.labels, progress=progress).model_
    model.save(out)
    print_training(model.describe(), out)
