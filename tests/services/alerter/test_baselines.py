import itertools
from functools import partial

import pytest

from stream.insight.spikes.counts import Frame
from stream.services.alerter.baselines import KeptBaselines
from stream.store.posts import DAY, PostQuery
from tests.support.web import NOON, add, scored, store_at


@pytest.mark.parametrize(("seconds_taken", "baseline"), [(0.5, 2), (2, 1)])
def test_only_a_baseline_that_was_slow_to_count_is_kept(tmp_path, seconds_taken, baseline):
    def counts():
        frame = Frame(kept, NOON - DAY, NOON + 60, live_only=False)
        return frame.by_hour(PostQuery()).sum(), frame.by_minute(PostQuery()).sum()

    with store_at(tmp_path / "posts.sqlite") as store:
        kept = KeptBaselines(store, partial(next, itertools.count(step=seconds_taken)))
        add(store, scored(1, "first", at=NOON))
        assert counts() == (1, 1)
        add(store, scored(2, "second", at=NOON))
        assert counts() == (baseline, 2)
        kept.hold_to("another model")
        assert counts() == (2, 2)
