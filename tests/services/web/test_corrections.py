import msgspec
import pytest

from stream.inputs.payloads import parse_label
from stream.insight.labellers import BY_A_MODEL
from stream.messages import Draw, Scored
from stream.services.web.corrections import LabelChange, merged
from stream.services.web.views.labels import _unswayed
from stream.store.posts import Correction
from tests.support.web import scored

DRAW = Draw(10, 20, "A")
GUESS = None


@pytest.mark.parametrize(
    ("brands", "changes", "expected"),
    [
        ("", [("negative", None, "sample")], ("negative", "sample", {})),
        (
            "",
            [("negative", None, "sample"), ("positive", None, "targeted")],
            ("positive", "sample", {}),
        ),
        ("AB", [("negative", "A", "sample")], (GUESS, "targeted", {"A": "negative"})),
        (
            "AB",
            [("negative", "A", "sample"), ("positive", "B", "sample")],
            (GUESS, "targeted", {"A": "negative", "B": "positive"}),
        ),
        (
            "AB",
            [("negative", "A", "sample"), ("positive", None, "sample")],
            ("positive", "sample", {"A": "negative"}),
        ),
        (
            "AB",
            [("positive", None, "sample"), ("negative", "A", "targeted")],
            ("positive", "sample", {"A": "negative"}),
        ),
        ("A", [("negative", "A", "targeted")], ("negative", "targeted", {"A": "negative"})),
        (
            "A",
            [("negative", "A", "targeted"), ("positive", None, "targeted")],
            ("positive", "targeted", {"A": "positive"}),
        ),
    ],
)
def test_changes_add_up_and_only_a_persons_label_of_a_random_pick_is_a_sample(
    brands, changes, expected
):
    post = msgspec.convert(scored(1, brands=dict.fromkeys(brands, "neutral")), Scored)
    latest = None
    for change in changes:
        draw = DRAW if change[2] == "sample" else None
        latest = merged(post, latest, LabelChange("1", *change, draw=draw), "Ana")
    given = GUESS if latest.guessed else latest.label
    assert (given, latest.origin, {b.name: b.label for b in latest.brands}) == expected
    assert (latest.by, latest.draw) == ("Ana", DRAW if latest.origin == "sample" else None)


def test_correcting_a_models_label_does_not_make_a_random_pick_and_review_hides_it():
    post, earlier = (
        msgspec.convert(scored(1), Scored),
        Correction("neutral", "sample", by=BY_A_MODEL),
    )
    assert merged(post, earlier, LabelChange("1", "negative"), "Ana").origin == "targeted"
    assert _unswayed({"correction": earlier}) == {"correction": None}
    assert _unswayed({"correction": Correction("neutral", by="Ana")})["correction"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ("sample", None, False, None)),
        ({"by": "Ana", "draw": DRAW}, ("sample", "Ana", False, DRAW)),
        ({"guessed": True, "draw": DRAW}, ("targeted", None, True, None)),
        ({"by": 17, "guessed": "no", "draw": [3]}, ("sample", None, False, None)),
    ],
)
def test_a_record_says_how_it_came_about_and_other_uses_of_those_names_do_no_harm(fields, expected):
    record = {"id": "1", "text": "fine", "label": "neutral", **fields}
    label = parse_label(msgspec.json.encode(record), lambda: "")
    assert (label.origin, label.by, label.guessed, label.draw) == expected
