"""Sentiment dictionaries: each word's valence, from -4 to 4."""

from functools import cache
from importlib.resources import files


@cache
def default_lexicon() -> dict[str, float]:
    """VADER's lexicon (Hutto and Gilbert, 2014), less its numeric codes such as "143"."""
    lines = files("vaderSentiment").joinpath("vader_lexicon.txt").read_text("utf-8").splitlines()
    entries = (line.split("\t") for line in lines)
    return {word: float(valence) for word, valence, *_ in entries if not word.isdigit()}
