import pytest

import ensemble
from ensemble import InputError, read_word_lists


def written(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_word_lists_in_any_usual_encoding(tmp_path, encoding):
    liked = "; a comment\r\n;\r\n# Another\r\n\r\n Good \r\n;)\r\nwell made\r\nenvious"
    lexicon = read_word_lists(
        written(tmp_path / "liked", liked, encoding),
        written(tmp_path / "disliked", "naïve\n#fail\nenvious\n", encoding),
    )
    assert lexicon == {"good": 2, ";)": 2, "naïve": -2, "#fail": -2}


def test_one_list_is_enough(tmp_path):
    assert read_word_lists(None, written(tmp_path / "disliked", "bad")) == {"bad": -2}


@pytest.mark.parametrize("content", ["", "; only a comment", "good\t2\nbad\t-2", "PK\0\0\nword"])
def test_a_file_that_is_no_word_list(tmp_path, content):
    with pytest.raises(InputError, match="one word a line"):
        read_word_lists(written(tmp_path / "list", content), None)


def test_a_missing_list_and_the_same_list_twice(tmp_path):
    with pytest.raises(InputError, match="Check the path"):
        read_word_lists(tmp_path / "absent", None)
    path = written(tmp_path / "list", "good")
    with pytest.raises(InputError, match="one list for each polarity"):
        read_word_lists(path, path)


def test_a_users_words_reach_the_saved_model(tmp_path):
    lexicon = read_word_lists(
        written(tmp_path / "liked", "zorp\nflim"), written(tmp_path / "disliked", "grak\nvonk")
    )
    texts = [f"{word} {'very ' * number}" for word in ("zorp", "grak") for number in range(10)]
    classifier = ensemble.BMAClassifier(members=["dictionary"], lexicon=lexicon)
    classifier.fit(texts, ["positive"] * 10 + ["negative"] * 10).save(tmp_path / "model")
    # Neither word is in the training texts.
    predictions = ensemble.load(tmp_path / "model").predict(["flim", "vonk"])
    assert predictions.tolist() == ["positive", "negative"]


def test_hu_and_lius_lists(shared):
    folder = shared / "data" / "opinion_lexicon"
    lexicon = read_word_lists(folder / "positive-words.txt", folder / "negative-words.txt")
    # Three of their words are in both lists.
    assert len(lexicon) == 2006 + 4783 - 2 * 3
    assert lexicon["abound"] > 0 > lexicon["naïve"]
