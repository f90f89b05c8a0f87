"""The paper's data sets as their publishers lay them out, and the others that the study uses."""

import csv
import gzip
import io
import json
import random
import re
from pathlib import Path

from ensemble import read_word_lists

Rows = list[tuple[str, str]]

_TWO = ("negative", "positive")
_THREE = ("negative", "neutral", "positive")


def hu_and_liu(data: Path) -> dict[str, float]:
    folder = data / "opinion_lexicon"
    return read_word_lists(folder / "positive-words.txt", folder / "negative-words.txt")


def movie(data: Path) -> Rows:
    """MovieData: Pang and Lee's sentence polarity set."""
    return [
        (line, label)
        for label in _TWO
        for line in _lines(data / "rt_polarity" / f"rt-polarity.{label[:3]}", "cp1252")
    ]


def product(data: Path) -> Rows:
    """ProductData: the positive and negative sentences of Täckström and McDonald's set."""
    names = {label[:3]: label for label in _TWO}
    fields = (line.partition("\t") for line in _lines(data / "finegrained" / "finegrained.txt"))
    return [(text, names[label]) for label, _, text in fields if label in names]


def books(data: Path) -> Rows:
    """The bodies of Blitzer, Dredze and Pereira's book reviews. The files are not valid XML."""
    return [
        (text.strip(), label)
        for label in _TWO
        for text in re.findall(
            r"<review_text>(.*?)</review_text>",
            _text(data / "multidomain" / "books" / f"{label}.review"),
            re.DOTALL,
        )
    ]


def music(data: Path) -> Rows:
    """Their music reviews, in the tokenised edition of Liu, Qiu and Huang."""
    folder = data / "multidomain" / "music"
    lines = _lines(folder / "music.task.train") + _lines(folder / "music.task.test")
    return [(text, _TWO[int(label)]) for label, text in (line.split("\t", 1) for line in lines)]


def airline_sample(data: Path, counts: tuple[int, int], seed: int) -> Rows:
    """So many airline tweets of each polarity, negative first, drawn at random."""
    tweets = list(csv.DictReader(io.StringIO(_text(data / "airline" / "Tweets.csv"))))
    draw = random.Random(seed).sample
    return [
        (tweet["text"], label)
        for label, count in zip(_TWO, counts, strict=True)
        for tweet in draw([each for each in tweets if each["airline_sentiment"] == label], count)
    ]


def tweeteval(data: Path) -> Rows:
    """TweetEval's validation split."""
    texts, labels = (_lines(data / "tweeteval" / f"val_{part}.txt") for part in ("text", "labels"))
    return [(text, _THREE[int(label)]) for text, label in zip(texts, labels, strict=True)]


def dynasent(data: Path) -> Rows:
    """The development split of DynaSent's first round."""
    lines = _lines(data / "dynasent" / "dynasent-v1.1-round01-yelp-dev.jsonl")
    return [(row["sentence"], row["gold_label"]) for row in map(json.loads, lines)]


def sentiment140(data: Path) -> Rows:
    """Every tenth of 20,000 training tweets, which are labelled by their emoticons."""
    rows = csv.reader(io.StringIO(_text(data / "sentiment140" / "training.20000.csv")))
    return [(row[5], _TWO[row[0] == "4"]) for row in rows][::10]


def _lines(path: Path, encoding: str = "utf-8") -> list[str]:
    # Not splitlines(), which would also break a text at characters such as U+0085.
    return _text(path, encoding).removesuffix("\n").split("\n")


def _text(path: Path, encoding: str = "utf-8") -> str:
    packed = path.with_name(path.name + ".gz")
    data = gzip.decompress(packed.read_bytes()) if packed.exists() else path.read_bytes()
    return data.decode(encoding)
