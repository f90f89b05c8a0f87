"""Small real models and labels, for tests of the `models` topic and the trainer."""

import pytest


@pytest.fixture(scope="session")
def small_models():
    """Four models of different versions that fit in a moment."""
    import ensemble

    def fit(count):
        posts = sample_labels(count)
        classifier = ensemble.BMAClassifier(preset="paper", members=["nb"])
        return classifier.fit([post["text"] for post in posts], [post["label"] for post in posts])

    return [fit(count).model_ for count in (60, 70, 80, 90)]


@pytest.fixture
def model_store(kafka_settings, topics):
    from stream.models.store import ModelStore

    with ModelStore(kafka_settings) as store:
        yield store


def sample_labels(stop, start=0):
    """Posts of the bundled sample, as the dicts that go to `labeled`."""
    from stream.demo.sample import sample_posts

    posts = list(sample_posts(stop))[start:]
    return [{"id": post.id, "text": post.text, "label": post.label} for post in posts]
