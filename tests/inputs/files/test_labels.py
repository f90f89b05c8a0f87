import gzip
import json

import pytest

from ensemble.errors import InputError
from stream.messages import BrandLabel, Labeled, Post

NAMES = {
    "N": "very_negative",
    "n": "negative",
    "0": "neutral",
    "p": "positive",
    "P": "very_positive",
}


def column(values, name="label"):
    return f"text,{name}\n" + "".join(f"a post,{value}\n" for value in values.split(","))


def labels(posts):
    return [post.label for post in posts]


@pytest.mark.parametrize(
    ("values", "expected", "reading"),
    [
        (" Negative,NEUTRAL,positive.", "n0p", "1 negative, 1 neutral, 1 positive"),
        ("neg,neu,POS", "n0p", "neg=negative"),
        ("négatif,Very Negative,very-positive,__label__pos", "nNPp", "négatif=negative"),
        ("1,0", "pn", "as 0/1:"),
        ("0.0,1.0,2.0", "n0p", "as 0/1/2:"),
        ("LABEL_0,LABEL_1,LABEL_2", "n0p", "as 0/1/2:"),
        ("0,2,4", "n0p", "as 0/2/4:"),
        ("0,4", "np", "as 0/4:"),
        ("−1,0,+1", "n0p", "as -1/0/1:"),
        ("0,1,2,3,4", "Nn0pP", "as 0 to 4:"),
        ("1,2,3,4,5", "nn0pp", "as stars:"),
        ("1,5", "np", "as stars:"),
        ("1 star,★★★☆☆,4/5", "n0p", "3 stars=neutral"),
    ],
)
def test_labels_are_read_and_the_reading_is_told(read, values, expected, reading):
    assert labels(read(column(values), labels=True)) == [NAMES[letter] for letter in expected]
    assert reading in read.said


def test_the_last_row_can_change_what_the_first_means(read):
    assert read(column("1," + "0," * 30_000 + "2"), labels=True)[0].label == "neutral"


def test_a_column_of_stars_settles_a_partial_scale(read):
    assert labels(read(column("2,4", "Stars"), labels=True)) == ["negative", "positive"]


@pytest.mark.parametrize(
    ("values", "label_map", "message"),
    [
        ("0,2", None, "are 0, 2, which is ambiguous.*--label-map"),
        ("1,2,3", None, "are 1, 2, 3, which is ambiguous"),
        ("1,1", None, "ambiguous"),
        ("0,1", "0=positive", "ambiguous"),
        ("pos,mixed,spam", None, r"'mixed', 'spam' \(first on line 3\).*--label-map"),
        ("true,false", None, "unknown labels"),
        ("pos", "pos=happy", "Cannot read 'pos=happy' in --label-map"),
        (",", None, "no labels found"),
    ],
)
def test_doubt_is_an_error_that_names_the_values(read, values, label_map, message):
    with pytest.raises(InputError, match=message):
        read(column(values), labels=True, label_map=label_map)


def test_the_map_names_and_drops_labels(read):
    posts = read(column("1,2,Mixed"), labels=True, label_map="1=neg, 2=positive,mixed=drop")
    assert labels(posts) == ["negative", "positive"]
    assert "1 dropped by --label-map (line 4)" in read.said
    assert labels(read(column("1,3,5"), labels=True, label_map="3=drop")) == labels(posts)
    assert labels(read(column("0,9,1"), labels=True, label_map="9=drop")) == labels(posts)


def test_rows_without_a_label_are_reported_or_kept(read):
    assert len(read(column("pos,,N/A"), labels=True)) == 1
    assert "2 unlabelled (lines 3, 4)" in read.said
    kept = read(column("pos,,N/A"), labels=True, keep_unlabeled=True)
    assert list(map(type, kept)) == [Labeled, Post, Post]


def test_predictions_are_not_taken_for_labels(read):
    with pytest.raises(InputError, match="no labels found"):
        read(column("pos", "predicted_label"), labels=True)


def test_a_label_file_is_found_and_paired_line_by_line(read, tmp_path):
    (tmp_path / "val_labels.txt.gz").write_bytes(gzip.compress(b"0\n1\n1\n0\n"))
    posts = read("text\n\nid,text\n\n", "val_text.txt", labels=True)
    assert [(post.text, post.label) for post in posts] == [
        ("text", "negative"),
        ("id,text", "positive"),
    ]


@pytest.mark.parametrize(("content", "message"), [("neg\n", "ends before"), ("neg\n" * 3, "left")])
def test_a_label_file_of_another_length_is_refused(read, tmp_path, content, message):
    (tmp_path / "y").write_text(content)
    with pytest.raises(InputError, match=message):
        read("a\nb\n", "x.txt", labels=True, label_file=(tmp_path / "y",))


@pytest.mark.parametrize("name", ["reviews.neg", "train_Negative.txt", "neg/a.txt"])
def test_a_path_can_name_the_class(read, name):
    assert labels(read("dull\n", name, labels=True)) == ["negative"]


def test_a_label_column_beats_the_name(read):
    assert labels(read(column("pos"), "negative.csv", labels=True)) == ["positive"]


def test_json_keeps_origin_and_brands_and_may_label_a_native_payload(read):
    ours = Labeled(
        "1", "a", label="negative", origin="targeted", brands=[BrandLabel("A", "neutral")]
    )
    documents = [
        {
            "id": "1",
            "text": "a",
            "label": "negative",
            "origin": "targeted",
            "brands": [{"name": "A", "label": "neutral"}],
        },
        {"id_str": "2", "text": "b…", "extended_tweet": {"full_text": "b c"}, "sentiment": "pos"},
        {"text": "d", "label": "neu", "origin": "LHR"},
    ]
    first, second, third = read("\n".join(map(json.dumps, documents)), "a.jsonl", labels=True)
    assert first == ours
    assert (second.text, second.label, third.origin) == ("b c", "positive", "sample")


def test_the_pages_export_keeps_its_corrections_out_of_the_random_sample(read):
    rows = "a,neutral,negative,targeted\nb,neutral,positive,sample\n"
    posts = read(f"text,predicted_label,label,origin\n{rows}", labels=True)
    assert [post.origin for post in posts] == ["targeted", "sample"]
    assert "origin from 'origin'" in read.said
