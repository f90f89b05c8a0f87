"""Counting what a rule would match in a store that is larger than its sample."""

import pytest

from stream.insight import brand_preview
from stream.insight.brand_preview import BrandPreviewer
from stream.settings.brands import Brand
from tests.support.web import NOON, add, delete, scored, store_at


@pytest.fixture
def store(new_file_address, monkeypatch):
    monkeypatch.setattr(brand_preview, "_NEWEST", 50)
    texts = ["a rareco post"] * 3 + ["acme flight"] * 600 + ["acme river"] * 600 + ["rain"] * 800
    with store_at(new_file_address()) as opened:
        add(opened, *(scored(n, text, at=NOON + n) for n, text in enumerate(texts)))
        yield opened


def test_a_rare_brand_is_counted_and_a_common_one_estimated(store):
    previewer = BrandPreviewer(store, sample_size=500)
    rare = previewer.preview(Brand(name="Rareco"))
    assert (rare.matches.posts, rare.posts, rare.gained) == (3, 2003, None)
    assert rare.examined < rare.posts

    # The newest posts that say "acme" are all about the river, which must not sway the count.
    edit = previewer.preview(Brand(name="Acme", exclude=["river"]), saved=Brand(name="Acme"))
    assert (edit.matches.posts, edit.lost.posts) == pytest.approx((600, 600), abs=150)
    assert {each.post.text for each in edit.matches.examples} == {"acme flight"}
    assert edit.gained == (0, [])


def test_a_deleted_post_is_never_shown_from_the_kept_sample(store):
    previewer = BrandPreviewer(store)
    assert len(previewer.preview(Brand(name="Rareco")).matches.examples) == 3
    delete(store, "1")
    examples = previewer.preview(Brand(name="Rareco")).matches.examples
    assert [each.post.id for each in examples] == ["2", "0"]


def test_a_handle_is_missed_only_if_it_would_add_much_to_its_brand(store):
    texts = ["@Up_Airways late"] * 9 + ["@northernair lost it"] * 6 + ["@acmehelp hi"] * 20
    texts += ["@rarecohelp hi"] * 4 + ["Zest, @zesthelp"] * 8
    add(store, *(scored(f"tag{n}", text, at=NOON) for n, text in enumerate(texts)))
    names = ["Northern Airlines", "Up Airways", "Acme", "Rareco", "Zest"]
    previewer = BrandPreviewer(store)

    assert previewer.missed_tags([Brand(name=name) for name in names]) == (
        [("Up Airways", "@up_airways", 9), ("Northern Airlines", "@northernair", 6)],
        True,
    )
    for rule in ({"match": ["@up_airways"]}, {"exclude": ["@up_airways"]}):
        assert previewer.missed_tags([Brand(name="Up Airways", **rule)]) == ([], True)
