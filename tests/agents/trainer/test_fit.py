import os
import subprocess
import sys

import psutil
import pytest

from stream.agents.trainer.fit import Fit, FitError
from stream.posts.examples import Examples
from stream.settings.trainer import TrainerSettings
from tests.support.kafka import wait_until

EXAMPLES = Examples(["good", "bad"], ["positive", "negative"], [True, True], ["1", "2"])


def fit_children(parent):
    return [child for child in parent.children() if "fit_process" in " ".join(child.cmdline())]


@pytest.mark.parametrize(
    ("limit", "outcome"),
    [({"fit_memory_mb": 20}, "out_of_memory"), ({"fit_timeout": 0.01}, "timed_out")],
)
def test_a_fit_past_a_limit_is_ended_with_the_setting_to_change(small_models, limit, outcome):
    with pytest.raises(FitError, match=f"raise trainer.{next(iter(limit))}") as failure:
        Fit(small_models[0], EXAMPLES, TrainerSettings(**limit)).result()

    assert failure.value.outcome == outcome
    assert not fit_children(psutil.Process())


def test_a_crash_is_reported_with_the_childs_last_words():
    class Damaged:
        def to_bytes(self):
            return b"not a model"

    with pytest.raises(FitError, match=r"status 1.*ModelFileError") as failure:
        Fit(Damaged(), EXAMPLES, TrainerSettings()).result()

    assert failure.value.outcome == "crashed"


def test_the_child_ends_when_its_lifeline_closes_as_it_does_at_the_parents_death():
    lifeline, held_end = os.pipe()
    command = [sys.executable, "-m", "stream.agents.trainer.fit_process", str(lifeline)]
    # With its input left open, the child has no other reason to end.
    with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[lifeline]) as child:
        os.close(lifeline)
        wait_until(lambda: psutil.Process(child.pid).num_threads() > 1)
        assert child.poll() is None
        os.close(held_end)

        assert child.wait(60) == 1
