"""Live accuracy: how a model does on labels before it has learnt from them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ensemble.branch import Branch
from ensemble.encoder.reuse import VectorStore, reusing_vectors
from ensemble.minimums import FEWEST_NEW_SAMPLED
from ensemble.routing import BranchName, resolve_languages, texts_at
from ensemble.text import analyser
from stream.models.records import BranchStatus, LanguageAccuracy
from stream.pipeline.examples import LabelledTexts
from stream.settings.trainer import TrainerSettings

if TYPE_CHECKING:
    from ensemble import Model


class _Verdict(NamedTuple):
    """How a model did on one label."""

    language: str
    branch: BranchName
    text: int  # as the gate tells texts apart
    is_right: bool
    members: dict[str, bool]


def judged_at_once(settings: TrainerSettings) -> int:
    """However short the live window, enough labels to tell whether the gate has what it needs."""
    return max(settings.live_window, 10 * FEWEST_NEW_SAMPLED)


class LiveAccuracy:
    """The share of the latest `sample` labels that one model, and each of its members, got right.

    Each language and each branch has a window of its own, so that a small one is not crowded out.

    Attributes:
        version: that model's. Judging another one starts the count afresh.
    """

    def __init__(self, size: int, vectors: VectorStore) -> None:
        self._size, self._vectors = size, vectors
        self._verdicts: dict[int, _Verdict] = {}  # By the label's fingerprint, oldest first.
        self._routes = False
        self.version = ""
        self._summarise()

    def __len__(self) -> int:
        return min(len(self._verdicts), self._size)

    def branches(self, needs: Mapping[str, str]) -> dict[str, BranchStatus]:
        """For a model that routes. `needs` is what the last fit found each to lack."""
        names = sorted({*self._by_branch, *needs}) if self._routes else []
        return {
            name: BranchStatus(
                live_labels=len(latest := self._by_branch.get(name, [])[-self._size :]),
                live_accuracy=_share(each.is_right for each in latest),
                random_needed=self._random_needed.get(name, FEWEST_NEW_SAMPLED),
                needs=needs.get(name, ""),
            )
            for name in names
        }

    @property
    def random_needed(self) -> int:
        """How many more random picks the gate needs before it can judge one branch or the other."""
        return min(self._random_needed.values(), default=FEWEST_NEW_SAMPLED)

    def judge(
        self, model: "Model", examples: LabelledTexts, fingerprints: Mapping[str, int]
    ) -> None:
        """Score the examples that are a fair test of the model. `fingerprints` is by post id."""
        if model.version != self.version:
            self.version, self._routes, self._verdicts = model.version, model.routes, {}
        rows = np.array(fair_rows(model, examples), int)
        found: dict[int, _Verdict] = {}
        texts, truth = [examples.texts[at] for at in rows], np.array(examples.labels)[rows]
        declared = [examples.languages[at] for at in rows] if examples.languages else None
        languages = resolve_languages(texts, declared)
        for branch, own in model.split(languages) if texts else ():
            name: BranchName = "main" if branch is model.main else "multilingual"
            verdicts = self._judge_with(
                branch, name, texts_at(texts, own), truth[own], languages[own]
            )
            if name == "multilingual" and branch is not model.multilingual:
                # Its base scored them, whose members are others.
                verdicts = [each._replace(members={}) for each in verdicts]
            found |= dict(zip(rows[own].tolist(), verdicts, strict=True))
        self._verdicts |= {fingerprints[examples.ids[row]]: found[row] for row in sorted(found)}
        self._summarise()

    def keep_only(self, fingerprints: Collection[int]) -> None:
        """Forget the other labels: they were withdrawn, corrected or pushed out."""
        self._verdicts = {key: each for key, each in self._verdicts.items() if key in fingerprints}
        self._summarise()

    def _judge_with(
        self,
        branch: Branch,
        name: BranchName,
        texts: Sequence[str],
        truth: np.ndarray,
        languages: np.ndarray,
    ) -> list[_Verdict]:
        groups = analyser.fingerprints(branch.scorer.analyser.analyse(texts)).tolist()
        with reusing_vectors(self._vectors):
            right = (branch.predict(texts) == truth).tolist()
            by_member = branch.member_probabilities(texts)
        prefix = "" if name == "main" else f"{name}:"
        hits = {
            prefix + member: (branch.classes_[branch.decide(probabilities)] == truth).tolist()
            for member, probabilities in by_member.items()
        }
        return [
            _Verdict(
                language,
                name,
                groups[at],
                right[at],
                {member: own[at] for member, own in hits.items()},
            )
            for at, language in enumerate(languages.tolist())
        ]

    def _summarise(self) -> None:
        by_language, by_branch = defaultdict(list), defaultdict(list)
        for verdict in self._verdicts.values():
            by_language[verdict.language].append(verdict)
            by_branch[verdict.branch].append(verdict)
        self._by_branch: dict[str, list[_Verdict]] = dict(by_branch.items())
        self._random_needed = {
            name: max(0, FEWEST_NEW_SAMPLED - len({each.text for each in own}))
            for name, own in self._by_branch.items()
        }
        latest = list(self._verdicts.values())[-self._size :]
        self.ensemble = _share(each.is_right for each in latest)
        """None until there is a label to judge by."""
        by_member = defaultdict(list)
        for own in by_branch.values():
            for verdict in own[-self._size :]:
                for member, is_right in verdict.members.items():
                    by_member[member].append(is_right)
        self.members = {member: sum(hits) / len(hits) for member, hits in by_member.items()}
        """Those of the multilingual branch have `multilingual:` before their names."""
        self.languages = {
            code: LanguageAccuracy(len(hits), _share(hits) or 0.0)
            for code, own in sorted(by_language.items())
            for hits in [[each.is_right for each in own[-self._size :]]]
        }


def fair_rows(model: "Model", examples: LabelledTexts) -> list[int]:
    """The examples that were sampled at random, and that the model has not learnt from."""
    if not examples.texts:
        return []
    seen = model.has_seen(examples.texts, languages=examples.languages or None)
    return np.flatnonzero(np.asarray(examples.sampled) & ~seen).tolist()


def _share(hits: Iterable[bool]) -> float | None:
    listed = list(hits)
    return sum(listed) / len(listed) if listed else None
