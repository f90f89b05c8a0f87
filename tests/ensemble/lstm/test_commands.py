"""Bags through the command line and the stream."""

import json
import shlex
import sys

import pytest
from typer.testing import CliRunner

import ensemble
from ensemble.errors import InputError
from ensemble.lstm import bag
from stream.cli.main import build_app
from tests.support.kafka import flags, free_port, produce, read_json, scrape

pytestmark = pytest.mark.slow


def train(*arguments):
    return CliRunner().invoke(
        build_app(["train"]), ["train", *map(str, arguments)], catch_exceptions=False
    )


@pytest.fixture
def labels_file(turnarounds, tmp_path):
    rows = [f"{text},{label}" for text, label in zip(*turnarounds, strict=True)]
    path = tmp_path / "labels.csv"
    path.write_text("\n".join(["text,label", *rows]))
    return path


@pytest.fixture
def without_jax(tmp_path):
    """The environment of a process that cannot import the framework."""
    for name in ("jax", "jaxlib", "optax"):
        (tmp_path / f"{name}.py").write_text("raise ModuleNotFoundError")
    return {"PYTHONPATH": str(tmp_path)}


def test_an_interrupted_run_resumes_and_tidies_up(labels_file, model, tmp_path, monkeypatch):
    out, folder = tmp_path / "bags.model", tmp_path / "bags.model.checkpoints"
    line = labels_file, "--out", out, "--members", "lstm,bilstm", "--bag-size", 2, "--epochs", 8
    train_network = bag.train_network

    def interrupted(*arguments):
        if len(list(folder.iterdir())) == 12:
            raise KeyboardInterrupt
        return train_network(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(bag, "train_network", interrupted)
        assert train(*line).exit_code == 130
    assert not out.exists()

    messages = train(*line).stderr
    assert (messages.count("Resumed"), messages.count("Training bilstm")) == (12, 8)
    assert ensemble.load(out).version == model.version
    assert not folder.exists()


def test_a_bag_can_be_trained_on_a_base_and_keep_its_checkpoints(labels_file, model, tmp_path):
    model.save(base := tmp_path / "base.model")
    out, kept = tmp_path / "adapted.model", tmp_path / "kept"
    options = "--bag-size", 3, "--bag-rule", "majority", "--epochs", 1, "--checkpoints", kept
    train(labels_file, "--base", base, "--out", out, "--members", "base,lstm", *options)

    form = ensemble.load(out).archive.contents.mixture.members[1].form
    assert (len(form.networks), form.rule, len(list(kept.iterdir()))) == (3, "majority", 10)


def test_a_bags_flag_is_not_silently_ignored(labels_file, tmp_path):
    with pytest.raises(InputError, match="--bag-size is for the lstm and bilstm members"):
        train(labels_file, "--out", tmp_path / "out.model", "--bag-size", 3)


def test_a_missing_extra_names_its_install_command(polarity, labels_file, without_jax, tmp_path):
    line = "train", labels_file, "--out", tmp_path / "out.model", "--members", "nb,lstm"
    command = f'{shlex.quote(sys.executable)} -m pip install "polarity-stream[lstm]"'
    assert command in polarity(*line, env=without_jax, expect=2).stderr


def test_a_running_scorer_without_the_framework_takes_up_a_bag(
    model, model_store, kafka_settings, topics, spawn, without_jax
):
    port, text = free_port(), "the crew was awful then lovely"
    scorer = spawn("scorer", *flags(kafka_settings), "--metrics-port", port, env=without_jax)
    scorer.wait_until_ready(port)
    model_store.publish(model)
    scorer.wait_until(lambda: scrape(port).total("polarity_model_info", version=model.version))
    produce(kafka_settings, topics.raw, [json.dumps({"id": "1", "text": text})])

    [scored] = read_json(kafka_settings, topics.scored, at_least=1)
    assert (scored["model"], scored["label"]) == (model.version, "positive")
    assert scored["confidence"] == pytest.approx(model.predict_proba([text]).max(), abs=1e-3)
    assert scrape(port).total("polarity_model_member_weight", member="bilstm") > 0
