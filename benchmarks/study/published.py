"""The data sets of the study, and the accuracy that Fersini et al. report for BMA on each."""

from typing import NamedTuple


class Published(NamedTuple):
    title: str
    accuracy: float
    counts: tuple[int, int]
    """Negative and positive texts."""


REVIEW_SETS = {
    "product": Published("ProductData", 75.53, (1320, 923)),
    "books": Published("Books", 83.20, (1000, 1000)),
    "music": Published("Music", 82.00, (1000, 1000)),
    "movie": Published("MovieData", 79.41, (5331, 5331)),
}
# Their two Twitter sets are not to be had. Airline tweets of the same size and skew stand in.
TWEET_SAMPLES = {
    "airline397": Published("airline, as Gold Standard Person", 87.13, (105, 292)),
    "airline516": Published("airline, as Gold Standard Movie", 88.43, (96, 420)),
}
SEEDS = range(5)

VALIDATION_SETS = ("tweeteval", "dynasent", "sentiment140")
