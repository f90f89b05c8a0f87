import psutil
import pytest

import ensemble
from ensemble.encoder.reuse import reusing_vectors
from ensemble.text.targets import mark
from stream.pipeline.examples import LabelledTexts
from stream.services.trainer import fit_process
from stream.services.trainer.accuracy import LiveAccuracy
from stream.services.trainer.fit import ChallengerFit, FitError
from stream.settings.trainer import TrainerSettings
from tests.support.processes import with_argument
from tests.support.toy import toy_corpus

pytestmark = pytest.mark.slow

EXAMPLES = LabelledTexts(["good", "bad"], ["positive", "negative"], [True, True], ["1", "2"])


@pytest.mark.parametrize(
    ("limit", "outcome"),
    [({"fit_memory_mb": 20}, "out_of_memory"), ({"fit_timeout": 0.01}, "timed_out")],
)
def test_a_fit_past_a_limit_is_ended_with_the_setting_to_change(
    small_models, vectors, limit, outcome
):
    with pytest.raises(FitError, match=f"raise trainer.{next(iter(limit))}") as failure:
        ChallengerFit(small_models[0], EXAMPLES, TrainerSettings(**limit), vectors).result()

    assert failure.value.outcome == outcome
    assert not with_argument(fit_process.__name__, psutil.Process().children())


def test_a_crash_is_reported_with_the_childs_last_words(vectors):
    class Damaged:
        effort = "fast"

        def to_bytes(self):
            return b"not a model"

    with pytest.raises(FitError, match=r"status 1.*ModelFileError") as failure:
        ChallengerFit(Damaged(), EXAMPLES, TrainerSettings(), vectors).result()

    assert failure.value.outcome == "crashed"


def contrary_examples(count):
    """Labels that any base gets wrong, so that a challenger is sure to win."""
    texts, labels = toy_corpus(count, noise=0)
    opposite = {"negative": "positive", "neutral": "neutral", "positive": "negative"}
    return LabelledTexts(texts, [opposite[label] for label in labels], [True] * count, texts)


def test_a_label_is_encoded_once_for_live_accuracy_and_fits_alike(vectors, encoded_texts):
    champion, examples = ensemble.load(effort="full"), contrary_examples(150)
    early = LabelledTexts(examples.texts[:50], examples.labels[:50], [True] * 50, examples.ids[:50])
    fingerprints = {post_id: hash(post_id) for post_id in examples.ids}
    accuracy = LiveAccuracy(1000, vectors)
    accuracy.judge(champion, early, fingerprints)
    assert len(encoded_texts) == len(vectors) <= 50
    assert (
        set(accuracy.members)
        == set(champion.member_weights)
        != set(champion.at("fast").member_weights)
    )

    # The fit's process must use what is stored, here a vector that no encoder would give.
    with reusing_vectors(found := {}):
        champion.predict_proba(examples.texts[-1:])
    [(key, vector)] = found.items()
    vectors[key] = vector[:2] * 3
    with pytest.raises(FitError, match="ValueError"):
        ChallengerFit(champion, examples, TrainerSettings(), vectors).result()

    # That fit failed, and what it encoded on the way is kept.
    encoded_texts.clear()
    most = LabelledTexts(examples.texts[:-1], examples.labels[:-1], [True] * 149, examples.ids[:-1])
    accuracy.judge(champion, most, fingerprints)
    assert (len(accuracy), encoded_texts) == (len(set(most.ids)), [])

    accuracy.keep_only(set())
    assert (accuracy.ensemble, accuracy.members) == (None, {})


@pytest.mark.parametrize("effort", ["fast", "full"])
def test_the_gate_judges_at_the_champions_effort_and_the_winner_learns_brands(vectors, effort):
    champion, examples = ensemble.load(effort=effort), contrary_examples(150)
    examples.towards.extend((mark(f"Acme, parcel {n}", "Acme"), "negative") for n in range(20))
    decision, winner = ChallengerFit(champion, examples, TrainerSettings(), vectors).result()

    assert (decision.figures["effort"], winner.effort, decision.new_starter) == (
        effort,
        effort,
        None,
    )
    assert winner.encoders == champion.encoders
    assert winner.archive.contents.full.towards is not None
