from collections import Counter

import pytest

from benchmarks import study
from benchmarks.study import datasets
from benchmarks.study.published import REVIEW_SETS, TWEET_SAMPLES


@pytest.mark.parametrize("name", REVIEW_SETS)
def test_each_reader_finds_the_papers_counts(shared, name):
    rows = getattr(datasets, name)(shared / "data")
    labels = Counter(label for text, label in rows if text.strip())
    assert (labels["negative"], labels["positive"]) == REVIEW_SETS[name].counts


def test_an_airline_sample_is_fixed_by_its_seed(shared):
    counts = TWEET_SAMPLES["airline397"].counts
    first, again, other = (datasets.airline_sample(shared / "data", counts, s) for s in (0, 0, 1))
    assert first == again != other
    assert Counter(label for _, label in first) == {"negative": 105, "positive": 292}


def test_a_stopped_run_resumes(monkeypatch, tmp_path):
    def stop():
        raise KeyboardInterrupt

    experiments = {"first": lambda: {"figure": 1}, "second": stop}
    monkeypatch.setattr(study, "experiments", lambda data, runs: experiments)
    with pytest.raises(KeyboardInterrupt):
        study.run(tmp_path, tmp_path)
    experiments.update(first=stop, second=lambda: {"figure": 2})
    assert study.run(tmp_path, tmp_path) == {"first": {"figure": 1}, "second": {"figure": 2}}
