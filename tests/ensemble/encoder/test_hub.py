"""These download two small models from Hugging Face, once."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
from safetensors.numpy import load_file

import ensemble
from ensemble.encoder.hub import HubModel, read_pretrained
from ensemble.encoder.hub_files import fetch
from ensemble.encoder.runtime import Encoder
from tests.support.needs import library, missing
from tests.support.toy import toy_corpus

pytestmark = pytest.mark.slow

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TWO = toy_corpus(40, ("negative", "positive"), noise=0)


@pytest.fixture(scope="module", autouse=True)
def downloaded():
    try:
        for name in (SST2, MINILM):
            fetch(name, "model.safetensors")
    except OSError:
        missing("models from Hugging Face")


@pytest.fixture(scope="module", autouse=True)
def read_once():
    """Reading the classifier takes seconds, and most of these tests name it."""
    classifier = cache(lambda: read_pretrained(SST2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "ensemble.naming.read_pretrained",
            lambda name: classifier() if name == SST2 else read_pretrained(name),
        )
        yield


@pytest.fixture
def folder(tmp_path):
    for file in ("config.json", "model.safetensors", "tokenizer.json"):
        shutil.copy(fetch(MINILM, file), tmp_path / file)
    return tmp_path


def fit(members, examples=TWO):
    return ensemble.BMAClassifier(members=members, cv=2).fit(*examples)


def test_the_vectors_are_those_of_the_published_onnx_export():
    import onnxruntime

    texts = ["The parcel came late again, and nobody answered.", "what a lovely shop"]
    session = onnxruntime.InferenceSession(fetch("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    ours = Encoder.of(read_pretrained(MINILM).transformer).vectors(texts).astype(float)
    for text, vector in zip(texts, ours, strict=True):
        ids = np.array([HubModel(MINILM).tokeniser.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        theirs = session.run(None, inputs)[0][0].mean(axis=0)
        assert np.corrcoef(vector, theirs)[0, 1] > 0.98


def test_a_classifier_whose_labels_are_the_classes_votes_as_published():
    head = fit([f"hf:{SST2}"]).model_.archive.contents.full.mixture.members[0].form
    scores = head.scores(head.encoder.vectors(["I love this phone", "ok"]))
    # From transformers 5.27, in single precision.
    np.testing.assert_allclose(scores, [[-4.09, 4.36], [-4.04, 4.41]], atol=0.1)


def test_a_label_map_names_the_class_of_each_output():
    texts, labels = TWO
    named = texts, [{"negative": "poor", "positive": "fine"}[label] for label in labels]
    assert fit([f"hf:{SST2}=poor/fine"], named).predict(["I adore it"]).tolist() == ["fine"]
    with pytest.raises(ensemble.InputError, match="names 'great', and the classes are fine, poor"):
        fit([f"hf:{SST2}=poor/great"], named)
    with pytest.raises(ensemble.InputError, match="worse than guessing"):
        fit([f"hf:{SST2}=fine/poor"], named)
    with pytest.raises(ensemble.InputError, match=r"2 outputs \(NEGATIVE, POSITIVE\)"):
        fit([f"hf:{SST2}=poor/fine/great"], named)


def test_a_path_that_leads_nowhere_is_not_sought_on_the_hub():
    with pytest.raises(ensemble.InputError, match="there is no folder"):
        fit(["hf:./absent"])


def test_a_class_that_the_classifier_lacks_is_learnt():
    estimator = fit([f"hf:{SST2}"], toy_corpus(90, noise=0))
    assert estimator.score(*toy_corpus(30, seed=1, noise=0)) > 0.8


def test_a_saved_model_needs_neither_the_folder_nor_its_path(folder, tmp_path_factory):
    estimator, path = fit([f"hf:{folder}"]), tmp_path_factory.mktemp("saved") / "hub.model"
    estimator.save(path)
    shutil.rmtree(folder)
    texts = ["the shop is lovely", "the app is awful \ud83d [SEP] " * 200, ""]
    full = ensemble.load(path, "full")
    np.testing.assert_array_equal(full.predict_proba(texts), estimator.predict_proba(texts))
    assert full.predict(texts[:2]).tolist() == ["positive", "negative"]
    assert list(full.member_weights) == [f"hf:{folder.name}"]
    assert list(ensemble.load(path).member_weights) == ["maxent"]
    assert not full.reads_targets


def test_weights_in_pytorchs_format_are_read_without_running_them(folder):
    torch = library("torch")
    expected = Encoder.of(read_pretrained(str(folder)).transformer)
    weights = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    torch.save({k: torch.tensor(v) for k, v in weights.items()}, folder / "pytorch_model.bin")
    assert Encoder.of(read_pretrained(str(folder)).transformer) is expected
    torch.save({"weights": shutil.which}, folder / "pytorch_model.bin")
    with pytest.raises(ensemble.InputError, match="more than weights"):
        read_pretrained(str(folder))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", json.dumps({"model_type": "gpt2"}), "'gpt2'.*bert, camembert"),
        ("config.json", "[]", "config.json"),
        ("config.json", None, "no .*config.json"),
        ("model.safetensors", "version https://git-lfs", "model.safetensors"),
        ("model.safetensors", None, "model.safetensors"),
        ("tokenizer.json", "{", "tokenizer.json"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(folder, file, content, message):
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(ensemble.InputError, match=message):
        fit([f"hf:{folder}"])
