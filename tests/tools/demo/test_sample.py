import pytest

import ensemble
from ensemble.adaptation import challenge
from ensemble.encoder.reuse import reusing_vectors
from stream.insight.labellers import BY_A_MODEL
from stream.messages import Labeled
from stream.pipeline import Pipeline
from stream.pipeline.examples import training_examples
from stream.settings import Settings, load_settings
from stream.tools.demo import plan
from stream.tools.demo.sample import BRAND_RULES, sample_posts, sample_week
from stream.watch.brands import Brands

WEEK = sample_week()
POSTS = [post for _, post in WEEK]


@pytest.fixture(scope="module")
def brands():
    return Brands(load_settings(BRAND_RULES).brands)


def test_the_week_is_in_order_and_only_reposts_repeat_a_text():
    offsets = [offset for offset, _ in WEEK]
    originals = {f"RT @{post.author.removesuffix('.example')}: {post.text}" for post in POSTS}
    reposts = {post.text for post in POSTS if post.text.startswith("RT @")}
    texts = [post.text for post in POSTS if post.text not in reposts]

    assert offsets == sorted(offsets) and {offset.days for offset in offsets} == set(range(7))
    assert len(set(texts)) == len(texts) > 1000
    assert reposts and reposts <= originals


def test_every_post_names_a_brand_and_has_labels_that_the_starter_knows(brands):
    by_brand = [each for post in POSTS for each in post.brands]

    assert brands.named_in([post.text for post in POSTS]).all()
    assert {post.by for post in POSTS} == {BY_A_MODEL}
    assert {each.name for each in by_brand} == set(brands.names)
    assert {each.label for each in POSTS + by_brand} == {"negative", "neutral", "positive"}


def test_any_number_of_posts_can_be_had_each_with_an_id_of_its_own():
    posts = list(sample_posts(3000))

    assert len({post.id for post in posts}) == 3000
    assert posts[:50] == POSTS[:50]


@pytest.mark.slow
@pytest.mark.parametrize("effort", ["fast", "full"])
def test_the_demos_labels_pass_the_gate_with_room_to_spare(brands, effort):
    history = plan.sample(Settings(), None, None, watched=False).history
    examples = training_examples([post for post in history if isinstance(post, Labeled)], brands)

    starter, latest = ensemble.load(effort=effort), [post.bare() for post in POSTS[-300:]]

    def brands_opposite_to_their_posts(model):
        scored = Pipeline(brands).match(latest, [""] * len(latest)).score(model).messages()
        sides = [{each.label, each.brands[0].label} for each in scored if len(each.brands) == 1]
        return sides.count({"negative", "positive"})

    towards = examples.towards if effort == "full" else ()
    with reusing_vectors():
        decision, winner = challenge(
            starter, examples.texts, examples.labels, examples.sampled, towards=towards
        )
        before, after = map(brands_opposite_to_their_posts, (starter, winner))

    assert decision.promoted and decision.contradiction is None
    assert decision.p_champion < 0.01
    # Its brands' own labels are all from comparisons, and must not turn the plain posts' brands.
    assert after <= before + 5
