"""Names for groups of posts: the few words that most of a group uses, and few others do."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stream.insight.phrases import Stems, phrases, stems, telling
from stream.store.posts import readable
from stream.watch.themes import LONGEST_NAME

_CHARACTERS_READ = 400
_CANDIDATES = 40
_MOST_WORDS = 5
# A phrase stands for its word when it has this share of the word's posts.
_PHRASE_SHARE = 0.15
# A second term joins the name when it marks the group nearly as well as the first.
_SECOND_TERM = 0.5
_LONGEST_TERM = (LONGEST_NAME - len(" and ")) // 2


class Name(NamedTuple):
    """`words` are further terms that set the group apart. `name` is empty if nothing does."""

    name: str
    words: list[str]


def name_groups(
    texts: Sequence[str], labels: np.ndarray, count: int, given: Mapping[int, str] | None = None
) -> list[Name]:
    """For labels 0 to `count` - 1, all different. Those in `given` keep their names."""
    used = [phrases(readable(text[:_CHARACTERS_READ])) for text in texts]
    everywhere = Counter(key for keys in used for key in keys)
    groups = [
        _Group([used[row] for row in np.flatnonzero(labels == label)], everywhere)
        for label in range(count)
    ]
    names = {label: groups[label].named(name) for label, name in (given or {}).items()}
    spoken_for = {
        stems(x.split()) for each in names.values() for x in each.name.lower().split(" and ")
    }
    # The group that a word marks best has the first choice of it.
    for label in sorted(range(count), key=lambda label: -groups[label].clearest):
        if label not in names:
            names[label] = groups[label].name(spoken_for)
    return [names[label] for label in range(count)]


class _Group:
    def __init__(self, used: list[dict[Stems, str]], everywhere: Counter[Stems]) -> None:
        self._spellings: dict[Stems, list[str]] = defaultdict(list)
        for keys in used:
            for key, spelling in keys.items():
                if len(spelling) <= _LONGEST_TERM and spelling[-1].isalnum():
                    self._spellings[key].append(spelling)
        # How well the term tells the group: its F1, by the root of its precision.
        self._marks = {
            key: len(uses) ** 1.5 / everywhere[key] ** 0.5 / (len(used) + everywhere[key])
            for key, uses in self._spellings.items()
            if len(uses) > 1
        }
        self._ranked = sorted(self._marks, key=lambda key: (-self._marks[key], -len(key), key))
        self.clearest = max(self._marks.values(), default=0)

    def name(self, spoken_for: set[Stems]) -> Name:
        """Adds what it takes to `spoken_for`."""
        terms: dict[Stems, float] = {}
        for key in self._ranked[:_CANDIDATES]:
            term = self._fuller(key)
            if term not in spoken_for and not any(set(term) & set(other) for other in terms):
                terms[term] = self._marks[key]
            if len(terms) > _MOST_WORDS:
                break
        if not terms:
            return Name("", [])
        keys, marks = list(terms), list(terms.values())
        has_second = len(keys) > 1 and len(keys[0]) == 1 and marks[1] >= _SECOND_TERM * marks[0]
        spelt, in_name = [self._spelt(key) for key in keys], 1 + has_second
        name = " and ".join(spelt[:in_name])
        spoken_for.update(keys[:in_name])
        return Name(name[0].upper() + name[1:], spelt[in_name:])

    def named(self, name: str) -> Name:
        """With a name that it already has."""
        own, found = set(stems(name.lower().split())), self.name(set())
        terms = [*found.name.lower().split(" and "), *found.words]
        return Name(name, [each for each in terms if each and not own & set(stems(each.split()))])

    def _fuller(self, key: Stems) -> Stems:
        """The commonest phrase around a word, if that is how the group tends to use it."""
        enough = max(2, _PHRASE_SHARE * len(self._spellings[key]))
        around = (each for each in self._ranked if len(each) == 2 and set(key) < set(each))
        return next((each for each in around if len(self._spellings[each]) >= enough), key)

    def _spelt(self, key: Stems) -> str:
        """As most posts have it. "Lost my bag" is "lost bag", but "on hold" needs both words."""
        spellings = Counter(self._spellings[key])
        ((text, uses),) = spellings.most_common(1)
        words = text.replace("#", "").split()
        if len(key) == 1 and 2 * uses > spellings.total():
            return " ".join(words)
        return " ".join(words if "on" in words[1:] or "no" in words else telling(words))
