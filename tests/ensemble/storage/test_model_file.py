import hashlib
import io
import json
import pickle
import random
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import ensemble
from ensemble.errors import NewerModelError
from tests.support.toy import toy_corpus

TEXTS = toy_corpus(30, seed=9)[0]


def rewritten(model, change):
    """The model's file, after `change(manifest, entries)`."""
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as file:
        entries = {name: file.read(name) for name in file.namelist()}
    manifest = json.loads(entries["model.json"])
    change(manifest, entries)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name, data in (entries | {"model.json": json.dumps(manifest)}).items():
            file.writestr(name, data)
    return buffer.getvalue()


def test_a_saved_model_comes_back_the_same(toy_model, tmp_path):
    toy_model.save(tmp_path / "toy.model")
    loaded = ensemble.load(tmp_path / "toy.model")
    np.testing.assert_array_equal(loaded.predict_proba(TEXTS), toy_model.predict_proba(TEXTS))
    assert loaded.describe() == toy_model.describe()
    assert [path.name for path in tmp_path.iterdir()] == ["toy.model"]


def test_the_version_follows_the_content(toy_model):
    def fit(seed):
        estimator = ensemble.BMAClassifier(members=["nb", "crf"], cv=2)
        return estimator.fit(*toy_corpus(150, seed=seed)).model_.version

    assert fit(0) == toy_model.version != fit(1)


@pytest.mark.slow
def test_scoring_imports_no_training_library():
    program = (
        "import sys, ensemble; ensemble.load().predict(['a']);"
        "print(*{'sklearn', 'pycrfsuite', 'jax', 'stream'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


@pytest.mark.slow
def test_a_trainer_starts_without_the_libraries_that_only_its_fits_need():
    program = (
        "import sys, stream.services.trainer.agent; print(*{'numba', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_a_model_survives_the_copying_that_joblib_does(toy_model):
    copy = pickle.loads(pickle.dumps(toy_model))
    np.testing.assert_array_equal(copy.predict_proba(TEXTS), toy_model.predict_proba(TEXTS))


def test_a_newer_format_asks_for_an_upgrade(toy_model):
    with pytest.raises(NewerModelError, match="Upgrade"):
        ensemble.Model.from_bytes(rewritten(toy_model, lambda file, _: file.update(format=99)))


def first_form(manifest):
    return manifest["contents"]["mixture"]["members"][0]["form"]


def alter_an_array(manifest, entries):
    name = first_form(manifest)["weights"]["sha256"]
    entries[name] = bytes(len(entries[name]))


def point_past_a_table(manifest, entries):
    words = manifest["contents"]["text"]["words"]
    data = np.full(words["shape"], 10**9, np.int64).tobytes()
    words["sha256"] = hashlib.sha256(data).hexdigest()
    entries[words["sha256"]] = data


@pytest.mark.parametrize(
    "change",
    [
        alter_an_array,
        point_past_a_table,
        lambda file, entries: entries.pop(first_form(file)["keys"]["sha256"]),
        lambda file, _: first_form(file)["bias"].update(dtype="|O"),
        lambda file, _: first_form(file)["weights"]["shape"].reverse(),
        lambda file, _: file["contents"]["classes"].pop(),
        lambda file, _: file["contents"]["mixture"]["members"].clear(),
    ],
)
def test_parts_that_do_not_fit_are_refused(toy_model, change):
    with pytest.raises(ensemble.ModelFileError, match="damaged"):
        ensemble.Model.from_bytes(rewritten(toy_model, change))


def test_a_cut_or_corrupted_file_is_refused_or_unharmed(toy_model):
    data, chance = toy_model.to_bytes(), random.Random(0)
    for cut in (b"", data[:100], data[:-30], pickle.dumps({"a": 1})):
        with pytest.raises(ensemble.ModelFileError):
            ensemble.Model.from_bytes(cut)
    for _ in range(60):
        damaged = bytearray(data)
        damaged[chance.choice([chance.randrange(len(data)), -chance.randrange(1, 900)])] ^= 0xFF
        try:
            version = ensemble.Model.from_bytes(bytes(damaged)).version
        except ensemble.ModelFileError:
            continue
        assert version == toy_model.version


def test_paths_that_cannot_be_used_are_named(toy_model, tmp_path):
    with pytest.raises(ensemble.ModelFileError, match="absent"):
        ensemble.load(tmp_path / "absent")
    with pytest.raises(ensemble.InputError, match="Cannot write"):
        toy_model.save(tmp_path / "absent" / "toy.model")
