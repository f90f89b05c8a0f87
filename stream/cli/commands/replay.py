"""`polarity replay`."""

import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ensemble.errors import InputError
from stream.cli import options
from stream.cli.reading import file_options, report
from stream.inputs.files import ReadOptions
from stream.inputs.files.log import counted

_TOPIC = "From a topic"


def _offset(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="N", min=0, help=text, rich_help_panel=_TOPIC)


def _moment(text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="TIME", help=text, rich_help_panel=_TOPIC)


@file_options
def command(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Posts; - is standard input.")
    ] = None,
    from_topic: Annotated[
        str | None,
        typer.Option(metavar="TOPIC", help="Replay this topic, up to the end that it has now."),
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Replay N model-written posts on fictional brands."),
    ] = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="Also send the posts' labels to the trainer.")
    ] = False,
    label_delay: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Send each label this long after its post."),
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="N", help="Posts a second.", show_default="full speed")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(metavar="X", help="Follow the posts' times, X times as fast.")
    ] = None,
    as_live: Annotated[
        bool, typer.Option("--as-live", help="Mark the posts as live, so that alerts count them.")
    ] = False,
    rescore: Annotated[
        bool,
        typer.Option("--rescore", help="Score the posts here, and write to `scored`, not `raw`."),
    ] = False,
    replacing: Annotated[
        bool,
        typer.Option(
            "--replace", help="Let a file's posts replace an earlier file's by their ids."
        ),
    ] = False,
    from_offset: Annotated[int | None, _offset("First offset of each partition.")] = None,
    to_offset: Annotated[int | None, _offset("Stop before this offset.")] = None,
    since: Annotated[str | None, _moment("Only records written at or after this time.")] = None,
    until: Annotated[str | None, _moment("Only records written before this time.")] = None,
    bootstrap: options.Bootstrap = None,
    prefix: options.Prefix = None,
    config: options.Config = None,
    *,
    reading: ReadOptions,
) -> None:
    """Send posts from files or a topic to the scorers, and exit once Kafka has them all."""
    from stream.cli.display import progress_bar
    from stream.inputs.files import read_posts
    from stream.inputs.mapped import RecordReader
    from stream.kafka.clients import BlockingWriter
    from stream.kafka.topics import ensure_topics
    from stream.stopping import until_stopped
    from stream.tools.demo.sample import sample_posts
    from stream.tools.replay.id_tally import KEEP_BOTH, IdTally, refuse_clashing_files
    from stream.tools.replay.mapped import leaves_posts_alone, read_mapped_files, reader_for_files
    from stream.tools.replay.rescoring import rescoring_sink
    from stream.tools.replay.sending import Pace, Replay
    from stream.tools.replay.topic import Bounds, read_topic

    settings = options.settings_from(config, bootstrap, prefix)
    kafka = settings.kafka
    pace = Pace(rate, speed)
    bounds = Bounds(
        from_offset, to_offset, options.moment("--since", since), options.moment("--until", until)
    )
    if [bool(files), from_topic is not None, sample is not None].count(True) != 1:
        raise InputError("Give one thing to replay: files, --from-topic or --sample.")
    if from_topic is None and bounds != Bounds():
        raise InputError("Offsets, --since and --until choose part of a topic. Add --from-topic.")
    if label_delay is not None and not (labels and 0 <= label_delay < math.inf):
        raise InputError("--label-delay needs --labels, and a number of seconds from 0 up.")
    if missing := [file for file in files or () if str(file) != "-" and not file.exists()]:
        raise InputError(f"There is no file {missing[0]}. Check the path.")
    if labels and from_topic == kafka.topic_names()["labeled"]:
        report(f"The labels are in {from_topic} already, so only the posts are sent.")
        labels = False
    if not rescore and "raw" in kafka.read_only:
        raise InputError(
            f"kafka.read_only protects {kafka.topic_names()['raw']}, which a replay appends to. "
            "Add --rescore to score the posts here and write only the results."
        )
    if files:
        reader = reader_for_files(settings.scorer, files) if leaves_posts_alone(reading) else None
    else:
        reader = RecordReader.if_needed(settings.scorer)
    if files and not replacing and not reader:
        refuse_clashing_files(files, reading)

    reading = replace(reading, labels=labels, keep_unlabeled=True)
    outputs = ["scored", "deleted", "models"] if rescore else ["raw"]
    topics = ensure_topics(kafka, [*outputs, "labeled"] if labels else outputs)
    finished = False
    with BlockingWriter(kafka) as writer, closing(IdTally()) as ids, progress_bar() as progress:
        rescoring = rescoring_sink(settings, writer) if rescore else None
        replay = Replay(
            rescoring or writer,
            topics,
            pace,
            label_delay=(label_delay or 0) if labels else None,
            as_live=as_live,
            progress=progress,
            on_post=ids.add,
        )
        with until_stopped():
            if files and reader:
                replay.run(read_mapped_files(reader, files, reading, report))
            elif files:
                replay.run(read_posts(files, reading, report, on_idle=replay.on_idle))
            elif from_topic is not None:
                replay.run(read_topic(kafka, from_topic, bounds, report, reading, reader))
            else:
                replay.run(sample_posts(sample or 0))
            finished = True
        if rescoring:
            rescoring.flush()  # After Ctrl-C, it still holds posts that were counted as sent.
        repeats = ids.repeats()

    sent = replay.sent
    if rescoring and rescoring.skipped:
        sent.posts -= rescoring.skipped
        skipped = counted(rescoring.skipped, "post")
        report(f"scorer.languages or scorer.only_brands left out {skipped}.")
    if labels and sent.unlabelled:
        report(f"{counted(sent.unlabelled, 'post')} had no label.")
    if pace.out_of_order:
        report(
            f"{counted(pace.out_of_order, 'post')} had no time or came out of order, and went at "
            "once. Sort the input by time to keep its pace."
        )
    deletes = f" and {counted(sent.deletes, 'delete')}" if sent.deletes else ""
    to_labeled = f", and {counted(sent.labels, 'label')} to {topics.labeled}" if labels else ""
    target = topics.scored if rescore else topics.raw
    print(f"Sent {counted(sent.posts, 'post')}{deletes} to {target}{to_labeled}.")
    if any(repeats):
        keep = f" If they are different posts, keep both with {KEEP_BOTH}."
        print(
            f"{ids.posts - sum(repeats):,} are distinct: {repeats.same_text:,} repeat an earlier "
            f"post, and {repeats.other_text:,} replace one that has their id and another text."
            + (keep if repeats.other_text and len(files or ()) > 1 and not replacing else "")
        )
    if not finished:
        report("Stopped before the end.")
        raise typer.Exit(130)
