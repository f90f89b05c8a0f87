import random

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from ensemble.meaning.clusters import OUTSIDE, find_clusters
from ensemble.meaning.themes import Examples, fit_themes
from ensemble.meaning.vectors import meanings

SUBJECTS = {
    "bags": [
        "my suitcase never arrived",
        "you lost my bag",
        "baggage missing",
        "where are my bags",
    ],
    "food": ["the sandwich was stale", "cold chicken dinner", "soup tasted awful", "no snacks"],
    "app": ["the app crashes", "cannot log in to the website", "password reset is broken"],
}
ENDINGS = ["", "again", "today", "honestly", "for the second time", "and nobody cares", "so sad"]
POSTS = [(name, f"{text} {end}") for name in SUBJECTS for text in SUBJECTS[name] for end in ENDINGS]
random.Random(0).shuffle(POSTS)
TEXTS = [text for _, text in POSTS]


def theme(description=None, inside=(), outside=()):
    return Examples(*map(meanings, ([description] if description else [], inside, outside)))


def found(themes, texts, desk=TEXTS):
    return (fit_themes(themes, meanings(desk)).margins(meanings(texts)) > 0).tolist()


@pytest.mark.parametrize("desk", [TEXTS, TEXTS[:3], []], ids=len)
def test_a_description_finds_posts_that_share_no_word_with_it(desk):
    themes = [theme("lost luggage"), theme("bad meals")]
    texts = ["my suitcase is missing", "the chicken dinner was cold", "cannot log in", "", "。"]
    assert found(themes, texts, desk) == [[True, False], [False, True], *[[False, False]] * 3]


def test_a_theme_that_no_post_has_stays_empty():
    assert not np.any(found([theme("football")], TEXTS))


def test_themes_on_one_subject_share_their_posts():
    assert found([theme("luggage"), theme("lost luggage")], ["you lost my bag"]) == [[True, True]]


def test_marks_widen_narrow_and_define_a_theme():
    app, soup = ["the app crashes on start"], ["the soup tasted awful"]
    assert found([theme("food")], app + soup) == [[False], [True]]
    assert found([theme("food", inside=[t for t in TEXTS if "app" in t])], app) == [[True]]
    assert found([theme("food", outside=[t for t in TEXTS if "soup" in t] * 3)], soup) == [[False]]
    assert found([theme(inside=SUBJECTS["app"])], app + soup) == [[True], [False]]


def test_clusters_follow_the_subjects_and_change_little():
    vectors = meanings(TEXTS)
    first = find_clusters(vectors[:60], 3).labels(vectors)
    assert len({(POSTS[n][0], label) for n, label in enumerate(first) if label != OUTSIDE}) == 3
    again = find_clusters(vectors, 3, first).labels(vectors)
    assert adjusted_rand_score(first, again) > 0.9


def test_marks_move_the_edge_of_a_cluster():
    clusters, soup = find_clusters(meanings(TEXTS), 3), meanings(["the soup tasted awful"])
    (food,), marked = clusters.labels(soup), meanings([t for t in TEXTS if "soup" in t])
    leans = [clusters.lean(food, marked[:n], np.zeros(n, bool)) for n in (0, len(marked))]
    assert [clusters.margins(soup, food, lean)[0] > 0 for lean in leans] == [True, False]


def test_copies_of_one_text_are_one_cluster():
    vectors = meanings(["lost bag"] * 60)
    assert find_clusters(vectors, 8).labels(vectors).tolist() == [0] * 60
