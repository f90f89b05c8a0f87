import msgspec
import pytest

from stream.messages import Scored
from stream.services.web.corrections import LabelChange, merged
from tests.support.web import scored


@pytest.mark.parametrize(
    ("brands", "changes", "expected"),
    [
        ("", [("negative", None, "sample")], ("negative", "sample", {})),
        (
            "",
            [("negative", None, "sample"), ("positive", None, "targeted")],
            ("positive", "sample", {}),
        ),
        ("AB", [("negative", "A", "sample")], ("neutral", "targeted", {"A": "negative"})),
        (
            "AB",
            [("negative", "A", "sample"), ("positive", "B", "sample")],
            ("neutral", "targeted", {"A": "negative", "B": "positive"}),
        ),
        (
            "AB",
            [("negative", "A", "sample"), ("positive", None, "sample")],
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
        latest = merged(post, latest, LabelChange("1", *change), "Ana")
    assert (latest.label, latest.origin, {b.name: b.label for b in latest.brands}) == expected
