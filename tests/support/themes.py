"""Scored messages on a few plain subjects."""

from tests.support.web import scored

SUBJECTS = {
    "bags": [
        "my suitcase never arrived",
        "you lost my bag",
        "lost my luggage",
        "my bag is missing",
    ],
    "food": ["the sandwich was stale", "cold chicken dinner", "the food was cold", "stale food"],
    "app": ["the app crashes", "the app will not log in", "the website is broken", "app error"],
    "fire": ["battery caught fire", "smoke from the battery", "the battery exploded in flames"],
}
ENDINGS = ["", "again", "today", "honestly", "for the second time", "as ever", "so sad", "really"]


def posts_about(*subjects, brand="Acme", label="negative", tag="", **fields):
    """Each subject in every wording, under the ids `BRAND TAG-SUBJECT-N`."""
    return [
        scored(
            f"{brand}{tag}-{name}-{n}", f"{brand} {text}", label, brands={brand: label}, **fields
        )
        for name in subjects
        for n, text in enumerate(f"{x} {end} {tag}" for x in SUBJECTS[name] for end in ENDINGS)
    ]
