"""Sentiment dictionaries: each word's valence, from -4 to 4."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any

from ensemble.errors import InputError

FilePath = str | os.PathLike[str]

# As strong as "good" and "bad" are in the default lexicon.
_LISTED_VALENCE = 2.0
# Not every line that starts with these marks: ";)" and "#fail" are words.
_COMMENT = re.compile(r"\s*[;#](?:[\s;#]|$)")


@cache
def default_lexicon() -> dict[str, float]:
    """VADER's lexicon (Hutto and Gilbert, 2014), less its numeric codes such as "143"."""
    lines = files("vaderSentiment").joinpath("vader_lexicon.txt").read_text("utf-8").splitlines()
    entries = (line.split("\t") for line in lines)
    return {word: float(valence) for word, valence, *_ in entries if not word.isdigit()}


def read_word_lists(positive: FilePath | None, negative: FilePath | None) -> dict[str, float]:
    """A lexicon from files of one word a line, such as Hu and Liu's.

    Lines that start with "; " or "# " are comments. A word in both lists cancels out. Phrases are
    left out, since texts are matched word by word.
    """
    liked, disliked = (_words(Path(path)) if path else set() for path in (positive, negative))
    lexicon = {
        word: _LISTED_VALENCE if word in liked else -_LISTED_VALENCE
        for word in sorted(liked ^ disliked)
    }
    if not lexicon:
        raise InputError("The word lists hold the same words. Give one list for each polarity.")
    return lexicon


def checked_lexicon(lexicon: Any) -> Mapping[str, float]:
    """The lexicon, or an error that says what is wrong with it."""
    if not isinstance(lexicon, Mapping):
        raise InputError(
            f"The lexicon is {type(lexicon).__name__}, not a mapping from words to valences. "
            "ensemble.read_word_lists(positive, negative) makes one from files."
        )
    for word, valence in lexicon.items():
        if not (isinstance(word, str) and isinstance(valence, Real) and isfinite(valence)):
            raise InputError(
                f"The lexicon maps {word!r} to {valence!r}. Map words to numbers from -4 to 4."
            )
    return lexicon


def _words(path: Path) -> set[str]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the word list {path}: {error.strerror}. Check the path."
        ) from None
    try:
        text = data.decode("utf-16" if data[:2] in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    lines = [line.split() for line in text.casefold().splitlines() if not _COMMENT.match(line)]
    words = {line[0] for line in lines if len(line) == 1}
    if "\0" in text or len(words) == 0:
        raise InputError(f"{path} is not a word list. Give a text file with one word a line.")
    return words
