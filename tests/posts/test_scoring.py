from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

import ensemble
from stream.posts.brands import Brands
from stream.posts.messages import Post
from stream.posts.scoring import score_posts
from stream.settings.brands import Brand

NOW = "2026-01-01T00:00:00Z"


@pytest.fixture(scope="module")
def model():
    return ensemble.load()


@pytest.fixture(scope="module")
def brands():
    return Brands([Brand(name=name) for name in ("Acme", "Rivalco", "Best Buy", "Hell Pizza")])


def score(model, brands, *texts):
    posts = [Post(str(number), text) for number, text in enumerate(texts)]
    return score_posts(model, brands, posts, [NOW] * len(posts))


@pytest.mark.parametrize(
    "text",
    [
        "Rivalco is awful, but Acme is great",
        "I love Acme. Rivalco? They are terrible.",
        "Acme is much better than Rivalco",
        "Rivalco is slower than Acme",
        "I prefer Acme to Rivalco",
        "Switched from Rivalco to Acme and I love it",
    ],
)
def test_each_brand_gets_its_own_label(model, brands, text):
    (message,) = score(model, brands, text).messages
    labels = {brand.name: brand.label for brand in message.brands}
    assert labels == {"Acme": "positive", "Rivalco": "negative"}


def test_a_name_carries_no_sentiment(model, brands):
    texts = [f"Went to {name} today" for name in ("Best Buy", "Hell Pizza", "Acme")]
    assert len(np.unique(score(model, brands, *texts).probabilities, axis=0)) == 1
    assert len(np.unique(score(model, Brands(), *texts).probabilities, axis=0)) == 3


@pytest.mark.parametrize("frame", ["{} hi", "so {}'s ok", "{}.com", "{}!!", "{}-x", "a {} {}"])
def test_a_plain_handle_needs_no_mask(model, frame):
    brands = Brands([Brand(name="Love", match=["@LOVE"])])
    batch = score(model, brands, frame.replace("{}", "@LOVE"), frame.replace("{}", "@brand"))
    assert batch.mention_posts.tolist() == [0]
    assert batch.probabilities[0].tolist() == batch.probabilities[1].tolist()


def test_a_message_keeps_the_post_as_it_was(model, brands):
    post = Post("1", "I love Acme &amp; co", NOW, "en", "me", "https://a.example", "x", "replay")
    (message,) = score_posts(model, brands, [post], ["then"]).messages
    assert msgspec.structs.asdict(post).items() <= msgspec.structs.asdict(message).items()
    assert (message.received_at, message.model) == ("then", model.version)
    expected = model.predict_proba(["I love @brand & co"])[0]
    assert list(message.probabilities) == model.classes_.tolist()
    assert list(message.probabilities.values()) == pytest.approx(expected, abs=1e-6)
    assert message.confidence == message.probabilities[message.label]
    assert message.confidence == round(message.confidence, 6)


def test_the_arrays_agree_with_the_messages(model, brands):
    batch = score(model, brands, "Rivalco is awful, but Acme is great", "hello", "I hate Acme")
    assert model.classes_[batch.labels].tolist() == [m.label for m in batch.messages]
    assert batch.confidences.tolist() == [m.confidence for m in batch.messages]
    assert batch.mention_posts.tolist() == [0, 0, 2]
    scores = [brand for message in batch.messages for brand in message.brands]
    assert [brands.names[index] for index in batch.mention_brands] == [s.name for s in scores]
    assert model.classes_[batch.mention_labels].tolist() == [s.label for s in scores]
    confidences = batch.mention_probabilities[range(3), batch.mention_labels]
    assert confidences.tolist() == [s.confidence for s in scores]


def test_no_posts(model, brands):
    assert score(model, brands).messages == []


def test_other_numbers_of_classes_and_a_label_that_is_not_the_likeliest(brands):
    model = SimpleNamespace(
        classes_=np.array(["negative", "positive"]),
        version="0",
        predict_proba=lambda texts: np.array([[0.6, 0.4]], np.float32),
        decide=lambda probabilities: np.array([1]),
    )
    (message,) = score(model, brands, "Acme").messages
    assert message.probabilities == {"negative": 0.6, "positive": 0.4}
    assert (message.label, message.confidence) == ("positive", 0.4)
