"""Reading the starter's training sets, as their publishers lay them out."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from ensemble.errors import InputError

_CLASSES = ("negative", "neutral", "positive")

Labelled = Iterator[tuple[str, str]]


def tweeteval(folder: Path) -> Labelled:
    """The training split. A copy rebuilt from SemEval 2013-2016 serves as well."""
    texts, labels = _lines(folder, "train*_text.txt"), _lines(folder, "train*_labels.txt")
    return zip(texts, (_CLASSES[int(label)] for label in labels), strict=True)


def goemotions(folder: Path) -> Labelled:
    """The training comments whose emotions all have one clear polarity."""
    groups = json.loads("".join(_lines(folder, "sentiment_dict.json")))
    polarity = {emotion: group for group, emotions in groups.items() for emotion in emotions}
    polarities = [polarity.get(emotion, emotion) for emotion in _lines(folder, "emotions.txt")]
    for line in _lines(folder, "train.tsv"):
        text, emotions, _ = line.split("\t")
        found = {polarities[int(number)] for number in emotions.split(",")}
        if len(found) == 1 and (label := found.pop()) in _CLASSES:
            # The set masks people's names, as mentions are masked here.
            yield text.replace("[NAME]", "@user"), label


def dynasent(folder: Path) -> Labelled:
    """The development split of round 1: sentences from reviews of businesses."""
    for row in map(json.loads, _lines(folder, "*round01-yelp-dev.jsonl")):
        yield row["sentence"], row["gold_label"]


def unseen_topics(folder: Path) -> Labelled:
    """SemEval 2016's devtest: tweets about brands and other topics that TweetEval leaves out."""
    for line in _lines(folder, "twitter-2016devtest-A.tsv"):
        _, label, text, *_ = line.split("\t")
        yield text, label


def _lines(folder: Path, pattern: str) -> list[str]:
    for path in sorted([*folder.glob(pattern), *folder.glob(pattern + ".gz")]):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return data.decode().removesuffix("\n").split("\n")
    raise InputError(f"There is no {folder / pattern}. The model card says where to get it.")
