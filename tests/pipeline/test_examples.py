import pytest

from ensemble.text.targets import TARGET
from stream.messages import BrandLabel, Labeled
from stream.pipeline.examples import training_examples
from stream.settings.brands import Brand
from stream.watch.brands import Brands
from tests.watch.brands.support import clauses_of, masked


@pytest.fixture(scope="module")
def brands():
    return Brands([Brand(name="Acme"), Brand(name="Rivalco")])


def rows(brands, text, label, origin="sample", **brand_labels):
    labels = [BrandLabel(*pair) for pair in brand_labels.items()]
    examples = training_examples(
        [Labeled("1", text, label=label, origin=origin, brands=labels)], brands
    )
    assert set(examples.ids) == {"1"}
    return list(zip(examples.texts, examples.labels, examples.sampled, strict=True))


def test_a_post_trains_masked(brands):
    assert rows(brands, "Acme is ok", "neutral") == [("@brand is ok", "neutral", True)]
    assert rows(Brands(), "Acme", "neutral", "targeted") == [("Acme", "neutral", False)]


def test_a_brands_label_trains_on_its_clauses_and_never_judges(brands):
    text = "Rivalco is awful, but Acme is great"
    assert rows(brands, text, "neutral", acme="positive", Unknown="negative") == [
        (masked(brands, text), "neutral", True),
        (clauses_of(brands, text)["Acme"], "positive", False),
    ]


def test_a_brands_label_wins_where_its_text_is_the_whole_post(brands):
    assert rows(
        brands, "Acme and Rivalco, ugh", "neutral", Acme="negative", Rivalco="negative"
    ) == [("@brand and @brand, ugh", "negative", True)]


def test_each_labelled_brand_is_also_an_example_with_it_marked(brands):
    labels = [BrandLabel("acme", "positive"), BrandLabel("Unknown", "negative")]
    posts = [
        Labeled("1", "Acme has no label of its own", label="neutral"),
        Labeled("2", "Unlike Rivalco, Acme works", label="neutral", brands=labels),
    ]
    [(text, label)] = training_examples(posts, brands).towards

    assert (text.replace(" ", ""), label) == (f"Unlike@brand,{TARGET}works", "positive")
    assert training_examples(posts, Brands()).towards == []


def test_order_is_kept_over_many_posts(brands):
    posts = (Labeled(str(n), f"Acme {n}", label="neutral") for n in range(4500))
    examples = training_examples(posts, brands)
    assert examples.texts == [f"@brand {n}" for n in range(4500)]
    assert examples.ids == [str(n) for n in range(4500)]


def test_the_models_own_guess_is_never_learnt(brands):
    text, given = "Rivalco is awful, but Acme is great", [BrandLabel("Acme", "positive")]
    post = Labeled("1", text, label="neutral", origin="targeted", brands=given, guessed=True)
    examples = training_examples([post], brands)
    assert (examples.texts, examples.labels) == ([clauses_of(brands, text)["Acme"]], ["positive"])
    assert [label for _, label in examples.towards] == ["positive"]
