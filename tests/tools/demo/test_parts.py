import io
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from rich.console import Console

from ensemble.errors import InputError
from stream.inputs.files import ReadOptions
from stream.messages import Labeled, Post
from stream.models import Catalog, GateDecision
from stream.settings import Settings, load_settings
from stream.tools.demo import plan, view
from stream.tools.demo.run import isolated
from stream.tools.demo.watch import parse_metrics
from stream.tools.up.folder import DataFolder
from stream.tools.up.handover import hand_over

METRICS = """\
# TYPE polarity_posts_scored_total counter
polarity_posts_scored_total{label="very_negative",mode="live"} 3
polarity_posts_scored_total{label="positive",mode="live"} 1
# TYPE polarity_post_probability_total counter
polarity_post_probability_total{label="very_negative",mode="live"} 2.5
polarity_post_probability_total{label="positive",mode="live"} 1.5
"""


def test_the_samples_week_ends_now_and_leaves_its_last_hours_for_the_review_queue():
    chosen = plan.sample(Settings(), None, None, watched=False)
    history, latest = list(chosen.history), list(chosen.items)
    ages = [datetime.now(UTC) - datetime.fromisoformat(post.created_at) for post in history]
    labels = sum(isinstance(post, Labeled) for post in history)

    assert len(history) + len(latest) == chosen.count
    assert ages[0].days == 6 and timedelta(0) < ages[-1] < timedelta(hours=1)
    assert chosen.settings.trainer.min_labels == labels > 1000
    assert {type(post) for post in history[labels:] + latest} == {Post}
    assert len(latest) > 50 and not chosen.keeps_times


@pytest.mark.parametrize(
    ("rate", "duration", "seconds"), [(None, None, 180), (None, 50, 30), (8, 50, 10)]
)
def test_the_flags_set_the_pace_of_the_samples_live_posts(rate, duration, seconds):
    chosen = plan.sample(Settings(), rate, duration, watched=True)

    assert max(map(chosen.pace.due, chosen.items)) == pytest.approx(seconds, rel=0.05)
    assert (chosen.waits_after is None) == (rate is not None)


def test_the_parts_get_the_users_tuning_but_never_their_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("POLARITY_KAFKA__TLS__ENABLED", "true")
    monkeypatch.setenv("POLARITY_WEB__PORT", "80")
    settings = load_settings(trainer={"every": 77, "metrics_host": "0.0.0.0"})
    chosen = plan.sample(settings, None, None, watched=False)

    folder = DataFolder(tmp_path)
    monkeypatch.setattr(os, "environ", hand_over(isolated(chosen.settings, folder), folder))
    seen = load_settings(Path(os.environ["POLARITY_CONFIG"]))

    assert not seen.kafka.tls.enabled
    assert (seen.trainer.every, seen.trainer.min_labels) == (77, chosen.settings.trainer.min_labels)
    assert (seen.trainer.metrics_host, seen.web.port) == ("127.0.0.1", 0)
    assert len(seen.brands) == 3


def test_a_file_with_no_labels_is_still_replayed(tmp_path):
    (tmp_path / "posts.csv").write_text("id,text\n1,so good\n2,so bad\n")
    notes = []

    chosen = plan.replay(
        Settings(), tmp_path / "posts.csv", ReadOptions(), None, None, notes.append
    )

    assert [post.id for post in chosen.items] == ["1", "2"]
    assert any("has no labels" in note for note in notes)
    assert sum("a table with commas" in note for note in notes) == 1


@pytest.mark.parametrize("undated", [0, 1, 2])
def test_a_file_keeps_its_times_and_posts_without_one_are_announced(tmp_path, undated):
    times = [""] * undated + ["2015-02-24T11:35:52Z"] * (2 - undated)
    (tmp_path / "posts.csv").write_text("text,created_at\nso good,{}\nso bad,{}\n".format(*times))
    notes = []

    chosen = plan.replay(
        Settings(), tmp_path / "posts.csv", ReadOptions(), None, None, notes.append
    )

    assert (chosen.keeps_times, chosen.period) == ((True, "all") if undated < 2 else (False, None))
    told = [note.split()[0] for note in notes if "have no time" in note]
    assert told == ([str(undated)] if undated else [])


def test_live_posts_need_something_to_follow():
    with pytest.raises(InputError, match="--track"):
        plan.live(Settings(), "bluesky", None, watched=True)


def test_the_screen_fits_keeps_posts_as_text_and_quotes_no_accuracy_from_the_sample():
    figures = {"judged_on": 90, "challenger_macro_f1": 0.987, "champion_macro_f1": 0.6}
    decision = GateDecision(
        at="", promoted=True, reason="", champion="a", challenger="b", seconds=1, figures=figures
    )
    watch = SimpleNamespace(
        reading=parse_metrics(METRICS),
        rate=2,
        models=["a", "b"],
        catalog=Catalog(decisions_by_key={"only": decision}),
        posts=[SimpleNamespace(label="positive", text="[red]hi\x1b[2J\n" + "x" * 200)] * 12,
    )
    chosen = plan.sample(Settings(), None, None, watched=True)
    console = Console(file=io.StringIO(), width=80)

    console.print(view.screen(chosen, watch, {"page": "here"}, "note", height=16))
    screen, summary = console.file.getvalue(), view.summary(chosen, watch)

    assert len(screen.splitlines()) == 16
    assert r"[red]hi\x1b[2J x" in screen
    assert "75% negative, net sentiment -25%" in summary
    assert "Promoted b" in screen and "0.987" not in screen + summary


def test_the_summary_has_every_brand_and_the_screen_counts_those_that_it_leaves_out():
    mentions = "".join(
        f'polarity_brand_mentions_total{{brand="b{n}",label="neutral"}} {n}\n' for n in range(1, 9)
    )
    reading = parse_metrics(METRICS + mentions)
    watch = SimpleNamespace(reading=reading, rate=2, models=[], catalog=Catalog(), posts=[])
    chosen = plan.sample(Settings(), None, None, watched=True)
    console = Console(file=io.StringIO(), width=80)

    console.print(view.screen(chosen, watch, {}, "note", height=24))

    assert re.findall(r"b(\d): ", view.summary(chosen, watch)) == list("87654321")
    assert re.findall(r"b(\d) ", console.file.getvalue()) == list("876543")
    assert "and 2 more" in console.file.getvalue()
