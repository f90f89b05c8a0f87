import pytest

from stream.insight.comparison import Comparison, Shift
from stream.insight.figures import Figures
from stream.insight.overview import Overview
from stream.insight.story import Trouble, story_of
from stream.store.posts import Period

STEPS = Period(100, 112, 1)


def brand(net, volumes=(10,) * 12, series=None, shifts=()):
    figures = Figures(sum(volumes), net_sentiment=net, net_margin=0.05)
    return Comparison(figures, figures, {}, [*shifts], None, series or [net] * 12, [*volumes])


def story(chosen=None, **brands):
    return story_of(Overview(STEPS, STEPS, brand(0), [], brands), chosen)


def test_of_brands_too_close_to_rank_the_one_that_fell_is_the_subject():
    shifts = [Shift(103, 0.2, -0.2), Shift(105, -0.2, -0.8), Shift(109, -0.8, 0.1)]
    found = story(a=brand(-0.5), b=brand(-0.47, shifts=shifts), c=brand(0), few=brand(-1, [1] * 9))
    assert (found.ranked, found.worst, found.subject) == (["a", "b", "c"], ["a", "b"], "b")
    assert found.trouble == Trouble(103, 109, (0.2, -0.8), 0.1)


@pytest.mark.parametrize(
    ("volumes", "at_peak", "trouble"),
    [
        ([10] * 8 + [80, 70, 10, 10], -0.6, Trouble(108, 110, surge=8)),
        ([10] * 9 + [80, 70, 10], -0.6, Trouble(109, None, surge=8)),
        ([10] * 8 + [80, 70, 10, 10], 0.6, None),
        ([0] * 7 + [10, 80, 70, 10, 10], -0.6, None),
    ],
    ids=["over", "lasting", "cheerful", "newly collected"],
)
def test_a_surge_is_trouble_if_it_is_sour_and_follows_a_calm(volumes, at_peak, trouble):
    assert story("a", a=brand(-0.5, volumes, [at_peak] * 12)).trouble == trouble


def test_the_lowest_brand_has_a_time_since_when_it_has_mostly_been_last():
    brands = {"a": brand(-0.3, series=[0.5] * 4 + [None] + [-0.7] * 7), "b": brand(0)}
    assert story(**brands).last_since == 105
    assert story("b", **brands).last_since is None
