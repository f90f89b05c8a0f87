import json
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from ensemble.encoder.input_embeddings import input_embeddings
from ensemble.errors import InputError
from ensemble.estimator import BMAClassifier, make_examples
from ensemble.lstm.inputs import MOST_DIMENSIONS, load_inputs
from ensemble.text.vectors import PieceVectors, bundled_vectors

TABLE = np.arange(8, dtype=np.float16).reshape(4, 2)
WORD_PIECES = {"vocab": {"go": 0, "##od": 1, "bad": 2}, "continuing_subword_prefix": "##"}


def save_encoder(folder, vocabulary, table=TABLE, name="bert.embeddings.word_embeddings.weight"):
    if isinstance(vocabulary, str):
        (folder / "vocab.txt").write_text(vocabulary, "utf-8")
    else:
        (folder / "tokenizer.json").write_text(json.dumps({"model": vocabulary}))
    save_file({name: table, "pooler.weight": TABLE}, folder / "model.safetensors")
    return str(folder)


@pytest.mark.parametrize(
    "vocabulary",
    [
        "go\n##od\nbad\n",
        WORD_PIECES,
        {"vocab": {"Ġbad": 2, "Ġgo": 0, "od": 1}},
        {"vocab": [["▁go", -1], ["od", -2], ["▁bad", -3]]},
    ],
    ids=["vocab.txt", "word pieces", "byte pairs", "sentence pieces"],
)
def test_every_kind_of_vocabulary_is_spelt_as_berts(tmp_path, vocabulary):
    pieces, vectors = input_embeddings(save_encoder(tmp_path, vocabulary))
    assert pieces == ["go", "##od", "bad"]
    assert vectors.tolist() == TABLE[:3].tolist()


@pytest.mark.parametrize(
    "encoder",
    [
        {"vocabulary": {}},
        {"vocabulary": "a\nb\nc\nd\ne\n"},
        {"vocabulary": WORD_PIECES, "name": "convolution.weight"},
        {"vocabulary": WORD_PIECES, "table": TABLE * np.nan},
    ],
)
def test_an_unusable_encoder_is_refused(tmp_path, encoder):
    with pytest.raises(InputError, match="Cannot read embeddings"):
        input_embeddings(save_encoder(tmp_path, **encoder))


def test_a_half_downloaded_encoder_is_refused(tmp_path):
    save_encoder(tmp_path, WORD_PIECES)
    (tmp_path / "model.safetensors").write_bytes(b"version 1")
    with pytest.raises(InputError, match="Cannot read embeddings"):
        input_embeddings(str(tmp_path))


def test_a_missing_extra_names_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(InputError, match=r'pip install "polarity-stream\[hub\]"'):
        input_embeddings(str(tmp_path))


def test_foreign_pieces_are_spelt_longest_first():
    known = PieceVectors(["go", "g", "##od", "##o", "#"], np.float32([[2], [9], [4], [7], [1]]))
    spelt = known.spell(["go", "good", "##odo", "goods", "od", "#", "##"])
    assert spelt.ravel().tolist() == [2, 3, 5.5, 0, 0, 1, 0]


def test_a_wide_encoder_is_reduced_and_lined_up_with_the_models_pieces(tmp_path):
    pieces = bundled_vectors().pieces[1000:1400]
    words = [piece for piece in pieces if piece.isalpha()]
    table = np.random.default_rng(0).normal(size=(len(words), 200)).astype("f")
    table[1] = table[0]
    corpus = make_examples(BMAClassifier(), words[:3], [0, 1, 1]).corpus

    inputs = load_inputs(save_encoder(tmp_path, "\n".join(words), table), corpus)
    first, twin, other = inputs.vectors[corpus.analysis.pieces.values >> 1].tolist()
    assert first == twin != other
    assert (len(first), inputs.coverage) == (MOST_DIMENSIONS, 1)
