"""Days of ordinary posts about a brand, and surges to put in them."""

import itertools
import random

from tests.support.web import NOON, iso, scored

HOUR, DAY = 3600, 86400
_WORDS = ["seat", "crew", "gate", "meal", "wifi", "fare", "lounge", "pilot", "window", "coffee"]
_numbers = itertools.count()


def post(at, label="neutral", text=None, brand="Acme", **fields):
    number = next(_numbers)
    words = " and ".join(random.Random(number).sample(_WORDS, 2))
    if fields.get("mode") == "replay":
        fields["created_at"] = iso(at)
    text = f"{text or words} {number}"
    return scored(number, text, label, at=at, brands={brand: label}, author=f"a{number}", **fields)


def talk(start, end, an_hour=60, negative=0.3, **fields):
    """Evenly spread, so that nothing in it could be taken for a surge."""
    count = round((end - start) * an_hour / HOUR)
    return [
        post(
            start + number * HOUR / an_hour,
            "negative" if int((number + 1) * negative) > int(number * negative) else "neutral",
            **fields,
        )
        for number in range(count)
    ]


def usual_days(days=2, until=NOON, **how):
    return talk(until - days * DAY, until, **how)
